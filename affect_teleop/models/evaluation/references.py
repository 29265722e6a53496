"""The trivial baselines, which use no physiology. A method shows something only by beating them.

The code calls them references, because a baseline is here a person's resting signal. The JSON
output lists them under `baselines`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from affect_teleop.models.classes import RatingClasses
from affect_teleop.models.evaluation.folds import (
    Fold,
    HeldOutEstimates,
    unpooled_epochs,
    window_ends_s,
)
from affect_teleop.models.pruned_tree_training import FullTree
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.held_out import even_weights
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

# A fitted reference. It is given a held-out epoch and some times, and gives a value for each time.
_Guess = Callable[[Epoch, Floats], Floats]

_CLOCK_PRUNING = 0.005  # a split must remove this share of the impurity


def _constant(value: float) -> _Guess:
    return lambda _, times_s: np.full(len(times_s), value)


def _fit_majority(fold: Fold) -> _Guess:
    """Always answer with the commonest rating of the commonest class, both counted by time.

    Baselines are not counted, since they have no scored windows. Held-out epochs are: among classes
    of equal size, the one that was held out would otherwise lose every time.
    """
    data = fold.training
    epochs = unpooled_epochs(replace(data, epochs=data.epochs + data.held_out))
    durations_s = [
        0.0 if epoch.condition == "baseline" else epoch.end_s - epoch.start_s for epoch in epochs
    ]
    ratings, rating_indices = np.unique([data.rating(each) for each in epochs], return_inverse=True)
    seconds_per_rating = np.bincount(rating_indices, durations_s)
    classes = RatingClasses(data.target, ratings).of(ratings)
    commonest_class = np.bincount(classes, seconds_per_rating).argmax()
    return _constant(ratings[np.where(classes == commonest_class, seconds_per_rating, 0).argmax()])


def _fit_own_mean(fold: Fold) -> _Guess:
    """Always answer with the person's mean rating in training, or everybody's for a stranger."""
    data = fold.training
    own = [epoch for epoch in data.epochs if epoch.person == fold.person]
    return _constant(float(np.mean([data.rating(epoch) for epoch in own or data.epochs])))


def _fit_clock(fold: Fold, *, starts_after_baseline: bool) -> _Guess:
    """Answer with a small tree whose only input is the time that has passed."""

    def elapsed_s(data: TrainingData, epoch: Epoch, times_s: Floats) -> Floats:
        start_s = data.recording_of(epoch).baseline_s[1] if starts_after_baseline else 0.0
        return times_s[:, None] - start_s

    data = fold.training
    per_epoch = [elapsed_s(data, epoch, _representative_times_s(epoch)) for epoch in data.epochs]
    examples = np.vstack(per_epoch)
    ratings = np.repeat(data.ratings, [len(each) for each in per_epoch])
    if data.classes.is_graded:
        full_tree = FullTree.grow(DecisionTreeRegressor, examples, ratings, np.ones(len(ratings)))
    else:
        full_tree = FullTree.grow(DecisionTreeClassifier, examples, ratings, even_weights(ratings))
    tree = full_tree.pruned(_CLOCK_PRUNING)

    def guess(epoch: Epoch, times_s: Floats) -> Floats:
        leaves = tree.leaves(elapsed_s(fold.testing, epoch, times_s))
        return tree.value.take(leaves[:, 0])

    return guess


def _representative_times_s(epoch: Epoch) -> Floats:
    """The ends of the epoch's scored windows, or its own end if it is too short to have any."""
    ends_s = window_ends_s(epoch)
    return ends_s if len(ends_s) else np.array([epoch.end_s])


REFERENCES: dict[str, Callable[[Fold], _Guess]] = {
    "majority": _fit_majority,
    "own_mean": _fit_own_mean,
    "clock": partial(_fit_clock, starts_after_baseline=False),
    "clock_from_baseline": partial(_fit_clock, starts_after_baseline=True),
}


def reference_estimates(
    name: str, fold: Fold, like: Sequence[HeldOutEstimates]
) -> list[HeldOutEstimates]:
    """A reference's answers for the same epochs, and at the same times, as a method's estimates."""
    guess = REFERENCES[name](fold)
    estimates = []
    for each in like:
        values = fold.on_tested_scale(guess(each.epoch, each.times_s))
        over_epoch = fold.on_tested_scale(guess(each.epoch, _representative_times_s(each.epoch)))
        value = float(np.median(over_epoch))
        estimates.append(replace(each, value=value, values=values, reason="", class_boundary=None))
    return estimates
