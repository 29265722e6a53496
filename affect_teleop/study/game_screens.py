"""What the screens of both games share.

The anagram game's keys and drawing.

Pong's keys and drawing.
"""

from affect_teleop import palette
from affect_teleop.sdl import pygame
from affect_teleop.study.games.anagrams import Anagrams
from affect_teleop.study.games.pong import COURT_WIDTH, PADDLE_X, Pong
from affect_teleop.study.monitor import Monitor
from affect_teleop.study.screens import Screen
from affect_teleop.ui import canvas as widgets
from affect_teleop.ui.canvas import CENTRE, Box, Canvas, Point
from affect_teleop.ui.navigation import Gesture, Navigation, latin_key


class GameScreen(Screen):
    """It shows no clock and no name of the condition, since either would colour the ratings."""

    title: str
    instructions: str

    def __init__(self, monitor: Monitor, duration_s: float) -> None:
        self._monitor, self._duration_s = monitor, duration_s

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.is_done = self.shown_s >= self._duration_s or self._monitor.is_lost


_TILE, _GAP = 88, 12
_FEEDBACK = {
    "correct": ("✓ Correct", palette.GREEN),
    "not a word": ("✕ Not a word: try again", palette.RED),
    "too slow": ("✕ Too slow", palette.RED),
    "passed": ("Passed", palette.MUTED),
}


class AnagramScreen(GameScreen):
    title = "Anagrams"
    instructions = (
        "Type an English word that uses all the letters. Any such word counts. Backspace erases, "
        "and Tab passes a word once you have tried it for a while."
    )

    def __init__(self, game: Anagrams, monitor: Monitor, duration_s: float) -> None:
        super().__init__(monitor, duration_s)
        self.game = game

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        if event.type != pygame.KEYDOWN:
            return
        if event.key == pygame.K_BACKSPACE:
            self.game.erase()
        elif event.key == pygame.K_TAB:
            self.game.give_up()
        elif pygame.K_a <= (key := latin_key(event)) <= pygame.K_z:
            self.game.type(chr(key))

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.game.step(elapsed_s)
        self.keys = [("A–Z", "type"), ("Backspace", "erase")]
        self.keys += [("Tab", "pass")] if self.game.can_pass else []

    def draw(self, canvas: Canvas, area: Box) -> None:
        game, (x, y) = self.game, area.centre
        score = f"Solved {game.successes}  ·  Missed {game.failures}"
        canvas.text(score, area.cut_top(60)[0], 20, palette.MUTED, align=CENTRE)
        untaken = list(game.typed)
        for letter, tile in zip(game.letters, self._tiles((x, y - 80)), strict=True):
            is_taken = letter in untaken
            if is_taken:
                untaken.remove(letter)
            canvas.fill(tile, palette.RULE if is_taken else palette.BLUE, radius=10)
            canvas.text(letter.upper(), tile, 46, palette.CARD, bold=True, align=CENTRE)

        words, colour = _FEEDBACK.get(game.feedback, ("", palette.INK))
        for number, tile in enumerate(self._tiles((x, y + 50))):
            is_next = game.is_open and number == len(game.typed)
            canvas.fill(tile, palette.CARD, radius=10)
            canvas.outline(tile, palette.INK if is_next else palette.RULE, radius=10, width=2)
            canvas.text(game.typed[number : number + 1].upper(), tile, 46, colour, align=CENTRE)
        canvas.text(words, Box.around((x, y + 140), 600, 36), 24, colour, align=CENTRE)
        if game.rules.deadline_s:
            share = 1 - game.spent_s / game.rules.deadline_s
            widgets.meter(canvas, Box.around((x, y - 170), 488, 16), share, palette.RED)

    def _tiles(self, centre: Point) -> list[Box]:
        count = len(self.game.letters)
        return Box.around(centre, count * (_TILE + _GAP) - _GAP, _TILE).columns(count, _GAP)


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
        canvas.text(score, row, 20, palette.MUTED, align=CENTRE)
        scale = min(area.height, area.width / COURT_WIDTH)
        court = Box.around(area.centre, COURT_WIDTH * scale, scale)
        canvas.fill(court, palette.INK, radius=8)
        for dash in Box.around(court.centre, 3, scale - 16).rows(20, gap=14):
            canvas.fill(dash, palette.MUTED)
        inset = PADDLE_X - _PADDLE_WIDTH / 2
        size = _PADDLE_WIDTH * scale, game.rules.paddle_height * scale
        for x, y, colour in (
            (inset, game.paddle_y, palette.SKY),
            (COURT_WIDTH - inset, game.opponent_y, palette.FAINT),
        ):
            canvas.fill(Box.around(court.at(x / COURT_WIDTH, y), *size), colour, radius=4)
        with canvas.clipped(court):
            ball = court.at(game.ball_x / COURT_WIDTH, game.ball_y)
            canvas.disc(ball, game.rules.ball_radius * scale, palette.CARD)
