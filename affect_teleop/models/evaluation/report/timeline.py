"""The estimate over time, with the ratings marked on it."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affect_teleop.models.evaluation.evaluate import Evaluation
from affect_teleop.models.evaluation.traces import Trace
from affect_teleop.pages.charts import BLUE, GREY, ORANGE, chart, legend_below, shortened

_POINTS = 1200  # about one for each pixel


def timeline_chart(evaluation: Evaluation, person: str) -> Markup:
    """The person's recordings, one after another."""
    own = [trace for trace in evaluation.card.traces if trace.epoch.person == person]
    own.sort(key=lambda each: (each.epoch.day, each.epoch.recording, each.epoch.start_s))
    target = evaluation.testing.target
    stride = 1 + sum(len(trace.times_s) for trace in own) // _POINTS

    def draw(figure: Figure) -> None:
        axes, offset_s = figure.subplots(), 0.0
        for _, group in groupby(own, key=lambda trace: trace.epoch.recording):
            traces = list(group)
            if offset_s:
                axes.axvline(offset_s / 60, color=GREY, linewidth=0.8, linestyle=":")
            _draw_recording(axes, traces, offset_s, stride)
            offset_s += traces[-1].epoch.end_s
        low, high = target.scale
        axes.set_ylim(low - 0.06 * (high - low), high + 0.06 * (high - low))
        axes.set(xlim=(0, offset_s / 60), xlabel="Minutes", ylabel=shortened(target.name))
        axes.set_title(shortened(person), fontweight="bold")
        axes.grid(visible=False, axis="x")
        legend_below(axes)

    return chart(draw, f"Estimates and ratings of {person} over time", height_in=2.6)


def _draw_recording(axes: Axes, traces: Sequence[Trace], offset_s: float, stride: int) -> None:
    for trace in traces:
        span_min = (np.array([trace.epoch.start_s, trace.epoch.end_s]) + offset_s) / 60
        axes.plot(
            span_min,
            [trace.rating] * 2,
            color=ORANGE,
            linewidth=4,
            solid_capstyle="butt",
            label="rating",
        )
        times_min, values = (trace.times_s[::stride] + offset_s) / 60, trace.values[::stride]
        if len(trace.times_s) == 1:  # one estimate for the whole epoch
            times_min, values = span_min, trace.values.repeat(2)
        axes.plot(times_min, values, color=BLUE, linewidth=1.2, label="estimate", zorder=3)
