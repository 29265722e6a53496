"""An evaluation in words, as a table and as JSON data."""

import math
from typing import Any

from affect_teleop.models.concordance import CHANCE
from affect_teleop.models.evaluation.evaluate import Evaluation, has_personal_classes
from affect_teleop.models.evaluation.metrics import COVERAGE, RECALL, Score
from affect_teleop.models.evaluation.protocols import TRANSFER
from affect_teleop.models.forest.starter import starter_for
from affect_teleop.models.target import LEVELS

VERSION = 1
_CLOCKS = ("clock", "clock_from_baseline")
CONFUSION_COLUMNS = (*LEVELS, "unknown")

# Each metric's title, and its digits after the point.
METRICS = {
    "balanced_accuracy": ("Balanced accuracy", 3),
    "accuracy": ("Accuracy", 3),
    "mae": ("Mean absolute error", 3),
    "auc": ("Area under ROC", 3),
    "two_class_accuracy": ("Two-class accuracy", 3),
    "precision_at_recall": (f"Precision at {RECALL} recall", 3),
    "missed_alarms": ("Missed alarms", 3),
    "false_alarms": ("False alarms", 3),
    "unknown": ("Unknown", 3),
    "alarms_per_hour": ("Alarms per hour", 1),
    "false_alarms_per_hour": ("False alarms per hour", 1),
    "changes_detected": ("Changes detected", 2),
    "seconds_to_detect": ("Seconds to detect", 0),
}


def method_title(name: str) -> str:
    return name.replace("_", " ")


def figure_text(metric: str, value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.{METRICS[metric][1]}f}"


def interval_text(metric: str, score: Score) -> str:
    if math.isnan(score.low):
        return ""
    return f"{figure_text(metric, score.low)} to {figure_text(metric, score.high)}"


def description(evaluation: Evaluation) -> str:
    protocol, people = evaluation.protocol, len(evaluation.truth.people)
    split = "Tested on another set" if protocol == TRANSFER else f"Leave one {protocol} out"
    moments = "windows" if evaluation.truth.is_live else "whole epochs (offline)"
    low, high = evaluation.testing.target.scale
    return (
        f"{split}: {people} {'person' if people == 1 else 'people'}, "
        f"{len(evaluation.card.traces)} epochs rated from {low:g} to {high:g}, "
        f"{evaluation.card.window_count} {moments} scored."
    )


def two_classes(evaluation: Evaluation) -> str:
    """What the area under ROC, the two-class accuracy and the precision tell apart."""
    if has_personal_classes(evaluation.method):
        return "Two classes: each person's best rating against all their others."
    cut = evaluation.truth.classes.middle_cut
    return f"Two classes: ratings above {cut:g} against those below."


def caveats(evaluation: Evaluation) -> list[str]:
    """What a reader must know before trusting the figures."""
    found = [shortfall] if (shortfall := _shortfall(evaluation)) else []
    if evaluation.is_synthetic:
        found.append("The signals are synthetic, so these figures say nothing about real people.")
    if evaluation.testing.target.name == "demand":
        found.append("These figures are for task against rest, which is not engagement.")
    if evaluation.method == "forest" and starter_for(
        evaluation.training, evaluation.runner.options
    ):
        found.append(
            "This model builds on the bundled starter. If these recordings are from the public "
            "wearable_stress or noneeg sets, it has seen them: score them with --no-starter."
        )
    if not evaluation.truth.is_live:
        found.append(
            "Offline scores use hindsight, which no robot has. An epoch's length is one of the "
            "features, and may give its rating away, and CCP is told a stranger's share of classes."
        )
    clock = max(evaluation.metric("balanced_accuracy", name) for name in _CLOCKS)
    if clock > max(evaluation.metric("balanced_accuracy", name) for name in (None, "majority")):
        found.append(
            f"A clock alone scores {clock:.2f} here, more than {evaluation.method}. Where stages "
            "come in a fixed order, anything that drifts with time can look like a state."
        )
    return found


def _shortfall(evaluation: Evaluation) -> str:
    """The first test that the method fails, or nothing."""
    name = evaluation.testing.target.name
    if evaluation.skill <= CHANCE:
        return (
            f"These data do not show that the signals predict {name} at all: the estimates follow "
            "the ratings no better than luck would. There is no link, or too few ratings to see it."
        )
    own = evaluation.scores[evaluation.method]["balanced_accuracy"]
    guess = evaluation.metric("balanced_accuracy", "majority")
    if own.value <= guess or own.low <= guess:
        return (
            f"These data do not show that the signals tell the levels of {name} apart: the "
            f"balanced accuracy is not clearly above the {guess:.2f} of guessing the commonest."
        )
    error, mean_error = evaluation.metric("mae"), evaluation.metric("mae", "own_mean")
    if error >= mean_error:
        return (
            f"These data do not show that the signals come closer to a rating of {name} than the "
            f"mean rating does: the error is {error:.2f} against {mean_error:.2f}."
        )
    return ""


def confusion_rows(evaluation: Evaluation) -> list[list[str]]:
    """Led by their header."""
    rows = zip(LEVELS, evaluation.card.confusion(), strict=True)
    return [["Estimated:", *CONFUSION_COLUMNS]] + [
        [f"Actually {level}", *(f"{count:.0f}" for count in counts)] for level, counts in rows
    ]


def as_text(evaluation: Evaluation) -> str:
    method, scores = evaluation.method, evaluation.scores
    names = [method_title(name) for name in scores]
    rows = [["", names[0], f"{COVERAGE:.0%} interval", *names[1:]]]
    for metric, (title, _) in METRICS.items():
        own, *others = (figure_text(metric, each[metric].value) for each in scores.values())
        rows.append([title, own, interval_text(metric, scores[method][metric]) or "–", *others])
    heading = f"{method} on {evaluation.testing.target.name}. {description(evaluation)}"
    heading += f"\n{two_classes(evaluation)}"
    tables = map(_aligned, (rows, confusion_rows(evaluation)))
    return "\n\n".join([heading, *tables, *caveats(evaluation)])


def _aligned(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows
    )


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    """The method's figures at the top level, and the same keys under each baseline."""
    target = evaluation.testing.target
    return {
        "version": VERSION,
        "method": evaluation.method,
        "target": target.name,
        "scale": target.scale,
        "protocol": evaluation.protocol,
        "offline": not evaluation.truth.is_live,
        "synthetic": evaluation.is_synthetic,
        "people": len(evaluation.truth.people),
        "folds": len(evaluation.folds),
        "epochs": len(evaluation.card.traces),
        "windows": evaluation.card.window_count,
        "beats_guessing": not _shortfall(evaluation),
        **_figures(evaluation, evaluation.method),
        "per_person": {
            person: {metric: _number(value) for metric, value in metrics.items()}
            for person, metrics in evaluation.per_person(evaluation.method).items()
        },
        "baselines": {name: _figures(evaluation, name) for name in list(evaluation.cards)[1:]},
        "notes": [*caveats(evaluation), *evaluation.notes],
    }


def _figures(evaluation: Evaluation, method: str) -> dict[str, Any]:
    scores, counts = evaluation.scores[method], evaluation.cards[method].confusion().astype(int)
    return {
        **{metric: _number(score.value) for metric, score in scores.items()},
        "intervals": {
            metric: None if math.isnan(score.low) else [score.low, score.high]
            for metric, score in scores.items()
        },
        "confusion": {
            level: dict(zip(CONFUSION_COLUMNS, row, strict=True))
            for level, row in zip(LEVELS, counts.tolist(), strict=True)
        },
    }


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value
