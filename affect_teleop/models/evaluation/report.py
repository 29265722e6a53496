"""`evaluate --report`: the scores, and every analysis of both papers, on one page."""

from pathlib import Path
from typing import Any

import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.models import methods
from affect_teleop.models.cart.method import TreePredictor
from affect_teleop.models.evaluation import charts as correlation_charts
from affect_teleop.models.evaluation import charts as score_charts
from affect_teleop.models.evaluation import correlations, summary
from affect_teleop.models.evaluation.charts import timeline_chart, tree_chart
from affect_teleop.models.evaluation.evaluate import Evaluation, learning_curve
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.pages.page import number, write_page

_TEMPLATE = Path(__file__).with_name("evaluation.html")


def write_report(evaluation: Evaluation, path: Path) -> None:
    curve = learning_curve(evaluation)
    write_page(
        path,
        _TEMPLATE,
        evaluation=evaluation,
        target=evaluation.testing.target,
        summary=summary,
        confusion=summary.confusion_rows(evaluation),
        per_person=score_charts.per_person_chart(evaluation),
        curves=score_charts.curves_chart(evaluation),
        timelines=[timeline_chart(evaluation, name) for name in evaluation.truth.people],
        curve=curve,
        learning=score_charts.learning_chart(curve, evaluation.method),
        correlations=_correlations(evaluation),
        tree=_tree(evaluation),
    )


def _correlations(evaluation: Evaluation) -> dict[str, Any]:
    found = correlations.Correlations(evaluation.testing, evaluation.truth.people)
    grids = {state: grid for state in found.states if len(grid := found.of_features(state))}
    means = pd.DataFrame({state: grid.mean(axis=1) for state, grid in grids.items()})
    return {
        "useful": correlations.USEFUL,
        "fewest_epochs": correlations.FEWEST_EPOCHS,
        "grids": {
            name: correlation_charts.people_chart(each, name) for name, each in grids.items()
        },
        "side_by_side": correlation_charts.states_chart(means) if len(grids) > 1 else None,
        "states": found.states,
        "between": [
            [name, *map(number, row)] for name, *row in found.between_states().itertuples()
        ],
    }


def _tree(evaluation: Evaluation) -> dict[str, Any]:
    """Fitted to all the training epochs, to be read and never scored."""
    method = "gini-tree" if evaluation.method == "gini-tree" else "tree"
    try:
        predictor = methods.fit(
            evaluation.training, TrainingOptions(method, evaluation.runner.options.person)
        )
    except UserError as error:
        return {"refusal": str(error)}
    assert isinstance(predictor, TreePredictor)
    if len(predictor.tree.left) == 1:
        return {"refusal": "no split held up in cross-validation, so pruning left one constant"}
    return {"refusal": "", "chart": tree_chart(predictor), "rules": predictor.rules()}
