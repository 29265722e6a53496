"""One of the ratings that follow an epoch."""

from affect_teleop.sdl import pygame
from affect_teleop.study.screens.screen import Screen
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import Canvas
from affect_teleop.ui.navigation import Gesture
from affect_teleop.ui.rating import DEAF_S, RatingPrompt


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
