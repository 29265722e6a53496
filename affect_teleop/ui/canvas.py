"""Drawing in layout units, so that a screen keeps its proportions at any window size.

A rectangle in layout units, cut into smaller ones to lay out a screen.

Fonts and line breaking, in pixels. Results are cached, since most text outlives a frame.

Small parts that screens are made of.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from numpy.typing import ArrayLike

from affect_teleop import palette
from affect_teleop.palette import Colour
from affect_teleop.sdl import pygame

Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: Point, width: float, height: float) -> "Box":
        return cls(centre[0] - width / 2, centre[1] - height / 2, width, height)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> Point:
        return self.at(0.5, 0.5)

    def at(self, across: float, down: float) -> Point:
        """The point at these shares of the width and the height."""
        return self.left + across * self.width, self.top + down * self.height

    def inset(self, x: float, y: float) -> "Box":
        return Box(self.left + x, self.top + y, self.width - 2 * x, self.height - 2 * y)

    def cut_top(self, height: float, gap: float = 0) -> tuple["Box", "Box"]:
        """The strip, and the rest; likewise for the other sides."""
        rest = self._replace(top=self.top + height + gap, height=self.height - height - gap)
        return self._replace(height=height), rest

    def cut_bottom(self, height: float, gap: float = 0) -> tuple["Box", "Box"]:
        rest, strip = self.cut_top(self.height - height - gap, gap)
        return strip, rest

    def cut_left(self, width: float, gap: float = 0) -> tuple["Box", "Box"]:
        rest = self._replace(left=self.left + width + gap, width=self.width - width - gap)
        return self._replace(width=width), rest

    def cut_right(self, width: float, gap: float = 0) -> tuple["Box", "Box"]:
        rest, strip = self.cut_left(self.width - width - gap, gap)
        return strip, rest

    def rows(self, count: int, gap: float = 0) -> list["Box"]:
        step = (self.height + gap) / count
        return [self._replace(top=self.top + n * step, height=step - gap) for n in range(count)]

    def columns(self, count: int, gap: float = 0) -> list["Box"]:
        step = (self.width + gap) / count
        return [self._replace(left=self.left + n * step, width=step - gap) for n in range(count)]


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
        return render(text, self._length(size), bold, palette.INK).get_width() / self._scale

    def text_height(self, text: str, width: float, size: float) -> float:
        lines = wrap(text, self._length(size), False, self._length(width) + 1, _MAX_LINES)
        return len(lines) * size * _LINE_SPACING

    def text(
        self,
        text: str,
        box: Box,
        size: float,
        colour: Colour = palette.INK,
        *,
        bold: bool = False,
        align: float = LEFT,
    ) -> float:
        """Wrapped into the box and centred on its height. Gives the widest line's width."""
        size_px, step = self._length(size), size * _LINE_SPACING
        max_lines = max(1, int(box.height / step))
        lines = wrap(text, size_px, bold, self._length(box.width) + 1, max_lines)
        x, y = box.at(align, 0.5)
        widest = 0.0
        for number, line in enumerate(lines):
            image = render(line, size_px, bold, colour)
            width, height = image.get_width() / self._scale, image.get_height() / self._scale
            top = y + (number - (len(lines) - 1) / 2) * step - height / 2
            self.surface.blit(image, self.pixels(Box(x - align * width, top, width, height)))
            widest = max(widest, width)
        return widest


_MAX_CHARACTERS = 600  # more than any box shows


@lru_cache(maxsize=64)
def _font(size_px: int, bold: bool) -> pygame.font.Font:
    # Matplotlib's own typeface, so that the layout is the same on every machine.
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    pygame.font.init()
    return pygame.font.Font(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size_px)


@lru_cache(maxsize=512)
def render(line: str, size_px: int, bold: bool, colour: Colour) -> pygame.Surface:
    font, line = _font(size_px, bold), _printable(line)
    return font.render(line if font.size(line)[0] else " ", True, colour)  # SDL refuses no width


