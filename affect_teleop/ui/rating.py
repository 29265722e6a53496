"""The prompt that asks one question on the scale from 1 to 9, by keyboard or gamepad."""

from dataclasses import dataclass

from affect_teleop import palette
from affect_teleop.sdl import pygame
from affect_teleop.ui import widgets
from affect_teleop.ui.canvas import CENTRE, RIGHT, Box, Canvas
from affect_teleop.ui.questions import QUESTIONS, SCALE
from affect_teleop.ui.window import Gesture

# A prompt ignores input for this long at first, because those presses were meant for the task.
IGNORE_INPUT_S = 0.8
_MIDDLE = 5
_STEPS = {Gesture.LEFT: -1, Gesture.RIGHT: 1}
# Digits are known by their keys' positions, because some layouts need Shift for them.
_DIGITS = {getattr(pygame, f"KSCAN_{row}{value}"): value for row in ("", "KP_") for value in SCALE}
_HELP = [("1–9", "or"), ("← →", "choose"), ("↓", "skip"), ("Enter", "confirm")]


@dataclass(frozen=True)
class RatingChoice:
    """What the user has chosen for one question."""

    question: str
    value: int | None  # None when skipped


class RatingPrompt:
    """One question, and the choice that the user has made so far.

    Nothing is chosen at first, because a default would anchor the rating or be confirmed in error.
    """

    def __init__(self, question: str) -> None:
        self.question = question
        self._choice: RatingChoice | None = None

    def handle(self, event: pygame.event.Event, gesture: Gesture | None) -> RatingChoice | None:
        """Take in an event and its gesture, and give the choice if they confirm it."""
        value = self._choice.value if self._choice else None
        if event.type == pygame.KEYDOWN and event.scancode in _DIGITS:
            self._choose(_DIGITS[event.scancode])
        elif gesture is Gesture.CONFIRM:
            return self._choice
        elif gesture is Gesture.DOWN:
            self._choose(None)
        elif gesture is not None:
            moved = _MIDDLE if value is None else value + _STEPS.get(gesture, 0)
            self._choose(moved if moved in SCALE else value)
        return None

    def _choose(self, value: int | None) -> None:
        self._choice = RatingChoice(self.question, value)

    def draw(self, canvas: Canvas, area: Box, heading: str) -> None:
        """Draw the prompt in the middle of this area."""
        inside = widgets.card(canvas, Box.around(area.centre, 760, 400)).inset(26, 14)
        row, inside = inside.cut_top(24, gap=6)
        canvas.text(heading, row, 15, palette.MUTED, align=CENTRE)
        row, inside = inside.cut_top(56, gap=18)
        wording = QUESTIONS.get(self.question, f"How would you rate your {self.question}?")
        canvas.text(wording, row, 30, bold=True, align=CENTRE)
        row, inside = inside.cut_top(66, gap=6)
        for value, cell in zip(SCALE, row.columns(len(SCALE), gap=10), strict=True):
            self._draw_option(canvas, cell, value, str(value), size=26)
        row, inside = inside.cut_top(24, gap=14)
        canvas.text("not at all", row, 16, palette.MUTED)
        canvas.text("moderately", row, 16, palette.MUTED, align=CENTRE)
        canvas.text("extremely", row, 16, palette.MUTED, align=RIGHT)
        row, inside = inside.cut_top(38, gap=30)
        self._draw_option(canvas, Box.around(row.centre, 200, 38), None, "Skip this one", size=16)
        keys, gamepad = inside.rows(2)
        widgets.key_help(canvas, keys, _HELP, size=14)
        hint = "On a gamepad: choose with the stick or D-pad, confirm with A (cross)"
        canvas.text(hint, gamepad, 13, palette.MUTED, align=CENTRE)

    def _draw_option(
        self, canvas: Canvas, box: Box, value: int | None, label: str, size: float
    ) -> None:
        is_chosen = self._choice == RatingChoice(self.question, value)
        fill = palette.BLUE if is_chosen else palette.PAGE
        canvas.fill(box, fill, radius=8)
        canvas.text(label, box, size, palette.ink_on(fill), bold=is_chosen, align=CENTRE)
