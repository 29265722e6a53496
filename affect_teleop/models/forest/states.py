"""The few states that the forest tells apart, and the rating that each stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.training.data import TrainingData
from affect_teleop.signals.recording import Floats

_GRADES = 4
_GAINS = np.arange(4, 17) / 10
_DOUBT_EPOCHS = 0.5  # keeps a single rating from setting a person's level alone


@dataclass(frozen=True)
class States:
    of_epochs: NDArray[np.intp]
    values: Floats  # on the target's scale, for a typical person

    @classmethod
    def of(cls, data: TrainingData, places: NDArray[np.intp]) -> "States":
        """Classes are states as they are. Graded ratings are grouped about each person's level."""
        ratings = groups = data.ratings[places]
        if data.classes is None:
            people = data.persons[places]
            levels = _personal_levels(people, ratings - ratings.mean())
            ratings = ratings - np.array([levels[person] for person in people.tolist()])
            groups = _grades(ratings)
        states = np.unique(groups, return_inverse=True)[1]
        of_epochs = np.zeros(len(data.epochs), dtype=np.intp)
        of_epochs[places] = states
        return cls(of_epochs, np.bincount(states, ratings) / np.bincount(states))


@dataclass(frozen=True)
class Usage:
    """How people use a graded scale: how widely, and how high each of them."""

    scale: tuple[float, float]
    gain: float = 1.0
    usual_level: float = 0.0
    levels: dict[str, float] = field(default_factory=dict)  # above the usual one

    @classmethod
    def fit(cls, data: TrainingData, epoch_rows: NDArray[np.intp], guesses: Floats) -> "Usage":
        """A model that may drive is never narrowed: hugging the mean, it would never say low."""
        if data.classes is not None:
            return cls(data.target.scale)
        places, groups = np.unique(epoch_rows, return_inverse=True)
        guessed = np.bincount(groups, guesses) / np.bincount(groups)
        people, ratings = data.persons[places], data.ratings[places]

        def with_gain(gain: float) -> "Usage":
            misses = ratings - gain * guessed
            levels = _personal_levels(people, misses - misses.mean())
            return cls(data.target.scale, gain, float(misses.mean()), levels)

        gains = _GAINS[_GAINS >= 1] if data.target.higher_is else _GAINS
        usages = map(with_gain, gains.tolist())
        return min(usages, key=lambda each: np.abs(each.rated(guessed, people) - ratings).sum())

    def rated(self, guesses: Floats, people: Iterable[Any]) -> Floats:
        """`people` has a name for each guess or one for all; a stranger rates as is usual."""
        levels = np.array([self.levels.get(person, 0.0) for person in people])
        return np.asarray(np.clip(self.gain * guesses + self.usual_level + levels, *self.scale))


def _personal_levels(people: NDArray[np.str_], excesses: Floats) -> dict[str, float]:
    """By how much each person rates higher than expected."""
    names, groups = np.unique(people, return_inverse=True)
    levels = np.bincount(groups, excesses) / (np.bincount(groups) + _DOUBT_EPOCHS)
    return dict(zip(names.tolist(), levels.tolist(), strict=True))


def _grades(ratings: Floats) -> Floats:
    """The centre of each rating's cluster. Clusters reach the scale's ends, as thirds would not."""
    from sklearn.cluster import KMeans

    count = min(_GRADES, len(np.unique(ratings.round(6))))
    clusters = KMeans(count, n_init=4, random_state=0).fit(ratings[:, None])
    return np.asarray(clusters.cluster_centers_[clusters.labels_, 0])
