"""The calibration's window: the screens that a person sees, and the loop that shows them."""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from multiprocessing.pool import AsyncResult
from typing import Any, Protocol, TypeVar

from affect_teleop import palette
from affect_teleop.models.baseline import has_enough_signal
from affect_teleop.sdl import pygame
from affect_teleop.study.games import COURT_WIDTH, PADDLE_X, Anagrams, Pong
from affect_teleop.study.session import SensorRecorder
from affect_teleop.ui import widgets
from affect_teleop.ui.canvas import CENTRE, RIGHT, Box, Canvas, Point
from affect_teleop.ui.rating import IGNORE_INPUT_S, RatingPrompt
from affect_teleop.ui.traces import TRACE_STYLES, draw_traces
from affect_teleop.ui.widgets import KeyHelp
from affect_teleop.ui.window import Gesture, Navigation, Window, latin_key

AnyScreen = TypeVar("AnyScreen", bound="CalibrationScreen")

_FRAME_RATE_HZ = 60


class CalibrationScreen(ABC):
    """One screen. On each frame it is stepped, given the new events, and drawn, until it is done.

    Attributes
    ----------
    keys
        The help on keys at the foot of the window.
    shown_s
        How long the screen has been up.
    """

    keys: Sequence[KeyHelp] = ()
    is_done = False
    shown_s = 0.0

    def step(self, elapsed_s: float) -> None:
        """Let time pass."""
        self.shown_s += elapsed_s

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:  # noqa: B027
        """React to an event. `gesture` is what it means for moving through a menu, if anything."""

    @abstractmethod
    def draw(self, canvas: Canvas, area: Box) -> None:
        """Draw the screen in the area between the window's header and its foot."""


class WindowClosedError(Exception):
    """The person closed the window."""


class FrameClock(Protocol):
    """Sets the pace of the frames: real time, or as fast as a rehearsal can go."""

    redraw_every_s: float

    def tick(self, screen: CalibrationScreen) -> float:
        """Wait for this screen's next frame, and give its time."""


class RealTimeClock:
    """The `FrameClock` for a person."""

    redraw_every_s = 0.0

    def __init__(self) -> None:
        self._clock = pygame.time.Clock()

    def tick(self, screen: CalibrationScreen) -> float:
        self._clock.tick(_FRAME_RATE_HZ)
        return time.monotonic()


class ScreenLoop:
    """Shows one screen after another in the window, and keeps the sensors read meanwhile.

    Attributes
    ----------
    sensors
        What is polled on each frame, or None while nothing is being recorded.
    progress
        The text at the right of the header.
    """

    def __init__(
        self, window: Window, clock: FrameClock, heading: str, *, is_synthetic: bool
    ) -> None:
        self.sensors: SensorRecorder | None = None
        self.progress = ""
        self.navigation = Navigation()
        self._window = window
        self._clock = clock
        self._heading = heading
        self._is_synthetic = is_synthetic
        self._events: deque[pygame.event.Event] = deque()  # those typed ahead go to the next screen

    def show(self, screen: AnyScreen) -> AnyScreen:
        """Show the screen until it is done, and give it back. This raises `WindowClosedError`."""
        last_frame_s = None
        drawn_s = -math.inf
        while not screen.is_done:
            now_s = self._clock.tick(screen)
            if self.sensors:
                self.sensors.poll(now_s)
            screen.step(0.0 if last_frame_s is None else now_s - last_frame_s)
            last_frame_s = now_s
            self._deliver_events(screen)
            if now_s - drawn_s >= self._clock.redraw_every_s:
                drawn_s = now_s
                self._draw(screen)
        return screen

    def _deliver_events(self, screen: CalibrationScreen) -> None:
        self._events += self._window.events()
        while self._events and not screen.is_done:
            event = self._events.popleft()
            if event.type == pygame.QUIT:
                raise WindowClosedError
            screen.handle(event, self.navigation.read(event))

    def _draw(self, screen: CalibrationScreen) -> None:
        canvas = self._window.canvas()
        canvas.surface.fill(palette.PAGE)
        header, body = canvas.box.inset(24, 0).cut_top(52)
        footer, body = body.cut_bottom(64)
        canvas.text(self._heading, header, 15, palette.MUTED)
        if self._is_synthetic:
            header = widgets.badge(canvas, header, "SYNTHETIC", palette.AMBER)
        if self.sensors and self.sensors.has_gone_bad:
            header = widgets.badge(canvas, header, "✕ NO USABLE SIGNAL", palette.RED)
        canvas.text(self.progress, header.inset(6, 0), 15, palette.MUTED, align=RIGHT)
        screen.draw(canvas, body)
        widgets.key_help(canvas, footer, screen.keys, size=16)
        pygame.display.flip()


