"""Drawing in layout units, so that a screen keeps its proportions at any window size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.sdl import pygame
from affect_teleop.ui import text as typeset
from affect_teleop.ui import theme
from affect_teleop.ui.box import Box, Point
from affect_teleop.ui.theme import Colour

LAYOUT_SIZE = (1280, 800)  # the least room that a screen gets; one side grows with the window
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
UNIT_CIRCLE = np.sin(np.linspace(0, 2 * np.pi, 48)[:, None] + (0, np.pi / 2))
_OVERSAMPLING = 3
_LINE_SPACING = 1.35
_MAX_LINES = 12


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
        """With hard edges, for large and pale shapes."""
        pygame.draw.polygon(self.surface, colour, (np.asarray(points) * self._scale).tolist())

    def figure(self, shapes: Sequence[tuple[ArrayLike, Colour]]) -> None:
        """Polygons with smooth edges, one over the other. Costly unless they are small."""
        outlines = [np.asarray(points) * self._scale for points, _ in shapes]
        corner = np.floor(np.vstack(outlines).min(axis=0))
        size = np.ceil(np.vstack(outlines).max(axis=0)) - corner + 1
        large = pygame.Surface((size * _OVERSAMPLING).tolist(), pygame.SRCALPHA)
        large.fill((*shapes[0][1], 0))
        for outline, (_, colour) in zip(outlines, shapes, strict=True):
            pygame.draw.polygon(large, colour, ((outline - corner) * _OVERSAMPLING).tolist())
        self.surface.blit(pygame.transform.smoothscale(large, size.tolist()), corner.tolist())

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        self.figure([(UNIT_CIRCLE * radius + centre, colour)])

    def text_width(self, text: str, size: float, *, bold: bool = False) -> float:
        return typeset.render(text, self._length(size), bold, theme.INK).get_width() / self._scale

    def text_height(self, text: str, width: float, size: float) -> float:
        lines = typeset.wrap(text, self._length(size), False, self._length(width) + 1, _MAX_LINES)
        return len(lines) * size * _LINE_SPACING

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
            width, height = image.get_width() / self._scale, image.get_height() / self._scale
            top = y + (number - (len(lines) - 1) / 2) * step - height / 2
            self.surface.blit(image, self.pixels(Box(x - align * width, top, width, height)))
            widest = max(widest, width)
        return widest
