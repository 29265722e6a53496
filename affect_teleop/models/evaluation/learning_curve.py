"""Scores against the number of training epochs, on a fixed test set."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.models.evaluation.evaluate import Evaluation, score_folds
from affect_teleop.models.evaluation.folds import Fold

_SHARES_OF_ALL = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
_SHARES_OF_OWN = (0.2, 0.4, 0.6, 0.8, 1)
_TESTED_EPOCHS = 30  # about; each costs a fit per point when epochs are left out singly
_FEWEST_FOLDS = 6


@dataclass(frozen=True)
class LearningCurve:
    is_personal: bool  # only the person's own epochs are thinned and counted; the others' all stay
    tested_epochs: int
    points: dict[float, Evaluation]  # by the mean number of training epochs


def learning_curve(evaluation: Evaluation) -> LearningCurve:
    """Some of the folds again, each with nested random parts of its training epochs."""
    is_personal = evaluation.protocol in ("day", "epoch")
    folds = _spread(evaluation.folds)
    points = {}
    for share in _SHARES_OF_OWN if is_personal else _SHARES_OF_ALL:
        thinned, counts = zip(*(_thinned(fold, share, is_personal) for fold in folds), strict=True)
        title = evaluation.runner.progress_title and f"learning curve at {share:.0%}"
        runner = replace(evaluation.runner, baselines=("own_mean",), progress_title=title)
        with suppress(UserError):  # too few epochs to train on give no point
            scored = score_folds(evaluation.protocol, evaluation.training, list(thinned), runner)
            points[float(np.mean(counts))] = scored
    return LearningCurve(is_personal, sum(len(fold.epochs) for fold in folds), points)


def _spread(folds: list[Fold]) -> list[Fold]:
    wanted = max(_FEWEST_FOLDS, round(_TESTED_EPOCHS / len(folds[0].epochs)))
    places = np.linspace(0, len(folds) - 1, min(wanted, len(folds))).round().astype(int)
    return [folds[place] for place in places]


def _thinned(fold: Fold, share: float, is_personal: bool) -> tuple[Fold, int]:
    """The fold with this share of its epochs, and how many that is."""
    data = fold.training
    places = [
        at for at, each in enumerate(data.epochs) if each.person == fold.person or not is_personal
    ]
    count = max(1, round(share * len(places)))
    dropped = set(np.random.default_rng(0).permutation(places)[count:])
    kept = tuple(epoch for place, epoch in enumerate(data.epochs) if place not in dropped)
    return replace(fold, training=replace(data, epochs=kept)), count
