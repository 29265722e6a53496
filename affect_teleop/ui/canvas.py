"""Drawing in layout units, so that a screen keeps its proportions at any window size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.sdl import pygame
from affect_teleop.ui import text as typeset
from affect_teleop.ui import theme
from affect_teleop.ui.box import Box, Point
from affect_teleop.ui.theme import Colour

LAYOUT_SIZE = (1280, 800)  # the least room that a screen gets; one side grows with the window
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
_LINE_SPACING = 1.35


class Canvas:
    def __init__(self, surface: pygame.Surface) -> None:
        self.surface = surface
        width, height = surface.get_size()
        self._scale = min(width / LAYOUT_SIZE[0], height / LAYOUT_SIZE[1])
        self.box = Box(0, 0, width / self._scale, height / self._scale)

    def pixels(self, box: Box) -> pygame.Rect:
        left, top = round(box.left * self._scale), round(box.top * self._scale)
        right, bottom = round(box.right * self._scale), round(box.bottom * self._scale)
        return pygame.Rect(left, top, right - left, bottom - top)

    def _length(self, units: float) -> int:
        return max(1, round(units * self._scale))

    def _points(self, points: Sequence[Point] | ArrayLike) -> list[Point]:
        scaled: list[Point] = (np.asarray(points, dtype=float) * self._scale).tolist()
        return scaled

    @contextmanager
    def clipped(self, box: Box) -> Iterator[None]:
        before = self.surface.get_clip()
        self.surface.set_clip(self.pixels(box).clip(before))
        try:
            yield
        finally:
            self.surface.set_clip(before)

    def fill(self, box: Box, colour: Colour, radius: float = 0) -> None:
        corner = self._length(radius) if radius else 0
        pygame.draw.rect(self.surface, colour, self.pixels(box), border_radius=corner)

    def outline(self, box: Box, colour: Colour, radius: float = 0, width: float = 1) -> None:
        corner = self._length(radius) if radius else 0
        pygame.draw.rect(self.surface, colour, self.pixels(box), self._length(width), corner)

    def line(self, points: Sequence[Point] | ArrayLike, colour: Colour, width: float = 1) -> None:
        """A smooth line through two points or more."""
        scaled = np.asarray(points, dtype=float) * self._scale
        thickness = self._length(width)
        # pygame smooths only hairlines, so a thick line is several of them side by side.
        for shift in np.arange(thickness) - (thickness - 1) / 2:
            for offset in {(shift, 0.0), (0.0, shift)}:
                pygame.draw.aalines(self.surface, colour, False, (scaled + offset).tolist())

    def stroke(self, start: Point, end: Point, colour: Colour, width: float = 1) -> None:
        """A straight line with hard edges, for grids and rules."""
        (x1, y1), (x2, y2), scale = start, end, self._scale
        ends = (x1 * scale, y1 * scale), (x2 * scale, y2 * scale)
        pygame.draw.line(self.surface, colour, *ends, self._length(width))

    def polygon(self, points: Sequence[Point] | ArrayLike, colour: Colour) -> None:
        scaled = self._points(points)
        pygame.draw.polygon(self.surface, colour, scaled)
        pygame.draw.aalines(self.surface, colour, True, scaled)

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        image = _disc(self._length(2 * radius), colour)
        self._place(image, centre, CENTRE)

    def _place(self, image: pygame.Surface, at: Point, align: float) -> Box:
        width, height = image.get_width() / self._scale, image.get_height() / self._scale
        box = Box(at[0] - align * width, at[1] - height / 2, width, height)
        self.surface.blit(image, self.pixels(box))
        return box

    def text_width(self, text: str, size: float, *, bold: bool = False) -> float:
        return typeset.render(text, self._length(size), bold, theme.INK).get_width() / self._scale

    def text(
        self,
        text: str,
        box: Box,
        size: float,
        colour: Colour = theme.INK,
        *,
        bold: bool = False,
        align: float = LEFT,
    ) -> float:
        """Wrapped into the box and centred on its height. Gives the widest line's width."""
        size_px, step = self._length(size), size * _LINE_SPACING
        max_lines = max(1, int(box.height / step))
        lines = typeset.wrap(text, size_px, bold, self._length(box.width) + 1, max_lines)
        x, y = box.at(align, 0.5)
        widest = 0.0
        for number, line in enumerate(lines):
            image = typeset.render(line, size_px, bold, colour)
            at = (x, y + (number - (len(lines) - 1) / 2) * step)
            widest = max(widest, self._place(image, at, align).width)
        return widest


@lru_cache(maxsize=64)
def _disc(diameter_px: int, colour: Colour) -> pygame.Surface:
    """Drawn large and shrunk, since pygame has no smooth filled circle."""
    large = pygame.Surface((4 * diameter_px, 4 * diameter_px), pygame.SRCALPHA)
    large.fill((*colour, 0))
    pygame.draw.ellipse(large, colour, large.get_rect())
    return pygame.transform.smoothscale(large, (diameter_px, diameter_px))
