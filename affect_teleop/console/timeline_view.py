"""The engagement index over its three bands, above its confidence and the robot's behaviour."""

import math
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import TypeVar

from affect_teleop import palette
from affect_teleop.console import wording
from affect_teleop.console.state import ConsoleState, History
from affect_teleop.status import BehaviorStatus
from affect_teleop.ui import canvas as widgets
from affect_teleop.ui.canvas import CENTRE, RIGHT, Box, Canvas, Point, clock

Value = TypeVar("Value")
Place = Callable[[float], float]  # a time, to its place across the screen

_LABEL_WIDTH = 74
_TICKS = 4
_INDEX_RANGE = (0.7, 9.3)  # a little beyond the scale, so that its ends stay visible


def draw_timeline(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    figure, explanation = wording.estimate_summary(state, now_s)
    inside = widgets.card(canvas, box, "Engagement", explanation)
    if state.detail.last and state.detail.last.caveat:
        row, inside = inside.cut_bottom(17, gap=2)
        canvas.text(state.detail.last.caveat, row, 12, palette.MUTED)
    readout, inside = inside.cut_right(76, gap=8)
    labels, plot = inside.cut_left(_LABEL_WIDTH, gap=8)
    axis, plot = plot.cut_bottom(16, gap=2)
    behaviors, plot = plot.cut_bottom(17, gap=4)
    confidence, plot = plot.cut_bottom(17, gap=4)

    def place(time_s: float) -> float:
        return plot.right - (now_s - time_s) / state.timeline_s * plot.width

    def label(text: str, beside: Box) -> None:
        row = labels._replace(top=beside.top, height=beside.height)
        canvas.text(text, row, 12, palette.MUTED, align=RIGHT)

    for name, band in _draw_bands(canvas, plot, state.behavior.last or BehaviorStatus()):
        label(name, band)
    label("confidence", confidence)
    label("behaviour", behaviors)
    with canvas.clipped(plot._replace(height=axis.top - plot.top)):
        _draw_index(canvas, plot, state, place)
        _draw_confidence(canvas, confidence, state, place)
        _draw_behaviors(canvas, behaviors, state, place)
    for tick in range(_TICKS + 1):
        share = tick / _TICKS
        text = f"−{clock((1 - share) * state.timeline_s)}" if tick < _TICKS else "now"
        align = share if tick in (0, _TICKS) else CENTRE
        room = Box(axis.at(share, 0)[0] - 60 * align, axis.top, 60, axis.height)
        canvas.text(text, room, 11, palette.MUTED, align=align)
    number, scale = Box.around((readout.centre[0], plot.centre[1]), readout.width, 62).cut_top(44)
    canvas.text(figure, number, 36, bold=True, align=CENTRE)
    canvas.text("of 1 to 9", scale, 12, palette.MUTED, align=CENTRE)


def _height_of(index: float, plot: Box) -> float:
    least, greatest = _INDEX_RANGE
    return plot.bottom - (index - least) / (greatest - least) * plot.height


def _draw_bands(canvas: Canvas, plot: Box, policy: BehaviorStatus) -> list[tuple[str, Box]]:
    bands = []
    for name, least, greatest, colour in (
        ("high", policy.high_from, _INDEX_RANGE[1], palette.tint(palette.BLUE, 0.16)),
        ("medium", policy.low_below, policy.high_from, palette.tint(palette.SKY, 0.07)),
        ("low", _INDEX_RANGE[0], policy.low_below, palette.tint(palette.AMBER, 0.22)),
    ):
        top, bottom = _height_of(greatest, plot), _height_of(least, plot)
        bands.append((name, plot._replace(top=top, height=bottom - top)))
        canvas.fill(bands[-1][1], colour)
    for cut in (policy.low_below, policy.high_from):
        y = _height_of(cut, plot)
        canvas.stroke((plot.left, y), (plot.right, y), palette.FAINT)
        canvas.text(f"{cut:g}", Box(plot.left + 3, y - 14, 30, 14), 10, palette.MUTED)
    return bands


def _unbroken(
    history: History[Value], number: Callable[[Value], float], place: Place
) -> Iterator[list[Point]]:
    """Runs of known values, as (place, value). Silence and the unknown are left as gaps."""
    run: list[Point] = []
    before_s = -math.inf
    for time_s, entry in history.points:
        value = number(entry)
        if run and (not math.isfinite(value) or time_s - before_s > history.max_gap_s):
            yield run
            run = []
        if math.isfinite(value):
            run.append((place(time_s), value))
        before_s = time_s
    if run:
        yield run


def _draw_index(canvas: Canvas, plot: Box, state: ConsoleState, place: Place) -> None:
    for run in _unbroken(state.index, float, place):
        points = [(x, _height_of(index, plot)) for x, index in run]
        if len(points) > 1:
            canvas.line(points, palette.INK, width=2)
        canvas.disc(points[-1], 3, palette.INK)


def _draw_confidence(canvas: Canvas, strip: Box, state: ConsoleState, place: Place) -> None:
    canvas.fill(strip, palette.PAGE)
    for run in _unbroken(state.detail, lambda detail: detail.confidence, place):
        top = [(x, strip.bottom - 1 - share * (strip.height - 1)) for x, share in run]
        base = [(run[-1][0], strip.bottom - 1), (run[0][0], strip.bottom - 1)]
        canvas.polygon([*top, *base], palette.FAINT)


def _draw_behaviors(canvas: Canvas, strip: Box, state: ConsoleState, place: Place) -> None:
    canvas.fill(strip, palette.PAGE)
    names = list(wording.BEHAVIOR_COLOURS)
    codes = {name: float(code) for code, name in enumerate(names)}
    for run in _unbroken(state.behavior, lambda each: codes.get(each.behavior, math.nan), place):
        left = run[0][0]
        for code, points in groupby(run, key=lambda point: point[1]):
            name, right = names[int(code)], list(points)[-1][0]
            left = max(left, strip.left)
            if right > left:
                stretch = strip._replace(left=left, width=right - left)
                colour = wording.BEHAVIOR_COLOURS[name]
                canvas.fill(stretch, colour)
                fits = canvas.text_width(name, 11) + 4 < stretch.width
                text = name if fits else wording.SYMBOLS[name] if stretch.width > 12 else ""
                canvas.text(text, stretch, 11, palette.ink_on(colour), align=CENTRE)
            left = right
