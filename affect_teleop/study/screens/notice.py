"""Screens of words."""

from collections.abc import Sequence
from multiprocessing.pool import AsyncResult
from typing import Any

from affect_teleop.sdl import pygame
from affect_teleop.study.screens.screen import Screen
from affect_teleop.ui import widgets
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import Canvas
from affect_teleop.ui.navigation import Gesture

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