_CARD_WIDTH = 800
_CARD_MARGIN_X = 44
_CARD_MARGIN_Y = 32
_TITLE_SIZE = 30
_TEXT_SIZE = 19
_NOTICE_IGNORES_INPUT_S = 0.4  # so that a press meant for the screen before cannot dismiss it


class NoticeScreen(CalibrationScreen):
    """A title and some paragraphs, which stay until the person confirms."""

    def __init__(self, title: str, paragraphs: Sequence[str], action: str = "go on") -> None:
        self.title = title
        self.paragraphs = paragraphs
        self._action = action

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        if gesture is Gesture.CONFIRM and self.shown_s >= _NOTICE_IGNORES_INPUT_S:
            self.is_done = True

    def draw(self, canvas: Canvas, area: Box) -> None:
        foot = _draw_text_card(canvas, area, self.title, self.paragraphs, foot_height=52)
        last_row, _ = foot.cut_bottom(32)
        widgets.key_help(canvas, last_row, [("Enter", self._action)], size=17)


class WaitingScreen(CalibrationScreen):
    """Keeps the window alive until some work in another thread is done."""

    def __init__(self, title: str, text: str, work: "AsyncResult[Any]") -> None:
        self._title = title
        self._text = text
        self._work = work

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self._work.wait(0.25)  # drawing more often would only slow the work down
        self.is_done = self._work.ready()

    def draw(self, canvas: Canvas, area: Box) -> None:
        dots = "." * (int(self.shown_s) % 4)
        _draw_text_card(canvas, area, self._title + dots, [self._text])


def _draw_text_card(
    canvas: Canvas, area: Box, title: str, paragraphs: Sequence[str], foot_height: float = 0
) -> Box:
    """Draw a title and paragraphs on a card, and give the room that is left below them."""
    gap = 10
    text_width = _CARD_WIDTH - 2 * _CARD_MARGIN_X
    # A verdict can take two lines. Its bold letters are wider than those that are measured.
    title_height = canvas.text_height(title, 0.85 * text_width, _TITLE_SIZE) + 12
    heights = [canvas.text_height(text, text_width, _TEXT_SIZE) + 16 for text in paragraphs]
    card_height = 2 * _CARD_MARGIN_Y + title_height + gap + sum(heights) + foot_height
    card = Box.around(area.centre, _CARD_WIDTH, card_height)
    widgets.card(canvas, card)
    row, rest = card.inset(_CARD_MARGIN_X, _CARD_MARGIN_Y).cut_top(title_height, gap=gap)
    canvas.text(title, row, _TITLE_SIZE, bold=True)
    for paragraph, height in zip(paragraphs, heights, strict=True):
        row, rest = rest.cut_top(height)
        canvas.text(paragraph, row, _TEXT_SIZE)
    return rest


_SETTLING_S = 8.0  # some bad signals, such as one without a pulse, take seconds to show


class SensorCheckScreen(CalibrationScreen):
    """Live traces with each channel's rate and quality. Going on takes one usable channel.

    `reason` says why the check has come back, if it is not the first.
    """

    def __init__(self, sensors: SensorRecorder, reason: str = "") -> None:
        self._sensors = sensors
        self._reason = reason

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.keys = [("Enter", "go on")] if self._can_go_on() else []

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        if gesture is Gesture.CONFIRM and self._can_go_on():
            self.is_done = True

    def draw(self, canvas: Canvas, area: Box) -> None:
        sensors = self._sensors
        row, area = Box.around(area.centre, 1040, area.height).cut_top(56)
        canvas.text("Sensor check", row, _TITLE_SIZE, bold=True)
        row, area = area.cut_top(56, gap=8)
        canvas.text(f"{self._reason} {self._advice()}".strip(), row, 18)
        if lacking := sensors.quality.lacking_features():
            row, area = area.cut_bottom(60, gap=6)
            needs = "; ".join(f"{need}, for {', '.join(names)}" for need, names in lacking.items())
            note = f"Some features will be missing. They need {needs}."
            canvas.text(note, row, 14, palette.MUTED)
        inside = widgets.card(canvas, area, "Signals", sensors.source.label)
        text_size = min(15, inside.height / 2.9 / max(1, len(sensors.reasons)))
        draw_traces(canvas, inside, sensors.traces, sensors.reasons, text_size, with_rates=True)

    def _can_go_on(self) -> bool:
        return self.shown_s >= _SETTLING_S and bool(self._sensors.usable_channels)

    def _advice(self) -> str:
        sensors = self._sensors
        if not sensors.traces.by_channel:
            return "Waiting for the sensors: are they on, and sending?"
        if self.shown_s < _SETTLING_S:
            return "Sit still for a moment."
        if not sensors.usable_channels:
            return "No signal is usable yet. Sit still, and check each sensor's contact."
        poor = [TRACE_STYLES[channel].name for channel, reason in sensors.reasons.items() if reason]
        if poor:
            return f"Poor or missing: {', '.join(poor)}. Check them, or go on without them."
        return "Every signal is good."