@lru_cache(maxsize=512)
def wrap(text: str, size_px: int, bold: bool, width_px: int, max_lines: int) -> tuple[str, ...]:
    """Lines that fit the width; an ellipsis marks what did not fit."""
    font = _font(size_px, bold)
    lines: list[str] = []
    for word in _printable(text).split():
        if lines and (len(lines) == max_lines or font.size(f"{lines[-1]} {word}")[0] <= width_px):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return tuple(_shortened(line, font, width_px) for line in lines)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:_MAX_CHARACTERS])


def _shortened(line: str, font: pygame.font.Font, width_px: int) -> str:
    while len(line) > 1 and font.size(line)[0] > width_px:
        line = f"{line[:-2]}…"
    return line


def clock(duration_s: float) -> str:
    minutes, seconds = divmod(max(0, round(duration_s)), 60)
    return f"{minutes}:{seconds:02}"


def sentence(text: str) -> str:
    """With a capital first letter, and the others as they are."""
    return text[:1].upper() + text[1:]


KeyHelp = tuple[str, str]  # the keys, with spaces between them, and what they do


def card(canvas: Canvas, box: Box, title: str = "", aside: str = "") -> Box:
    """A white panel. Gives the room inside it."""
    canvas.fill(box, palette.CARD, radius=8)
    canvas.outline(box, palette.RULE, radius=8)
    inside = box.inset(14, 10)
    if not title:
        return inside
    heading, inside = inside.cut_top(20, gap=6)
    width = canvas.text(title.upper(), heading, 12, palette.MUTED, bold=True)
    canvas.text(aside, heading.cut_left(width, gap=16)[1], 13, palette.MUTED, align=RIGHT)
    return inside


def badge(canvas: Canvas, row: Box, text: str, colour: Colour) -> Box:
    """A filled label at the right end of the row. Gives what is left of the row."""
    width = min(canvas.text_width(text, 13, bold=True) + 20, row.width)
    place, rest = row.cut_right(width, gap=8)
    canvas.fill(Box.around(place.centre, width, 26), colour, radius=5)
    label = Box.around(place.centre, width - 16, 20)
    canvas.text(text, label, 13, palette.ink_on(colour), bold=True, align=CENTRE)
    return rest


def banner(canvas: Canvas, box: Box, text: str, colour: Colour, size: float = 17) -> None:
    """A message on a fill that is no wider than it needs."""
    width = min(canvas.text_width(text, size) + 40, box.width)
    place = Box.around(box.centre, width, box.height)
    canvas.fill(place, colour, radius=8)
    canvas.text(text, place.inset(14, 0), size, palette.ink_on(colour), align=CENTRE)


def meter(canvas: Canvas, box: Box, share: float, colour: Colour) -> None:
    canvas.fill(box, palette.RULE, radius=box.height / 2)
    filled = box._replace(width=box.width * min(1.0, share))
    if filled.width >= 1:
        canvas.fill(filled, colour, radius=box.height / 2)


def key_help(canvas: Canvas, row: Box, entries: Iterable[KeyHelp], size: float = 13) -> None:
    """Key caps, each group followed by what it does, centred in the row."""
    pieces = []
    for keys, action in entries:
        pieces += [(key, canvas.text_width(key, size) + size + 3, True) for key in keys.split()]
        pieces.append((action, canvas.text_width(action, size) + 1.6 * size, False))
    row = Box.around(row.centre, sum(width for _, width, _ in pieces), 1.75 * size)
    for text, width, is_key in pieces:
        place, row = row.cut_left(width)
        if is_key:
            cap = place.inset(1.5, 0)
            canvas.fill(cap, palette.CARD, radius=4)
            canvas.outline(cap, palette.FAINT, radius=4)
            canvas.text(text, cap, size, align=CENTRE)
        else:
            canvas.text(text, place.inset(4, 0), size, palette.MUTED)
