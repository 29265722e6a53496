"""A row per channel: its name, its quality and its trace."""

from collections.abc import Mapping

import numpy as np

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats
from affect_teleop.ui import theme
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import CENTRE, Canvas
from affect_teleop.ui.traces import LOOKS, Look, Traces

_GAP_SHARE = 0.06  # of the span; the line breaks across a longer hole


def draw_traces(
    canvas: Canvas,
    box: Box,
    traces: Traces,
    faults: Mapping[str, str | None],
    size: float = 13,
    *,
    with_rates: bool = False,
) -> None:
    if not faults:
        canvas.text("No signals yet", box, size + 2, theme.MUTED, align=CENTRE)
        return
    box = box._replace(height=min(box.height, 12 * size * len(faults)))
    for row, (channel, fault) in zip(box.rows(len(faults)), faults.items(), strict=True):
        canvas.stroke(row.at(0, 0), row.at(1, 0), theme.PAGE)
        label, plot = row.cut_left((16 if with_rates else 11) * size, gap=6)
        if (trace := traces.by_channel.get(channel)) is None:
            _draw_label(canvas, label, LOOKS[channel].name, "missing", fault, size)
            canvas.text(fault or "", plot, size, theme.RED, align=CENTRE)
            continue
        times_s, values = trace.samples()
        facts = ["poor" if fault else "not checked" if fault is None else "good"]
        if fault == "" and trace.look.decimals is not None:
            facts.append(f"{values[-1]:.{trace.look.decimals}f} {CHANNELS[channel].unit}")
        if with_rates and (rate_hz := trace.rate_hz()):
            facts.append(f"{rate_hz:.1f} Hz")
        _draw_label(canvas, label, trace.look.name, " · ".join(facts), fault, size)
        for run in _runs(plot.inset(0, 0.12 * plot.height), times_s, values, trace.look):
            canvas.line(run, theme.RULE if fault else theme.BLUE)
        if fault:
            canvas.text(fault, plot, size, theme.RED, align=CENTRE)


def _draw_label(
    canvas: Canvas, box: Box, name: str, facts: str, fault: str | None, size: float
) -> None:
    if box.height >= 2.8 * size:
        box, below = Box.around(box.centre, box.width, 2.8 * size).rows(2)
        canvas.text(facts, below.cut_left(1.3 * size)[1], size - 1, theme.MUTED)
    mark, box = box.cut_left(1.3 * size)
    if fault is None:
        canvas.text("–", mark, size, theme.MUTED)
    else:
        canvas.text(
            "✕" if fault else "✓", mark, size, theme.RED if fault else theme.GREEN, bold=True
        )
    canvas.text(name, box, size)


def _runs(plot: Box, times_s: Floats, values: Floats, look: Look) -> list[Floats]:
    """Unbroken stretches of points, thinned to each column's extremes so that peaks survive."""
    across = 1 - (times_s[-1] - times_s) / look.span_s
    is_known = np.isfinite(values) & (across >= 0) & (across <= 1)
    across, values = across[is_known], values[is_known]
    if len(values) < 2:
        return []
    if len(values) > 2 * plot.width:
        starts = np.flatnonzero(np.diff(np.floor(across * plot.width), prepend=-np.inf))
        extremes = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        across, values = np.repeat(across[starts], 2), np.column_stack(extremes).ravel()
    least, greatest = values.min(), values.max()
    down = 0.5 - (values - (least + greatest) / 2) / (max(greatest - least, look.least_range) or 1)
    points = np.column_stack([plot.left + across * plot.width, plot.top + down * plot.height])
    runs = np.split(points, np.flatnonzero(np.diff(across) > _GAP_SHARE) + 1)
    return [run for run in runs if len(run) > 1]