class TimedScreen(CalibrationScreen):
    """A screen whose signals are labelled. It ends after its time, or once the sensors are lost."""

    def __init__(self, sensors: SensorRecorder, duration_s: float) -> None:
        self._sensors = sensors
        self._duration_s = duration_s

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.is_done = self.shown_s >= self._duration_s or self._sensors.is_lost


class BaselineScreen(TimedScreen):
    """A cross to look at during the rest, against which the whole day is measured."""

    def __init__(self, sensors: SensorRecorder, duration_s: float) -> None:
        super().__init__(sensors, duration_s)
        self._usable_by_second: list[list[str]] = []

    @property
    def has_enough_signal(self) -> bool:
        """Whether some channel was usable for long enough, by the rule that models apply."""
        seconds = self._usable_by_second
        channels = {channel for usable in seconds for channel in usable}
        return any(has_enough_signal([name in usable for usable in seconds]) for name in channels)

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        while len(self._usable_by_second) < int(self.shown_s):
            self._usable_by_second.append(self._sensors.usable_channels)

    def draw(self, canvas: Canvas, area: Box) -> None:
        x, y = area.centre
        canvas.fill(Box.around((x, y - 40), 44, 4), palette.MUTED)
        canvas.fill(Box.around((x, y - 40), 4, 44), palette.MUTED)
        advice = "Sit still, breathe as usual, and rest your eyes on the cross."
        row = Box.around((x, y + 170), area.width, 30)
        canvas.text(advice, row, 19, palette.MUTED, align=CENTRE)
        bar = Box.around((x, y + 215), 320, 6)
        widgets.meter(canvas, bar, self.shown_s / self._duration_s, palette.FAINT)
        time_left = widgets.format_duration(self._duration_s - self.shown_s)
        canvas.text(time_left, Box.around((x, y + 240), 100, 20), 14, palette.MUTED, align=CENTRE)


class QuestionScreen(CalibrationScreen):
    """One of the ratings that follow a round. `value` is the answer, or None if it was skipped."""

    def __init__(self, question: str, number: int, count: int) -> None:
        self.prompt = RatingPrompt(question)
        self.value: int | None = None
        self._heading = f"In the round that you just played  ·  {number} of {count}"
        # The first question interrupts a game, whose last key presses must not answer it.
        self._ignores_input_s = IGNORE_INPUT_S if number == 1 else 0.0

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        if self.shown_s < self._ignores_input_s:
            return
        if choice := self.prompt.handle(event, gesture):
            self.value = choice.value
            self.is_done = True

    def draw(self, canvas: Canvas, area: Box) -> None:
        self.prompt.draw(canvas, area, self._heading)


class GameScreen(TimedScreen):
    """A round of a game. It shows no clock and no condition, which would colour the ratings."""

    title: str
    instructions: str

    @staticmethod
    def _draw_score(canvas: Canvas, area: Box, score: str) -> Box:
        """Draw the score at the top, and give the room below it."""
        row, rest = area.cut_top(60)
        canvas.text(score, row, 20, palette.MUTED, align=CENTRE)
        return rest


_TILE_SIZE = 88
_TILE_GAP = 12
_FEEDBACK = {
    "": ("", palette.INK),
    "correct": ("✓ Correct", palette.GREEN),
    "not a word": ("✕ Not a word: try again", palette.RED),
    "too slow": ("✕ Too slow", palette.RED),
    "passed": ("Passed", palette.MUTED),
}


