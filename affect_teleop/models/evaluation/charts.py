"""Charts of how well a method did, beside the baselines.

Charts of which features follow which ratings.

The estimate over time, with the ratings marked on it.

The top of a pruned tree, as boxes and branches.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affect_teleop.models.cart.method import TreePredictor
from affect_teleop.models.evaluation.correlations import USEFUL
from affect_teleop.models.evaluation.evaluate import Evaluation, LearningCurve
from affect_teleop.models.evaluation.summary import METRICS, method_title
from affect_teleop.models.evaluation.traces import HeldOutEstimates
from affect_teleop.pages.charts import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    PURPLE,
    VERMILION,
    chart,
    legend_below,
    shortened,
)

# Colour, marker and line, so that no series is told apart by its colour alone.
_METHOD_LOOK = (BLUE, "o", "-")
_BASELINE_LOOKS = {
    "majority": (GREY, "|", ":"),
    "own_mean": (ORANGE, "s", "--"),
    "clock": (GREEN, "^", "-."),
    "clock_from_baseline": (PURPLE, "v", ":"),
}
_IN_FRONT: dict[str, Any] = {"linewidth": 2, "zorder": 3}
_IN_THE_BACK: dict[str, Any] = {"linewidth": 1.2, "fillstyle": "none"}
_PANELS = {"balanced_accuracy": "higher is better", "mae": "lower is better"}


def per_person_chart(evaluation: Evaluation) -> Markup:
    people = evaluation.truth.people

    def draw(figure: Figure) -> None:
        panels = _metric_panels(figure, sharey=True)
        for method in evaluation.cards:
            own = evaluation.per_person(method).values()
            for metric, axes in panels.items():
                values = [metrics[metric] for metrics in own]
                axes.plot(values, range(len(people)), **_look(method, linestyle=""))
        accuracy, error = panels.values()
        accuracy.set_yticks(range(len(people)), map(shortened, people))
        accuracy.set(xlim=(-0.03, 1.03), ylim=(len(people) - 0.5, -0.5))
        error.set_xlim(left=-0.03 * error.get_xlim()[1])
        legend_below(accuracy)

    return chart(draw, "Scores of each person", height_in=1.2 + 0.22 * len(people))


def curves_chart(evaluation: Evaluation) -> Markup | None:
    def draw(figure: Figure) -> None:
        roc, precision = figure.subplots(1, 2)
        for method, card in evaluation.cards.items():
            look, curves = _look(method, marker=""), card.curves()
            roc.plot(*curves.roc(), **look)
            recalls, precisions = curves.precision_recall()
            precision.step([0, *recalls], [precisions[0], *precisions], **look)
        roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
        precision.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
        for axes in (roc, precision):
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        legend_below(roc)

    if not evaluation.card.curves().has_both_classes:
        return None
    return chart(draw, "ROC and precision-recall curves", height_in=4.0)


def learning_chart(curve: LearningCurve, method: str) -> Markup:
    def draw(figure: Figure) -> None:
        for metric, axes in _metric_panels(figure, sharey=False).items():
            for name in (method, "own_mean"):
                values = [point.metric(metric, name) for point in curve.points.values()]
                axes.plot(list(curve.points), values, **_look(name))
            whose = "The person's own training" if curve.is_personal else "Training"
            top = 1.0 if metric == "balanced_accuracy" else axes.get_ylim()[1]
            axes.set(xlabel=f"{whose} epochs", xlim=(0, None), ylim=np.array([0, 1.05]) * top)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        legend_below(axes)

    return chart(draw, "Scores against the number of training epochs")


def _metric_panels(figure: Figure, *, sharey: bool) -> dict[str, Axes]:
    panels = dict(zip(_PANELS, figure.subplots(1, 2, sharey=sharey), strict=True))
    for metric, axes in panels.items():
        axes.set_title(f"{METRICS[metric][0]} ({_PANELS[metric]})")
    return panels


def _look(method: str, **changes: str) -> dict[str, Any]:
    colour, marker, line = _BASELINE_LOOKS.get(method, _METHOD_LOOK)
    look = {"color": colour, "marker": marker, "linestyle": line, "label": method_title(method)}
    return look | (_IN_THE_BACK if method in _BASELINE_LOOKS else _IN_FRONT) | changes


_DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "white", VERMILION])
_MARKERS = "osD^vP"
_ROW_IN = 0.22
_MOST_PEOPLE_AS_MARKS = 3


def people_chart(correlations: pd.DataFrame, state: str) -> Markup:
    """From features × people."""
    description = f"Correlation of each feature with {state}, for each person"
    is_crowded = len(correlations.columns) > _MOST_PEOPLE_AS_MARKS
    return _grid(correlations, description) if is_crowded else _marks(correlations, description)


def states_chart(means: pd.DataFrame) -> Markup:
    """From features × states."""
    return _marks(means, "Correlations of the features with each state, side by side")


def _grid(correlations: pd.DataFrame, description: str) -> Markup:
    values = correlations.to_numpy(dtype=float)
    is_useful = np.abs(values) >= USEFUL
    features, people = values.shape

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        cells = axes.imshow(
            values, _DIVERGING, vmin=-1, vmax=1, aspect="auto", interpolation="none"
        )
        axes.plot(*np.nonzero(is_useful)[::-1], ".", color=INK, markersize=4)
        axes.set_xticks(
            range(people), map(shortened, correlations.columns), rotation=90 * (people > 5)
        )
        axes.set_yticks(range(features), correlations.index)
        axes.set_facecolor(FAINT)
        axes.set_title("Dots mark useful features, counted on the right; grey is unknown")
        axes.grid(visible=False)
        counts = axes.secondary_yaxis("right")
        counts.set_yticks(range(features), [f"{count} of {people}" for count in is_useful.sum(1)])
        figure.colorbar(cells, label="Correlation", aspect=40, ticks=[-1, -USEFUL, 0, USEFUL, 1])

    return chart(draw, description, height_in=1.2 + _ROW_IN * features)


def _marks(correlations: pd.DataFrame, description: str) -> Markup:
    """The first column sets the order."""
    ordered = correlations.sort_values(correlations.columns[0], na_position="first").iloc[
        :, : len(PALETTE)
    ]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for name, marker in zip(ordered, _MARKERS, strict=False):
            axes.plot(ordered[name].to_numpy(), range(len(ordered)), marker, label=shortened(name))
        for mark in (-USEFUL, USEFUL):
            axes.axvline(mark, color=GREY, linewidth=0.8, linestyle="--")
        axes.set_yticks(range(len(ordered)), ordered.index)
        axes.set(
            xlim=(-1.02, 1.02),
            ylim=(-0.7, len(ordered) - 0.3),
            xlabel="Correlation",
        )
        legend_below(axes)

    return chart(draw, description, height_in=1.2 + _ROW_IN * len(ordered))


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


def _draw_recording(
    axes: Axes, traces: Sequence[HeldOutEstimates], offset_s: float, stride: int
) -> None:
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


_DEPTH = 3


def tree_chart(predictor: TreePredictor) -> Markup:
    depth = min(_DEPTH, len(list(predictor.tree.generations())))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set(xlim=(0, 1), ylim=(depth + 0.3, -0.4))
        axes.set_axis_off()
        _draw_node(axes, predictor, node=0, x=0.5, depth=0)

    return chart(draw, "The first splits of the pruned tree", height_in=0.8 + 1.0 * depth)


def _draw_node(axes: Axes, predictor: TreePredictor, node: int, x: float, depth: int) -> None:
    tree = predictor.tree
    is_leaf = not tree.left[node]
    text = f"{tree.value[node, 0]:.2f}" + ("" if is_leaf else "\nsplits further")
    if not is_leaf and depth < _DEPTH:
        column = predictor.columns[tree.feature[node]].replace(" over", "\nover")
        text = f"{column} ≤ {tree.threshold[node]:.3g}"
        for answer, child, side in (("yes", tree.left[node], -1), ("no", tree.right[node], 1)):
            child_x = x + side / 2 ** (depth + 2)
            axes.plot([x, child_x], [depth, depth + 1], color=GREY, linewidth=1)
            _label(axes, (x + child_x) / 2, depth + 0.5, answer, fill="white", edge="none")
            _draw_node(axes, predictor, child, child_x, depth + 1)
    _label(axes, x, depth, text, fill=FAINT if is_leaf else "white", edge=GREY if is_leaf else BLUE)


def _label(axes: Axes, x: float, y: float, text: str, *, fill: str, edge: str) -> None:
    box = {"boxstyle": "round,pad=0.5", "facecolor": fill, "edgecolor": edge}
    axes.text(x, y, text, ha="center", va="center", bbox=box)
