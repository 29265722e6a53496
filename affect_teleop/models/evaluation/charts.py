"""Draws the charts of `evaluate --report`. Each public function returns an SVG element."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affect_teleop.models.evaluation.evaluate import Evaluation
from affect_teleop.models.evaluation.folds import HeldOutEstimates
from affect_teleop.models.evaluation.summary import METRICS, method_title
from affect_teleop.models.pruned_tree import TreePredictor
from affect_teleop.pages.page import chart, legend_below, shortened
from affect_teleop.palette import AMBER, BLUE, GREEN, INK, MUTED, PURPLE, RED, RULE, as_hex

USEFUL_CORRELATION = 0.3  # the magnitude from which Rani and Sarkar call a feature useful

# Each series has a marker and a line style too, so that none is told apart by its colour alone.
_METHOD_STYLE = {"color": as_hex(BLUE), "marker": "o", "linestyle": "-"}
_REFERENCE_STYLES = {
    "majority": {"color": as_hex(MUTED), "marker": "|", "linestyle": ":"},
    "own_mean": {"color": as_hex(AMBER), "marker": "s", "linestyle": "--"},
    "clock": {"color": as_hex(GREEN), "marker": "^", "linestyle": "-."},
    "clock_from_baseline": {"color": as_hex(PURPLE), "marker": "v", "linestyle": ":"},
}
_DOT_MARKERS = ("o", "s", "D", "^", "v", "P")
_DIVERGING = LinearSegmentedColormap.from_list("diverging", [as_hex(BLUE), "white", as_hex(RED)])

_PANEL_METRICS = {"balanced_accuracy": "higher is better", "mae": "lower is better"}
_MOST_PEOPLE_AS_DOTS = 3  # more are shown as a heat map
_TIMELINE_POINTS = 1200  # about one for each pixel
_TREE_DEPTH = 3


def per_person_chart(evaluation: Evaluation) -> Markup:
    """Each person's balanced accuracy and error, for the method and its references."""
    people = evaluation.truth.people

    def draw(figure: Figure) -> None:
        panels = _metric_panels(figure, sharey=True)
        for method, scorecard in evaluation.scorecards.items():
            per_person = scorecard.metrics_per_person()
            for metric, axes in panels.items():
                values = [per_person[person][metric] for person in people]
                axes.plot(values, range(len(people)), **_series_style(method, linestyle=""))
        accuracy, error = panels.values()
        accuracy.set_yticks(range(len(people)), map(shortened, people))
        accuracy.set(xlim=(-0.03, 1.03), ylim=(len(people) - 0.5, -0.5))
        error.set_xlim(left=-0.03 * error.get_xlim()[1])
        legend_below(accuracy)

    return chart(draw, "Scores of each person", height_in=_height_in(rows=len(people)))


def curves_chart(evaluation: Evaluation) -> Markup | None:
    """The ROC and precision-recall curves, or None if only one class was scored."""
    if not evaluation.scorecard.curves().has_both_classes:
        return None

    def draw(figure: Figure) -> None:
        roc, precision = figure.subplots(1, 2)
        for method, scorecard in evaluation.scorecards.items():
            style = _series_style(method, marker="")
            curves = scorecard.curves()
            roc.plot(*curves.roc(), **style)
            recalls, precisions = curves.precision_recall()
            precision.step([0, *recalls], [precisions[0], *precisions], **style)
        roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
        precision.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
        for axes in (roc, precision):
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        legend_below(roc)

    return chart(draw, "ROC and precision-recall curves", height_in=4.0)


def learning_chart(points: Mapping[float, Evaluation], method: str, is_personal: bool) -> Markup:
    """Balanced accuracy and error against the number of training epochs, which is the key."""
    label = "The person's own training epochs" if is_personal else "Training epochs"

    def draw(figure: Figure) -> None:
        for metric, axes in _metric_panels(figure, sharey=False).items():
            for name in (method, "own_mean"):
                values = [evaluation.metric(metric, name) for evaluation in points.values()]
                axes.plot(list(points), values, **_series_style(name))
            top = 1.0 if metric == "balanced_accuracy" else axes.get_ylim()[1]
            axes.set(xlabel=label, xlim=(0, None), ylim=(0, 1.05 * top))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        legend_below(axes)

    return chart(draw, "Scores against the number of training epochs")


