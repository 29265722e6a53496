"""Fonts and line breaking, in pixels. Results are cached, since most text outlives a frame."""

from functools import lru_cache
from pathlib import Path

import matplotlib

from affect_teleop.sdl import pygame
from affect_teleop.ui.theme import Colour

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
