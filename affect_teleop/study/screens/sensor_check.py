"""Live traces with each channel's rate and quality, before anything is asked of the person."""

from affect_teleop.sdl import pygame
from affect_teleop.study.monitor import Monitor
from affect_teleop.study.screens.screen import Screen
from affect_teleop.ui import theme, widgets
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import Canvas
from affect_teleop.ui.navigation import Gesture
from affect_teleop.ui.traces import LOOKS
from affect_teleop.ui.traces_view import draw_traces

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
            canvas.text(f"Some features will be missing. They need {needs}.", note, 14, theme.MUTED)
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
