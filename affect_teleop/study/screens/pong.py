"""Pong's keys and drawing."""

from affect_teleop.study.games.pong import COURT_WIDTH, PADDLE_X, Pong
from affect_teleop.study.monitor import Monitor
from affect_teleop.study.screens.game import GameScreen
from affect_teleop.ui import theme
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import CENTRE, Canvas
from affect_teleop.ui.navigation import Gesture, Navigation

_PADDLE_WIDTH = 0.022
_LONGEST_STEP_S = 0.2  # a stalled window must not cost the player a ball


class PongScreen(GameScreen):
    title = "Pong"
    instructions = (
        "Your paddle is on the left. Move it with the up and down arrows, or a gamepad's stick, "
        "and return the ball. The ends of the paddle send it steeply."
    )
    keys = (("↑ ↓", "move your paddle"),)

    def __init__(
        self, game: Pong, monitor: Monitor, duration_s: float, navigation: Navigation
    ) -> None:
        super().__init__(monitor, duration_s)
        self.game = game
        self._navigation = navigation

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        direction = self._navigation.is_held(Gesture.DOWN) - self._navigation.is_held(Gesture.UP)
        self.game.step(min(elapsed_s, _LONGEST_STEP_S), direction)

    def draw(self, canvas: Canvas, area: Box) -> None:
        game = self.game
        row, area = area.cut_top(60)
        score = f"Returned {game.successes}  ·  Missed {game.failures}  ·  Scored {game.points}"
        canvas.text(score, row, 20, theme.MUTED, align=CENTRE)
        scale = min(area.height, area.width / COURT_WIDTH)
        court = Box.around(area.centre, COURT_WIDTH * scale, scale)
        canvas.fill(court, theme.INK, radius=8)
        for dash in Box.around(court.centre, 3, scale - 16).rows(20, gap=14):
            canvas.fill(dash, theme.MUTED)
        inset = PADDLE_X - _PADDLE_WIDTH / 2
        size = _PADDLE_WIDTH * scale, game.rules.paddle_height * scale
        for x, y, colour in (
            (inset, game.paddle_y, theme.SKY),
            (COURT_WIDTH - inset, game.opponent_y, theme.FAINT),
        ):
            canvas.fill(Box.around(court.at(x / COURT_WIDTH, y), *size), colour, radius=4)
        with canvas.clipped(court):
            ball = court.at(game.ball_x / COURT_WIDTH, game.ball_y)
            canvas.disc(ball, game.rules.ball_radius * scale, theme.CARD)
