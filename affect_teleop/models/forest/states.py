"""The few states that the forest tells apart, and the rating that each stands for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.training_data import TrainingData
from affect_teleop.signals.recording import Floats

_GRADES = 3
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
            levels = personal_levels(people, ratings - ratings.mean())
            ratings = ratings - np.array([levels[person] for person in people.tolist()])
            groups = _grades(ratings)
        states = np.unique(groups, return_inverse=True)[1]
        of_epochs = np.zeros(len(data.epochs), dtype=np.intp)
        of_epochs[places] = states
        return cls(of_epochs, np.bincount(states, ratings) / np.bincount(states))


def personal_levels(people: NDArray[np.str_], excesses: Floats) -> dict[str, float]:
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
