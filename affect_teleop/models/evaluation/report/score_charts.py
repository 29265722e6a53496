"""Charts of how well a method did, beside the baselines."""

from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affect_teleop.models.evaluation.evaluate import Evaluation
from affect_teleop.models.evaluation.learning_curve import LearningCurve
from affect_teleop.models.evaluation.summary import METRICS, method_title
from affect_teleop.pages.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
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
