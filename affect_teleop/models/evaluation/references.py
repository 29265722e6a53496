"""Answers that need no physiology. A method has shown something only where it beats them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from affect_teleop.models.cart.method import Grown
from affect_teleop.models.evaluation.classes import Classes
from affect_teleop.models.evaluation.folds import Fold, own_epochs
from affect_teleop.models.evaluation.traces import HeldOutEstimates, window_ends_s
from affect_teleop.models.training.data import TrainingData, evenly_over
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

Guess = Callable[[Epoch, Floats], Floats]  # a value for each of these times in the epoch

_CLOCK_PRUNING = 0.005  # a leaf must remove this share of the impurity


def _constant(value: float) -> Guess:
    return lambda _, times_s: np.full(len(times_s), value)


def _majority(fold: Fold) -> Guess:
    """Of the class with the most time, baselines aside, the rating with the most time.

    Held-out epochs count too: among equal classes, leaving one out would make it lose every time.
    """
    data = fold.training
    epochs = own_epochs(replace(data, epochs=data.epochs + data.held_out))
    ratings, places = np.unique([data.rating(each) for each in epochs], return_inverse=True)
    lengths_s = [(each.condition != "baseline") * (each.end_s - each.start_s) for each in epochs]
    seconds, classes = np.bincount(places, lengths_s), Classes(data.target, ratings).of(ratings)
    is_commonest = classes == np.bincount(classes, seconds).argmax()
    return _constant(ratings[(seconds * is_commonest).argmax()])


def _own_mean(fold: Fold) -> Guess:
    """Of the person's ratings in training, or of everybody's where they have none there."""
    data = fold.training
    own = [epoch for epoch in data.epochs if epoch.person == fold.person]
    return _constant(float(np.mean([data.rating(epoch) for epoch in own or data.epochs])))


def _clock(fold: Fold, from_baseline: bool) -> Guess:
    """A small tree that knows only the seconds elapsed. Classes are weighted equally."""

    def elapsed_s(data: TrainingData, epoch: Epoch, times_s: Floats) -> Floats:
        return times_s[:, None] - from_baseline * data.sitting_of(epoch).baseline_s[1]

    data = fold.training
    has_classes = data.classes is not None
    parts = [elapsed_s(data, epoch, _moments_s(epoch)) for epoch in data.epochs]
    ratings = np.repeat(data.ratings, [len(each) for each in parts])
    grow = DecisionTreeClassifier if has_classes else DecisionTreeRegressor
    weights = evenly_over(ratings) if has_classes else np.ones(len(ratings))
    tree = Grown.fit(grow, np.vstack(parts), ratings, weights).pruned(_CLOCK_PRUNING)

    def guess(epoch: Epoch, times_s: Floats) -> Floats:
        leaves = tree.leaves(elapsed_s(fold.testing, epoch, times_s))
        return tree.value.take(leaves[:, 0])

    return guess


def _moments_s(epoch: Epoch) -> Floats:
    """The times that stand for an epoch: its window ends, or its end when it is too short."""
    ends_s = window_ends_s(epoch)
    return ends_s if len(ends_s) else np.array([epoch.end_s])


BASELINES: dict[str, Callable[[Fold], Guess]] = {
    "majority": _majority,
    "own_mean": _own_mean,
    "clock": partial(_clock, from_baseline=False),
    "clock_from_baseline": partial(_clock, from_baseline=True),
}


def baseline_traces(
    name: str, fold: Fold, like: Sequence[HeldOutEstimates]
) -> list[HeldOutEstimates]:
    """A baseline's answers at the same moments as these traces of the fold."""
    guess = BASELINES[name](fold)
    traces = []
    for trace in like:
        times_s = np.concatenate([trace.times_s, _moments_s(trace.epoch)])
        answers = fold.on_tested_scale(guess(trace.epoch, times_s))
        values, whole = np.split(answers, [len(trace.times_s)])
        traces.append(replace(trace, value=float(np.median(whole)), values=values, boundary=None))
    return traces