class AnagramScreen(GameScreen):
    """The keys and drawing of the anagram game."""

    title = "Anagrams"
    instructions = (
        "Type an English word that uses all the letters. Any such word counts. Backspace erases, "
        "and Tab passes a word once you have tried it for a while."
    )

    def __init__(self, game: Anagrams, sensors: SensorRecorder, duration_s: float) -> None:
        super().__init__(sensors, duration_s)
        self.game = game

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.game.step(elapsed_s)
        self.keys = [("A–Z", "type"), ("Backspace", "erase")]
        if self.game.can_pass:
            self.keys.append(("Tab", "pass"))

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        if event.type != pygame.KEYDOWN:
            return
        if event.key == pygame.K_BACKSPACE:
            self.game.erase()
        elif event.key == pygame.K_TAB:
            self.game.give_up()
        elif pygame.K_a <= (key := latin_key(event)) <= pygame.K_z:
            self.game.type(chr(key))

    def draw(self, canvas: Canvas, area: Box) -> None:
        game = self.game
        x, y = area.centre
        self._draw_score(canvas, area, f"Solved {game.successes}  ·  Missed {game.failures}")
        if game.rules.deadline_s:
            share_left = 1 - game.spent_s / game.rules.deadline_s
            widgets.meter(canvas, Box.around((x, y - 170), 488, 16), share_left, palette.RED)
        self._draw_puzzle(canvas, (x, y - 80))
        self._draw_answer(canvas, (x, y + 50))
        feedback, colour = _FEEDBACK[game.feedback]
        canvas.text(feedback, Box.around((x, y + 140), 600, 36), 24, colour, align=CENTRE)

    def _draw_puzzle(self, canvas: Canvas, centre: Point) -> None:
        """Each typed letter greys out one tile."""
        typed = list(self.game.typed)
        for letter, tile in zip(self.game.letters, self._tiles(centre), strict=True):
            is_used = letter in typed
            if is_used:
                typed.remove(letter)
            canvas.fill(tile, palette.RULE if is_used else palette.BLUE, radius=10)
            canvas.text(letter.upper(), tile, 46, palette.CARD, bold=True, align=CENTRE)

    def _draw_answer(self, canvas: Canvas, centre: Point) -> None:
        game = self.game
        _, colour = _FEEDBACK[game.feedback]
        for place, tile in enumerate(self._tiles(centre)):
            is_next = game.is_open and place == len(game.typed)
            canvas.fill(tile, palette.CARD, radius=10)
            canvas.outline(tile, palette.INK if is_next else palette.RULE, radius=10, width=2)
            if place < len(game.typed):
                canvas.text(game.typed[place].upper(), tile, 46, colour, align=CENTRE)

    def _tiles(self, centre: Point) -> list[Box]:
        count = len(self.game.letters)
        width = count * _TILE_SIZE + (count - 1) * _TILE_GAP
        return Box.around(centre, width, _TILE_SIZE).columns(count, _TILE_GAP)


_PADDLE_WIDTH = 0.022  # in heights of the court
_LONGEST_STEP_S = 0.2  # a stalled window must not cost the player a ball


class PongScreen(GameScreen):
    """The keys and drawing of Pong."""

    title = "Pong"
    instructions = (
        "Your paddle is on the left. Move it with the up and down arrows, or a gamepad's stick, "
        "and return the ball. The ends of the paddle send it steeply."
    )
    keys = (("↑ ↓", "move your paddle"),)

    def __init__(
        self, game: Pong, sensors: SensorRecorder, duration_s: float, navigation: Navigation
    ) -> None:
        super().__init__(sensors, duration_s)
        self.game = game
        self._navigation = navigation

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        direction = self._navigation.is_held(Gesture.DOWN) - self._navigation.is_held(Gesture.UP)
        self.game.step(min(elapsed_s, _LONGEST_STEP_S), direction)

    def draw(self, canvas: Canvas, area: Box) -> None:
        game = self.game
        score = f"Returned {game.successes}  ·  Missed {game.failures}  ·  Scored {game.points}"
        area = self._draw_score(canvas, area, score)
        height = min(area.height, area.width / COURT_WIDTH)
        court = Box.around(area.centre, COURT_WIDTH * height, height)
        canvas.fill(court, palette.INK, radius=8)
        for dash in Box.around(court.centre, 3, height - 16).rows(20, gap=14):
            canvas.fill(dash, palette.MUTED)

        def paddle(x: float, y: float) -> Box:
            centre = court.at(x / COURT_WIDTH, y)
            return Box.around(centre, _PADDLE_WIDTH * height, game.rules.paddle_height * height)

        paddle_x = PADDLE_X - _PADDLE_WIDTH / 2
        canvas.fill(paddle(paddle_x, game.paddle_y), palette.SKY, radius=4)
        canvas.fill(paddle(COURT_WIDTH - paddle_x, game.opponent_y), palette.FAINT, radius=4)
        with canvas.clipped(court):
            ball = court.at(game.ball_x / COURT_WIDTH, game.ball_y)
            canvas.disc(ball, game.rules.ball_radius * height, palette.CARD)
