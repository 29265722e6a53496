"""The resting baseline, against which the rest of the day is measured."""

from collections import defaultdict

from affect_teleop.study.monitor import Monitor
from affect_teleop.study.screens.screen import Screen
from affect_teleop.ui import theme, widgets
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import CENTRE, Canvas
from affect_teleop.ui.text import clock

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
            canvas.fill(Box.around((x, y - 40), width, height), theme.MUTED)
        words = "Sit still, breathe as usual, and rest your eyes on the cross."
        canvas.text(words, Box.around((x, y + 170), area.width, 30), 19, theme.MUTED, align=CENTRE)
        bar = Box.around((x, y + 215), 320, 6)
        widgets.meter(canvas, bar, self.shown_s / self._duration_s, theme.FAINT)
        left = clock(self._duration_s - self.shown_s)
        canvas.text(left, Box.around((x, y + 240), 100, 20), 14, theme.MUTED, align=CENTRE)
