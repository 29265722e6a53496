"""How often estimates proved right on examples that their model never saw.

The probabilities at which a model's alarm begins and ends.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from affect_teleop.models.concordance import skill
from affect_teleop.models.learner import Readings
from affect_teleop.models.stored import expect, finite_array, rounded, shares
from affect_teleop.models.training.data import TrainingData, evenly_over
from affect_teleop.signals.recording import Floats

# A model that can be this sure raises its alarm above the first limit and ends it below the other.
_SURE = 0.9
_LIMITS_WHEN_SURE = (0.8, 0.7)


@dataclass(frozen=True)
class Alarm:
    above: float
    below: float

    @classmethod
    def between(cls, usual: float, highest: float) -> "Alarm | None":
        """For a model with this usual and this highest probability; None if they do not differ.

        Self-reports seldom let a model be sure. Its limits then move towards its usual
        probability, in proportion to the log odds that it can reach, so that it can pass them.
        """
        reach = min((logit(highest) - logit(usual)) / logit(_SURE), 1.0)
        limits = expit(logit(usual) + reach * logit(np.array(_LIMITS_WHEN_SURE)))
        above, below = rounded(limits).tolist()
        return cls(above, below) if below < above < highest else None

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Alarm":
        above, below = shares([state["above"], state["below"]], 2).tolist()
        expect(0 < below < above < 1, "the limits of its alarm are out of order")
        return cls(above, below)


_KNOTS = 10
_ORDINARY_SD = 0.5
_DOUBT_EPOCHS = 1.0  # right and wrong in equal parts, so that few epochs never promise certainty


@dataclass(frozen=True)
class Curve:
    """A chance that rises with its argument, straight between knots."""

    knots: Floats
    chances: Floats

    @classmethod
    def fit(cls, at: Floats, happened: NDArray[np.bool_], weights: Floats, epochs: int) -> "Curve":
        from sklearn.isotonic import isotonic_regression

        edges = np.quantile(at, np.linspace(0, 1, _KNOTS + 1)[1:-1])
        bins = np.unique(np.searchsorted(edges, at), return_inverse=True)[1]
        sizes = np.bincount(bins, weights)
        rates = isotonic_regression(
            np.bincount(bins, weights * happened) / sizes, sample_weight=sizes
        )
        chances = (rates * epochs + _DOUBT_EPOCHS / 2) / (epochs + _DOUBT_EPOCHS)
        return cls(rounded(np.bincount(bins, weights * at) / sizes), rounded(chances))

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Curve":
        count = len(state["knots"])
        expect(count, "a calibration curve is empty")
        return cls(finite_array(state["knots"], count), shares(state["chances"], count))

    def to_json(self) -> dict[str, Any]:
        return {"knots": self.knots.tolist(), "chances": self.chances.tolist()}

    def __call__(self, at: Floats) -> Floats:
        return np.asarray(np.interp(at, self.knots, self.chances))


@dataclass(frozen=True)
class Calibration:
    """Confidence is the chance that a rating would fall on the estimate's side of every cut."""

    cuts: Floats  # between the classes, or else between low, medium and high
    confidence: Curve  # over the distance to the nearest cut
    probability: Curve  # of the upper class, over the estimate
    skill: float
    alarm: Alarm | None  # on the probability; None where that never changes

    @classmethod
    def fit(
        cls,
        data: TrainingData,
        epoch_rows: NDArray[np.intp],
        values: Floats,
        weights: Floats,
        shifts: Floats | float = 0.0,
        *,
        upper_share: float = 0.5,
        rigour: float = 1.0,
    ) -> "Calibration":
        """`shifts` take the values from the model's person to each example's own."""
        classes, ratings = data.classes, data.ratings[epoch_rows]
        cuts = data.target.level_cuts() if classes is None else (classes[1:] + classes[:-1]) / 2
        is_right = np.searchsorted(cuts, values + shifts) == np.searchsorted(cuts, ratings)
        places, groups = np.unique(epoch_rows, return_inverse=True)
        sides = _sides(data, places)[groups]
        is_upper, is_clear = sides[sides != 0] > 0, sides != 0
        means = np.bincount(groups, values) / np.bincount(groups)
        shown = skill(means.round(6), data.ratings[places], data.persons[places], rigour=rigour)
        priors = np.where(is_upper, upper_share, 1 - upper_share)
        evened = priors * evenly_over(is_upper, weights[is_clear])
        upper = Curve.fit(values[is_clear], is_upper, evened, len(places))
        usual = float(np.average(upper(values[is_clear]), weights=evened))
        return cls(
            cuts,
            Curve.fit(_margins(values + shifts, cuts), is_right, weights, len(places)),
            upper,
            shown,
            Alarm.between(usual, float(upper.chances[-1])),
        )

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Calibration":
        expect(state["cuts"], "the calibration has no cuts")
        return cls(
            finite_array(state["cuts"], -1),
            Curve.from_json(state["confidence"]),
            Curve.from_json(state["probability"]),
            float(shares(state["skill"])),
            None if state["alarm"] is None else Alarm.from_json(state["alarm"]),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "cuts": self.cuts.tolist(),
            "confidence": self.confidence.to_json(),
            "probability": self.probability.to_json(),
            "skill": self.skill,
            "alarm": asdict(self.alarm) if self.alarm else None,
        }

    def readings(self, values: Floats, drivers: list[tuple[str, ...]]) -> Readings:
        confidences = self.confidence(_margins(values, self.cuts))
        return Readings(values, confidences, self.probability(values), [""] * len(values), drivers)


def _margins(values: Floats, cuts: Floats) -> Floats:
    return np.asarray(np.abs(values[:, None] - cuts).min(axis=1))


def _sides(data: TrainingData, places: NDArray[np.intp]) -> Floats:
    """Of these epochs: 1 in the upper class, -1 in the lower, and 0 for an ordinary rating.

    A graded rating near its person's mean is neither: which side it fell on is mostly luck.
    """
    ratings = data.ratings[places]
    if data.classes is not None:
        return np.where(ratings > np.mean(data.target.scale), 1.0, -1.0)
    people = np.unique(data.persons[places], return_inverse=True)[1]
    excesses = ratings - (np.bincount(people, ratings) / np.bincount(people))[people]
    if np.allclose(excesses, 0):
        excesses = ratings - ratings.mean()
    sides = np.sign(excesses) * (np.abs(excesses) >= _ORDINARY_SD * excesses.std())
    return np.asarray(sides if np.ptp(sides) == 2 else np.sign(excesses))
