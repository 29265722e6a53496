"""The last seconds of each channel, drawn with its quality."""

from collections.abc import Mapping

import numpy as np

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats
from affect_teleop.ui import theme
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import CENTRE, Canvas

_FAST_SPAN_S = 8.0
_SLOW_SPANS_S = {"eda": 60.0, "temp": 60.0, "hr": 60.0, "ibi": 60.0, "resp": 30.0}
_SILENT_AFTER_S = 3.0
_SILENT_EVENTS_AFTER_S = {"hr": 10.0, "ibi": 10.0}  # these come once a beat at best
_GAP_SHARE = 0.06  # of the span; the line breaks across a longer hole
_MAX_PIECES = 64


class Trace:
    def __init__(self, channel: str) -> None:
        self.span_s = _SLOW_SPANS_S.get(channel, _FAST_SPAN_S)
        self._silent_after_s = _SILENT_EVENTS_AFTER_S.get(channel, _SILENT_AFTER_S)
        self._pieces: list[tuple[Floats, Floats]] = []
        self._received_s = -np.inf

    def push(self, times_s: Floats, values: Floats, now_s: float) -> None:
        if self._pieces and times_s[0] < self._pieces[-1][0][-1]:
            self._pieces.clear()  # the source began again
        self._pieces.append((times_s, values))
        self._received_s = now_s
        if len(self._pieces) > _MAX_PIECES:
            self.samples()

    def samples(self) -> tuple[Floats, Floats]:
        """Those within the span; older ones are forgotten."""
        times_s, values = (np.concatenate(part) for part in zip(*self._pieces, strict=True))
        first = min(int(np.searchsorted(times_s, times_s[-1] - self.span_s)), len(times_s) - 1)
        self._pieces = [(times_s[first:], values[first:])]
        return self._pieces[0]

    def silence(self, now_s: float) -> str:
        """In words; empty while samples are arriving."""
        silent_s = now_s - self._received_s
        return f"no data for {silent_s:.0f} s" if silent_s > self._silent_after_s else ""


class Traces:
    def __init__(self) -> None:
        self.by_channel: dict[str, Trace] = {}

    def push(self, channel: str, times_s: Floats, values: Floats, now_s: float) -> None:
        if len(times_s):
            self.by_channel.setdefault(channel, Trace(channel)).push(times_s, values, now_s)

    def faults(self, judged: Mapping[str, str], now_s: float) -> dict[str, str]:
        """Per channel, in our order. Only fresh signal that was judged good has no fault."""
        return {
            channel: self.by_channel[channel].silence(now_s) or judged.get(channel, "not checked")
            for channel in CHANNELS
            if channel in self.by_channel
        }


def draw_traces(
    canvas: Canvas, box: Box, traces: Traces, faults: Mapping[str, str], size: float = 13
) -> None:
    if not faults:
        canvas.text("No signals yet", box, size + 2, theme.MUTED, align=CENTRE)
        return
    box = box._replace(height=min(box.height, 8 * size * len(faults)))
    for row, (channel, fault) in zip(box.rows(len(faults)), faults.items(), strict=True):
        canvas.stroke(row.at(0, 0), row.at(1, 0), theme.PAGE)
        _draw_row(canvas, row, channel, traces.by_channel[channel], fault, size)


def _draw_row(
    canvas: Canvas, row: Box, channel: str, trace: Trace, fault: str, size: float
) -> None:
    label, plot = row.cut_left(10.5 * size, gap=6)
    times_s, values = trace.samples()
    name = channel.replace("_", " ")
    if row.height >= 2.8 * size:
        label, detail = Box.around(label.centre, label.width, 2.8 * size).rows(2)
        reading = (
            f"{values[-1]:.4g} {CHANNELS[channel].unit} · " if channel in _SLOW_SPANS_S else ""
        )
        state = "poor" if fault else f"{reading if channel != 'resp' else ''}good"
        canvas.text(state, detail.cut_left(1.3 * size)[1], size - 1, theme.MUTED)
    mark, label = label.cut_left(1.3 * size)
    canvas.text("✕" if fault else "✓", mark, size, theme.RED if fault else theme.GREEN, bold=True)
    canvas.text(name, label, size)
    for run in _runs(plot.inset(0, 0.12 * plot.height), times_s, values, trace.span_s):
        canvas.line(run, theme.RULE if fault else theme.BLUE)
    if fault:
        canvas.text(fault, plot, size, theme.RED, align=CENTRE)


def _runs(plot: Box, times_s: Floats, values: Floats, span_s: float) -> list[Floats]:
    """Unbroken stretches of points, thinned to each column's extremes so that peaks survive."""
    across = 1 - (times_s[-1] - times_s) / span_s
    is_known = np.isfinite(values) & np.isfinite(across)
    across, values = across[is_known], values[is_known]
    if len(values) < 2:
        return []
    if len(values) > 2 * plot.width:
        starts = np.flatnonzero(np.diff(np.floor(across * plot.width), prepend=-np.inf))
        extremes = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        across, values = np.repeat(across[starts], 2), np.column_stack(extremes).ravel()
    least, greatest = values.min(), values.max()
    down = 0.5 - (values - (least + greatest) / 2) / ((greatest - least) or 1.0)
    points = np.column_stack([plot.left + across * plot.width, plot.top + down * plot.height])
    runs = np.split(points, np.flatnonzero(np.diff(across) > _GAP_SHARE) + 1)
    return [run for run in runs if len(run) > 1]
