"""Weights and inner folds for examples, which come in runs that are far from independent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats


def evenly_over(groups: NDArray[Any], weights: Floats | None = None) -> Floats:
    """Weights of mean 1, under which every group counts the same."""
    weights = np.ones(len(groups)) if weights is None else weights
    places = np.unique(groups, return_inverse=True)[1]
    even = weights / np.bincount(places, weights)[places]
    return np.asarray(even / even.mean())


def fold_numbers(
    people: NDArray[np.str_],
    epochs: NDArray[np.intp],
    ratings: Floats,
    count: int,
    person: str | None,
) -> NDArray[np.intp]:
    """Whole people go into one fold. A personal model's own, or too few, are dealt by epoch.

    Epochs are dealt in the order of their ratings, so that every fold sees the whole scale.
    """
    names, folds = np.unique(people, return_inverse=True)
    by_epoch = (people == person) | (len(names) < count)
    _, firsts, places = np.unique(epochs[by_epoch], return_index=True, return_inverse=True)
    folds[by_epoch] = np.argsort(np.argsort(ratings[by_epoch][firsts], kind="stable"))[places]
    return np.asarray(np.unique(folds % count, return_inverse=True)[1])
