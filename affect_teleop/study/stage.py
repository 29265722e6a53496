"""Shows one screen after another in the window, while the sensors are read."""

import math
import time
from collections import deque
from typing import Protocol, TypeVar

from affect_teleop import palette
from affect_teleop.sdl import pygame
from affect_teleop.study.monitor import Monitor
from affect_teleop.study.screens import Screen
from affect_teleop.ui import canvas as widgets
from affect_teleop.ui.canvas import RIGHT
from affect_teleop.ui.navigation import Navigation
from affect_teleop.ui.window import Window

AnyScreen = TypeVar("AnyScreen", bound=Screen)

_FRAME_RATE_HZ = 60


class WindowClosedError(Exception):
    """The person closed the window."""


class Pace(Protocol):
    redraw_every_s: float

    def tick(self, screen: Screen) -> float:
        """Wait for this screen's next frame, and give its time."""


class RealTime:
    redraw_every_s = 0.0

    def __init__(self) -> None:
        self._clock = pygame.time.Clock()

    def tick(self, screen: Screen) -> float:
        self._clock.tick(_FRAME_RATE_HZ)
        return time.monotonic()


class Stage:
    def __init__(self, window: Window, pace: Pace, heading: str, *, is_synthetic: bool) -> None:
        self.monitor: Monitor | None = None  # while the sensors are being recorded
        self.progress = ""
        self.navigation = Navigation()
        self._window, self._pace = window, pace
        self._heading, self._is_synthetic = heading, is_synthetic
        self._events: deque[pygame.event.Event] = deque()  # typed ahead, for the next screen

    def show(self, screen: AnyScreen) -> AnyScreen:
        """Returns when the screen is done."""
        before_s, drawn_s = None, -math.inf
        while not screen.is_done:
            now_s = self._pace.tick(screen)
            if self.monitor:
                self.monitor.poll(now_s)
            screen.step(0.0 if before_s is None else now_s - before_s)
            before_s = now_s
            self._deliver_events(screen)
            if now_s - drawn_s >= self._pace.redraw_every_s:
                drawn_s = now_s
                self._draw(screen)
        return screen

    def _deliver_events(self, screen: Screen) -> None:
        self._events += self._window.events()
        while self._events and not screen.is_done:
            event = self._events.popleft()
            if event.type == pygame.QUIT:
                raise WindowClosedError
            screen.handle(event, self.navigation.read(event))

    def _draw(self, screen: Screen) -> None:
        canvas = self._window.canvas()
        canvas.surface.fill(palette.PAGE)
        header, body = canvas.box.inset(24, 0).cut_top(52)
        footer, body = body.cut_bottom(64)
        canvas.text(self._heading, header, 15, palette.MUTED)
        if self._is_synthetic:
            header = widgets.badge(canvas, header, "SYNTHETIC", palette.AMBER)
        if self.monitor and self.monitor.has_gone_bad:
            header = widgets.badge(canvas, header, "✕ NO USABLE SIGNAL", palette.RED)
        canvas.text(self.progress, header.inset(6, 0), 15, palette.MUTED, align=RIGHT)
        screen.draw(canvas, body)
        widgets.key_help(canvas, footer, screen.keys, size=16)
        pygame.display.flip()