def _metric_panels(figure: Figure, *, sharey: bool) -> dict[str, Axes]:
    panels = dict(zip(_PANEL_METRICS, figure.subplots(1, 2, sharey=sharey), strict=True))
    for metric, axes in panels.items():
        axes.set_title(f"{METRICS[metric].title} ({_PANEL_METRICS[metric]})")
    return panels


def _series_style(method: str, **changes: str) -> dict[str, Any]:
    """The arguments of `plot` for a method, which is drawn in front, or for a reference."""
    style: dict[str, Any]
    if method in _REFERENCE_STYLES:
        style = {**_REFERENCE_STYLES[method], "linewidth": 1.2, "fillstyle": "none"}
    else:
        style = {**_METHOD_STYLE, "linewidth": 2, "zorder": 3}
    return {**style, "label": method_title(method), **changes}


def _height_in(rows: int) -> float:
    """The height of a chart that has a labelled row for each person or feature."""
    return 1.2 + 0.22 * rows


def timeline_chart(evaluation: Evaluation, person: str) -> Markup:
    """The person's estimates and ratings over time, with one recording after another."""
    own = [each for each in evaluation.estimates() if each.epoch.person == person]
    own.sort(key=lambda each: (each.epoch.day, each.epoch.recording, each.epoch.start_s))
    target = evaluation.testing.target
    stride = 1 + sum(len(each.times_s) for each in own) // _TIMELINE_POINTS

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        offset_s = 0.0
        for _, group in groupby(own, key=lambda each: each.epoch.recording):
            of_recording = list(group)
            if offset_s:
                axes.axvline(offset_s / 60, color=as_hex(MUTED), linewidth=0.8, linestyle=":")
            _draw_recording(axes, of_recording, offset_s, stride)
            offset_s += of_recording[-1].epoch.end_s
        low, high = target.scale
        margin = 0.06 * (high - low)
        axes.set(xlim=(0, offset_s / 60), xlabel="Minutes")
        axes.set(ylim=(low - margin, high + margin), ylabel=shortened(target.name))
        axes.set_title(shortened(person), fontweight="bold")
        axes.grid(visible=False, axis="x")
        legend_below(axes)

    return chart(draw, f"Estimates and ratings of {person} over time", height_in=2.6)


def _draw_recording(
    axes: Axes, estimates: Sequence[HeldOutEstimates], offset_s: float, stride: int
) -> None:
    for each in estimates:
        span_min = (np.array([each.epoch.start_s, each.epoch.end_s]) + offset_s) / 60
        axes.plot(
            span_min,
            [each.rating, each.rating],
            color=as_hex(AMBER),
            linewidth=4,
            solid_capstyle="butt",
            label="rating",
        )
        if len(each.times_s) == 1:  # An offline estimate is drawn across its whole epoch.
            times_min, values = span_min, each.values.repeat(2)
        else:
            times_min, values = (each.times_s[::stride] + offset_s) / 60, each.values[::stride]
        axes.plot(times_min, values, color=as_hex(BLUE), linewidth=1.2, label="estimate", zorder=3)


def correlations_per_person_chart(correlations: pd.DataFrame, state: str) -> Markup:
    """How each feature follows one state. The table has features as rows and people as columns."""
    description = f"Correlation of each feature with {state}, for each person"
    if len(correlations.columns) > _MOST_PEOPLE_AS_DOTS:
        return _heat_map(correlations, description)
    return _dot_plot(correlations, description)


def correlations_per_state_chart(means: pd.DataFrame) -> Markup:
    """How each feature follows each state. The table has features as rows and states as columns."""
    return _dot_plot(means, "Correlations of the features with each state, side by side")


