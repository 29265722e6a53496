"""The last seconds of each channel, and whether it can be trusted now.

A row per channel: its name, its quality and its trace.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from affect_teleop import palette
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats
from affect_teleop.ui.canvas import CENTRE, Box, Canvas

_MAX_PIECES = 64


@dataclass(frozen=True)
class TraceStyle:
    name: str
    span_s: float = 8.0
    least_range: float = 0.0  # of the plot, so that a steady signal's noise is not blown up
    decimals: int | None = None  # of the reading; None where one sample says nothing
    silent_after_s: float = 3.0


TRACE_STYLES = {
    "ecg": TraceStyle("ECG"),
    "icg": TraceStyle("Impedance"),
    "pcg": TraceStyle("Heart sound"),
    "ppg": TraceStyle("Pulse wave"),
    "hr": TraceStyle("Heart rate", 60, 10, 0, silent_after_s=10),
    "ibi": TraceStyle("Beat interval", 60, 100, 0, silent_after_s=10),
    "eda": TraceStyle("Skin conductance", 60, 0.1, 2),
    "temp": TraceStyle("Temperature", 60, 0.5, 1),
    "resp": TraceStyle("Breathing", 30),
    "emg_corrugator": TraceStyle("Corrugator"),
    "emg_zygomaticus": TraceStyle("Zygomaticus"),
    "emg_trapezius": TraceStyle("Trapezius"),
    **{f"acc_{axis}": TraceStyle(f"Movement {axis}", least_range=0.5) for axis in "xyz"},
}
TRACE_STYLES |= {
    channel: TraceStyle(channel) for channel in CHANNELS if channel not in TRACE_STYLES
}


class ChannelTrace:
    def __init__(self, look: TraceStyle) -> None:
        self.look = look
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
        first = np.searchsorted(times_s[:-1], times_s[-1] - self.look.span_s)
        self._pieces = [(times_s[first:], values[first:])]
        return self._pieces[0]

    def rate_hz(self) -> float | None:
        times_s = self.samples()[0]
        span_s = float(times_s[-1] - times_s[0])
        return (len(times_s) - 1) / span_s if span_s > 0 else None

    def silence(self, now_s: float) -> str:
        """In words; empty while samples are arriving."""
        silent_s = now_s - self._received_s
        return f"no data for {silent_s:.0f} s" if silent_s > self.look.silent_after_s else ""


class ChannelTraces:
    def __init__(self) -> None:
        self.by_channel: dict[str, ChannelTrace] = {}

    def push(self, channel: str, times_s: Floats, values: Floats, now_s: float) -> None:
        if len(times_s):
            self.by_channel.setdefault(channel, ChannelTrace(TRACE_STYLES[channel])).push(
                times_s, values, now_s
            )

    def reasons(self, judged: Mapping[str, str], now_s: float) -> dict[str, str | None]:
        """Per channel: its fault, empty text for fresh and good, or None if nobody judges it.

        A channel that never came is listed if it has a fault, since then it was expected.
        """
        silences = {channel: trace.silence(now_s) for channel, trace in self.by_channel.items()}
        return {
            channel: silences.get(channel) or judged.get(channel)
            for channel in TRACE_STYLES
            if channel in silences or judged.get(channel)
        }

    faults = reasons  # MOVED


Traces, LOOKS = ChannelTraces, TRACE_STYLES  # MOVED
_GAP_SHARE = 0.06  # of the span; the line breaks across a longer hole


def draw_traces(
    canvas: Canvas,
    box: Box,
    traces: ChannelTraces,
    faults: Mapping[str, str | None],
    size: float = 13,
    *,
    with_rates: bool = False,
) -> None:
    if not faults:
        canvas.text("No signals yet", box, size + 2, palette.MUTED, align=CENTRE)
        return
    box = box._replace(height=min(box.height, 12 * size * len(faults)))
    for row, (channel, fault) in zip(box.rows(len(faults)), faults.items(), strict=True):
        canvas.stroke(row.at(0, 0), row.at(1, 0), palette.PAGE)
        label, plot = row.cut_left((16 if with_rates else 11) * size, gap=6)
        if (trace := traces.by_channel.get(channel)) is None:
            _draw_label(canvas, label, TRACE_STYLES[channel].name, "missing", fault, size)
            canvas.text(fault or "", plot, size, palette.RED, align=CENTRE)
            continue
        times_s, values = trace.samples()
        facts = ["poor" if fault else "not checked" if fault is None else "good"]
        if fault == "" and trace.look.decimals is not None:
            facts.append(f"{values[-1]:.{trace.look.decimals}f} {CHANNELS[channel].unit}")
        if with_rates and (rate_hz := trace.rate_hz()):
            facts.append(f"{rate_hz:.1f} Hz")
        _draw_label(canvas, label, trace.look.name, " · ".join(facts), fault, size)
        for run in _runs(plot.inset(0, 0.12 * plot.height), times_s, values, trace.look):
            canvas.line(run, palette.RULE if fault else palette.BLUE)
        if fault:
            canvas.text(fault, plot, size, palette.RED, align=CENTRE)


def _draw_label(
    canvas: Canvas, box: Box, name: str, facts: str, fault: str | None, size: float
) -> None:
    if box.height >= 2.8 * size:
        box, below = Box.around(box.centre, box.width, 2.8 * size).rows(2)
        canvas.text(facts, below.cut_left(1.3 * size)[1], size - 1, palette.MUTED)
    mark, box = box.cut_left(1.3 * size)
    if fault is None:
        canvas.text("–", mark, size, palette.MUTED)
    else:
        canvas.text(
            "✕" if fault else "✓", mark, size, palette.RED if fault else palette.GREEN, bold=True
        )
    canvas.text(name, box, size)


def _runs(plot: Box, times_s: Floats, values: Floats, look: TraceStyle) -> list[Floats]:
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
