"""Holds examples out while a method is fitted, and calibrates the method on them.

Neighbouring examples share their windows and their rating, so they are far from independent. Folds
therefore never split an epoch, and weights are given by the epoch or by the class.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.isotonic import isotonic_regression

from affect_teleop.models.concordance import concordance
from affect_teleop.models.confidence import Alarm, Calibration, CalibrationCurve, distances_to_cuts
from affect_teleop.models.stored import rounded
from affect_teleop.models.training.data import TrainingData
from affect_teleop.signals.recording import Floats

_KNOTS = 10
# Each curve counts this many more epochs, half right and half wrong, so that a few epochs never
# promise certainty.
_PRIOR_EPOCHS = 1.0
# A model whose probability can reach `_SURE` begins and ends its alarm at these two limits.
_SURE = 0.9
_ALARM_WHEN_SURE = (0.8, 0.7)


def even_weights(groups: NDArray[Any], weights: Floats | None = None) -> Floats:
    """Weights with a mean of 1, under which every group counts the same.

    Within a group, the given weights keep their proportions.
    """
    weights = np.ones(len(groups)) if weights is None else weights
    group_indices = np.unique(groups, return_inverse=True)[1]
    even = weights / np.bincount(group_indices, weights)[group_indices]
    return np.asarray(even / even.mean())


def example_weights(data: TrainingData, epoch_indices: NDArray[np.intp]) -> Floats:
    """Weights under which each epoch of graded ratings counts the same, or else each code."""
    return even_weights(epoch_indices if data.classes.is_graded else data.ratings[epoch_indices])


def fold_numbers(
    people: NDArray[np.str_],
    epoch_indices: NDArray[np.intp],
    ratings: Floats,
    count: int,
    person: str | None,
) -> NDArray[np.intp]:
    """Deal examples into at most `count` folds, and give the fold of each.

    A person goes whole into one fold. Only the examples of the model's own `person`, or all if
    there are fewer people than folds, are dealt by epoch. Epochs are dealt in the order of their
    ratings, so that every fold sees the whole scale.
    """
    names, turns = np.unique(people, return_inverse=True)
    is_by_epoch = (people == person) | (len(names) < count)
    _, first_examples, epoch_of_example = np.unique(
        epoch_indices[is_by_epoch], return_index=True, return_inverse=True
    )
    epoch_ratings = ratings[is_by_epoch][first_examples]
    epoch_ranks = np.argsort(np.argsort(epoch_ratings, kind="stable"))
    turns[is_by_epoch] = epoch_ranks[epoch_of_example]
    return np.asarray(np.unique(turns % count, return_inverse=True)[1])


def epoch_means(epoch_indices: NDArray[np.intp], values: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The epochs that have examples, and the mean of the values in each."""
    epochs, groups = np.unique(epoch_indices, return_inverse=True)
    return epochs, np.bincount(groups, values) / np.bincount(groups)


def fit_calibration(
    data: TrainingData,
    epoch_indices: NDArray[np.intp],
    values: Floats,
    weights: Floats,
    shifts: Floats | float = 0.0,
    *,
    upper_share: float = 0.5,
    z_threshold_factor: float = 1.0,
) -> Calibration:
    """Measure what a method's estimates are worth.

    Parameters
    ----------
    data
        What the method was fitted to.
    epoch_indices
        For each example, the index of its epoch in `data.epochs`.
    values
        For each example, the estimate of a fit that held it out, on the target's scale.
    weights
        How much each example counts.
    shifts
        What to add to a value to move it from the level at which the model's person rates to that
        of the example's person.
    upper_share
        How common the upper class is taken to be.
    z_threshold_factor
        As for `concordance`.
    """
    classes = data.classes
    epochs, means = epoch_means(epoch_indices, values)
    ratings, people = data.ratings[epochs], data.epoch_people[epochs]

    own_values = values + shifts
    is_right = classes.of(own_values) == classes.of(data.ratings[epoch_indices])
    distances = distances_to_cuts(own_values, classes.cuts)
    confidence = _fit_curve(distances, is_right, weights, len(epochs))

    sides = classes.sides(ratings, people)[np.searchsorted(epochs, epoch_indices)]
    is_clear = sides != 0
    is_upper = sides[is_clear] > 0
    priors = np.where(is_upper, upper_share, 1 - upper_share)
    side_weights = priors * even_weights(is_upper, weights[is_clear])
    probability = _fit_curve(values[is_clear], is_upper, side_weights, len(epochs))
    usual = float(np.average(probability(values[is_clear]), weights=side_weights))

    return Calibration(
        classes.cuts,
        confidence,
        probability,
        concordance(means.round(6), ratings, people, z_threshold_factor=z_threshold_factor),
        _fit_alarm(usual, highest=float(probability.chances[-1])),
    )


def _fit_curve(
    arguments: Floats, happened: NDArray[np.bool_], weights: Floats, epoch_count: int
) -> CalibrationCurve:
    """Fit an isotonic curve to how often something happened in each tenth of the arguments."""
    edges = np.quantile(arguments, np.linspace(0, 1, _KNOTS + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, arguments), return_inverse=True)[1]
    sizes = np.bincount(bins, weights)
    rates = isotonic_regression(np.bincount(bins, weights * happened) / sizes, sample_weight=sizes)
    chances = (rates * epoch_count + _PRIOR_EPOCHS / 2) / (epoch_count + _PRIOR_EPOCHS)
    knots = np.bincount(bins, weights * arguments) / sizes
    return CalibrationCurve(rounded(knots), rounded(chances))


def _fit_alarm(usual: float, highest: float) -> Alarm | None:
    """The alarm of a model with this usual and this highest probability, if the two differ.

    Self-reports seldom let a model be sure. Its limits then move towards its usual probability, in
    proportion to the log odds that it can reach, so that it can still pass them. For example, a
    highest probability of 0.73 gives 0.65 and 0.59.
    """
    reach = min((logit(highest) - logit(usual)) / logit(_SURE), 1.0)
    limits = expit(logit(usual) + reach * logit(np.array(_ALARM_WHEN_SURE)))
    above, below = rounded(limits).tolist()
    return Alarm(above, below) if below < above < highest else None