def _heat_map(correlations: pd.DataFrame, description: str) -> Markup:
    values = correlations.to_numpy(dtype=float)
    is_useful = np.abs(values) >= USEFUL_CORRELATION
    feature_count, people_count = values.shape

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        cells = axes.imshow(
            values, _DIVERGING, vmin=-1, vmax=1, aspect="auto", interpolation="none"
        )
        rows, columns = np.nonzero(is_useful)
        axes.plot(columns, rows, ".", color=as_hex(INK), markersize=4)
        names = map(shortened, correlations.columns)
        axes.set_xticks(range(people_count), names, rotation=90 if people_count > 5 else 0)
        axes.set_yticks(range(feature_count), correlations.index)
        axes.set_facecolor(as_hex(RULE))
        axes.set_title("Dots mark useful features, counted on the right; grey is unknown")
        axes.grid(visible=False)
        counts = [f"{count} of {people_count}" for count in is_useful.sum(axis=1)]
        axes.secondary_yaxis("right").set_yticks(range(feature_count), counts)
        ticks = [-1, -USEFUL_CORRELATION, 0, USEFUL_CORRELATION, 1]
        figure.colorbar(cells, label="Correlation", aspect=40, ticks=ticks)

    return chart(draw, description, height_in=_height_in(rows=feature_count))


def _dot_plot(correlations: pd.DataFrame, description: str) -> Markup:
    """Rows are sorted by the first column. Only as many columns are shown as there are markers."""
    ordered = correlations.sort_values(correlations.columns[0], na_position="first")
    rows = range(len(ordered))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for name, marker in zip(ordered.columns, _DOT_MARKERS, strict=False):
            axes.plot(ordered[name].to_numpy(), rows, marker, label=shortened(name))
        for limit in (-USEFUL_CORRELATION, USEFUL_CORRELATION):
            axes.axvline(limit, color=as_hex(MUTED), linewidth=0.8, linestyle="--")
        axes.set_yticks(rows, ordered.index)
        axes.set(xlim=(-1.02, 1.02), ylim=(-0.7, len(rows) - 0.3), xlabel="Correlation")
        legend_below(axes)

    return chart(draw, description, height_in=_height_in(rows=len(rows)))


def tree_chart(predictor: TreePredictor) -> Markup:
    """The first splits of a tree, as boxes and branches."""
    depth = min(_TREE_DEPTH, len(list(predictor.tree.generations())))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set(xlim=(0, 1), ylim=(depth + 0.3, -0.4))
        axes.set_axis_off()
        _draw_subtree(axes, predictor, node=0, x=0.5, depth=0)

    return chart(draw, "The first splits of the pruned tree", height_in=0.8 + depth)


def _draw_subtree(axes: Axes, predictor: TreePredictor, node: int, x: float, depth: int) -> None:
    tree = predictor.tree
    estimate = f"{tree.value[node, 0]:.2f}"
    if not tree.left[node]:
        _draw_box(axes, x, depth, estimate, fill=as_hex(RULE), edge=as_hex(MUTED))
        return
    if depth == _TREE_DEPTH:
        _draw_box(axes, x, depth, f"{estimate}\nsplits further", edge=as_hex(BLUE))
        return
    offset = 1 / 2 ** (depth + 2)
    branches = (("yes", tree.left[node], x - offset), ("no", tree.right[node], x + offset))
    for answer, child, child_x in branches:
        axes.plot([x, child_x], [depth, depth + 1], color=as_hex(MUTED), linewidth=1)
        _draw_box(axes, (x + child_x) / 2, depth + 0.5, answer)
        _draw_subtree(axes, predictor, child, child_x, depth + 1)
    column = predictor.columns[tree.feature[node]].replace(" over", "\nover")
    _draw_box(axes, x, depth, f"{column} ≤ {tree.threshold[node]:.3g}", edge=as_hex(BLUE))


def _draw_box(
    axes: Axes, x: float, y: float, text: str, *, fill: str = "white", edge: str = "none"
) -> None:
    box = {"boxstyle": "round,pad=0.5", "facecolor": fill, "edgecolor": edge}
    axes.text(x, y, text, ha="center", va="center", bbox=box)
