"""What every screen of the calibration is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from affect_teleop.sdl import pygame
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import Canvas
from affect_teleop.ui.navigation import Gesture
from affect_teleop.ui.widgets import KeyHelp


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
