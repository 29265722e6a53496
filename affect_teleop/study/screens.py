"""What every screen of the calibration is.

The resting baseline, against which the rest of the day is measured.

Screens of words.

One of the ratings that follow an epoch.

Live traces with each channel's rate and quality, before anything is asked of the person.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from multiprocessing.pool import AsyncResult
from typing import Any

from affect_teleop import palette
from affect_teleop.sdl import pygame
from affect_teleop.study.monitor import Monitor
from affect_teleop.ui import canvas as widgets
from affect_teleop.ui.canvas import CENTRE, Box, Canvas, KeyHelp, clock
from affect_teleop.ui.navigation import Gesture
from affect_teleop.ui.rating import DEAF_S, RatingPrompt
from affect_teleop.ui.traces import LOOKS, draw_traces


class Screen(ABC):
    keys: Sequence[KeyHelp] = ()
    is_done = False
    shown_s = 0.0

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:  # noqa: B027
        pass

    def step(self, elapsed_s: float) -> None:
        self.shown_s += elapsed_s

    @abstractmethod
    def draw(self, canvas: Canvas, area: Box) -> None: ...


_LEAST_GOOD_SHARE = 0.7


class Baseline(Screen):
    def __init__(self, monitor: Monitor, duration_s: float) -> None:
        self._monitor, self._duration_s = monitor, duration_s
        self._good_s: dict[str, float] = defaultdict(float)

    @property
    def is_usable(self) -> bool:
        return max(self._good_s.values(), default=0) >= _LEAST_GOOD_SHARE * self._duration_s

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        for channel in self._monitor.usable:
            self._good_s[channel] += elapsed_s
        self.is_done = self.shown_s >= self._duration_s or self._monitor.is_lost

    def draw(self, canvas: Canvas, area: Box) -> None:
        x, y = area.centre
        for width, height in ((44, 4), (4, 44)):
            canvas.fill(Box.around((x, y - 40), width, height), palette.MUTED)
        words = "Sit still, breathe as usual, and rest your eyes on the cross."
        canvas.text(
            words, Box.around((x, y + 170), area.width, 30), 19, palette.MUTED, align=CENTRE
        )
        bar = Box.around((x, y + 215), 320, 6)
        widgets.meter(canvas, bar, self.shown_s / self._duration_s, palette.FAINT)
        left = clock(self._duration_s - self.shown_s)
        canvas.text(left, Box.around((x, y + 240), 100, 20), 14, palette.MUTED, align=CENTRE)


_WIDTH, _MARGIN = 800, 44
_TEXT_SIZE = 19
_DEAF_S = 0.4  # so that a press meant for the screen before cannot dismiss this one


class Notice(Screen):
    def __init__(self, title: str, paragraphs: Sequence[str], action: str = "go on") -> None:
        self.title, self.paragraphs, self._action = title, paragraphs, action

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        self.is_done |= gesture is Gesture.CONFIRM and self.shown_s >= _DEAF_S

    def draw(self, canvas: Canvas, area: Box) -> None:
        foot = _draw_words(canvas, area, self.title, self.paragraphs, foot_height=52)
        widgets.key_help(canvas, foot.cut_bottom(32)[0], [("Enter", self._action)], size=17)


class Waiting(Screen):
    """Keeps the window alive until work in another thread is done."""

    def __init__(self, title: str, text: str, work: "AsyncResult[Any]") -> None:
        self._title, self._text, self._work = title, text, work

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self._work.wait(0.25)
        self.is_done = self._work.ready()

    def draw(self, canvas: Canvas, area: Box) -> None:
        _draw_words(canvas, area, f"{self._title}{'.' * (int(self.shown_s) % 4)}", [self._text])


def _draw_words(
    canvas: Canvas, area: Box, title: str, paragraphs: Sequence[str], foot_height: float = 0
) -> Box:
    """On a card. Gives the room that is left below them."""
    width = _WIDTH - 2 * _MARGIN
    heights = [canvas.text_height(paragraph, width, _TEXT_SIZE) + 16 for paragraph in paragraphs]
    box = Box.around(area.centre, _WIDTH, sum(heights) + 60 + 2 * 32 + foot_height)
    widgets.card(canvas, box)
    row, rest = box.inset(_MARGIN, 32).cut_top(50, gap=10)
    canvas.text(title, row, 30, bold=True)
    for paragraph, height in zip(paragraphs, heights, strict=True):
        row, rest = rest.cut_top(height)
        canvas.text(paragraph, row, _TEXT_SIZE)
    return rest


class Question(Screen):
    def __init__(self, question: str, number: int, count: int) -> None:
        self.prompt = RatingPrompt(question)
        self.value: int | None = None
        self._heading = f"In the round that you just played  ·  {number} of {count}"
        self._deaf_s = DEAF_S if number == 1 else 0.0

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        if self.shown_s >= self._deaf_s and (answer := self.prompt.handle(event, gesture)):
            self.value, self.is_done = answer.value, True

    def draw(self, canvas: Canvas, area: Box) -> None:
        self.prompt.draw(canvas, area, self._heading)


_SETTLING_S = 8.0  # some faults, such as a missing pulse, take seconds to show


class SensorCheck(Screen):
    def __init__(self, monitor: Monitor, complaint: str = "") -> None:
        self._monitor, self._complaint = monitor, complaint

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> None:
        self.is_done |= gesture is Gesture.CONFIRM and self._can_go_on()

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.keys = [("Enter", "go on")] if self._can_go_on() else []

    def draw(self, canvas: Canvas, area: Box) -> None:
        monitor = self._monitor
        title, area = Box.around(area.centre, 1040, area.height).cut_top(56)
        canvas.text("Sensor check", title, 30, bold=True)
        advice, area = area.cut_top(56, gap=8)
        canvas.text(f"{self._complaint} {self._advice()}".strip(), advice, 18)
        if lacking := monitor.lacking_features():
            note, area = area.cut_bottom(60, gap=6)
            needs = "; ".join(f"{need}, for {', '.join(names)}" for need, names in lacking.items())
            canvas.text(
                f"Some features will be missing. They need {needs}.", note, 14, palette.MUTED
            )
        inside = widgets.card(canvas, area, "Signals", monitor.source.label)
        size = min(15, inside.height / 2.9 / max(1, len(monitor.faults)))
        draw_traces(canvas, inside, monitor.traces, monitor.faults, size, with_rates=True)

    def _can_go_on(self) -> bool:
        return self.shown_s >= _SETTLING_S and bool(self._monitor.usable)

    def _advice(self) -> str:
        monitor = self._monitor
        poor = [LOOKS[channel].name for channel, fault in monitor.faults.items() if fault]
        if not monitor.traces.by_channel:
            return "Waiting for the sensors: are they on, and sending?"
        if self.shown_s < _SETTLING_S:
            return "Sit still for a moment."
        if not monitor.usable:
            return "No signal is usable yet. Sit still, and check each sensor's contact."
        if poor:
            return f"Poor or missing: {', '.join(poor)}. Check them, or go on without them."
        return "Every signal is good."
