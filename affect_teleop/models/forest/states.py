"""The few states that the forest tells apart, and the rating that each stands for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.training_data import TrainingData
from affect_teleop.signals.recording import Floats

_THIRDS = (1 / 3, 2 / 3)
_OFFSET_DOUBT_EPOCHS = 0.5
_GAIN_DOUBT_EPOCHS = 8.0
_MOST_GAIN = 1.5


@dataclass(frozen=True)
class States:
    """Classes are states as they are. Graded ratings are cut into thirds about each person's mean."""

    of_epochs: NDArray[np.intp]
    values: Floats  # for a typical person

    @classmethod
    def of(cls, data: TrainingData, places: NDArray[np.intp]) -> "States":
        ratings = data.ratings[places]
        graded = ratings
        if data.classes is None:
            centred = ratings - _person_means(data.persons[places], ratings - ratings.mean())
            ratings = centred if np.ptp(centred) > 1e-9 else ratings
            cuts = np.quantile(ratings, _THIRDS)
            graded = np.searchsorted(cuts, ratings, "left") + np.searchsorted(
                cuts, ratings, "right"
            )
            graded = np.where(graded % 2, np.where(graded == 1, 0, 4), graded)
        states = np.unique(graded, return_inverse=True)[1]
        of_epochs = np.zeros(len(data.epochs), dtype=np.intp)
        of_epochs[places] = states
        return cls(of_epochs, np.bincount(states, ratings) / np.bincount(states))

    def fitted_values(
        self, data: TrainingData, places: NDArray[np.intp], beliefs: Floats
    ) -> dict[str | None, Floats]:
        """State values for each person, and under None for a stranger, from held-out beliefs."""
        people, ratings = data.persons[places], data.ratings[places]
        if data.classes is not None:
            return dict.fromkeys([None, *people.tolist()], self.values)
        guesses = beliefs @ self.values
        lifts = guesses - _person_means(people, guesses, doubt=0)
        usual_gain = float(lifts @ ratings / (lifts @ lifts + 1e-12))
        doubt = _GAIN_DOUBT_EPOCHS * np.mean(lifts**2) + 1e-12
        least_gain = 1.0 if data.target.higher_is else 0.0
        fitted = {}
        for person in [None, *np.unique(people).tolist()]:
            own = (people == person) | (person is None)
            gain = (lifts[own] @ ratings[own] + doubt * usual_gain) / (
                lifts[own] @ lifts[own] + doubt
            )
            gain = np.clip(gain, least_gain, _MOST_GAIN)
            misses = ratings - gain * guesses
            offset = (misses[own].sum() + _OFFSET_DOUBT_EPOCHS * misses.mean()) / (
                own.sum() + _OFFSET_DOUBT_EPOCHS
            )
            fitted[person] = np.clip(offset + gain * self.values, *data.target.scale)
        return fitted


def _person_means(
    people: NDArray[np.str_], values: Floats, doubt: float = _OFFSET_DOUBT_EPOCHS
) -> Floats:
    groups = np.unique(people, return_inverse=True)[1]
    return np.asarray((np.bincount(groups, values) / (np.bincount(groups) + doubt))[groups])
