"""What a model's estimates proved to be worth on examples that it had not learned from.

`training.held_out` fits these classes. A model file stores them, and each estimate gets its
confidence and its probability from them.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from affect_teleop.models.stored import expect, finite_array, shares
from affect_teleop.signals.recording import Floats


@dataclass(frozen=True)
class Alarm:
    """A stress alarm begins at a probability `above` one limit, and ends `below` the other."""

    above: float
    below: float

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Alarm":
        above, below = shares([state["above"], state["below"]], 2).tolist()
        expect(0 < below < above < 1, "the limits of its alarm are out of order")
        return cls(above, below)


@dataclass(frozen=True)
class CalibrationCurve:
    """A probability that rises with its argument, and runs straight between its knots."""

    knots: Floats
    chances: Floats

    def __call__(self, arguments: Floats) -> Floats:
        return np.asarray(np.interp(arguments, self.knots, self.chances))

    def to_json(self) -> dict[str, Any]:
        return {"knots": self.knots.tolist(), "chances": self.chances.tolist()}

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "CalibrationCurve":
        count = len(state["knots"])
        expect(count, "a calibration curve is empty")
        return cls(finite_array(state["knots"], count), shares(state["chances"], count))


@dataclass(frozen=True)
class Calibration:
    """How far a predictor's estimates can be trusted.

    Attributes
    ----------
    cuts
        The values between the classes of ratings, on the target's scale.
    confidence
        The probability that the rating is in the estimate's class, by the estimate's distance from
        the nearest cut.
    probability
        The probability of the upper class, by the estimate.
    concordance
        The share of held-out pairs of epochs that were put in the right order.
    alarm
        The limits on the probability, or None if the probability never changes.
    """

    cuts: Floats
    confidence: CalibrationCurve
    probability: CalibrationCurve
    concordance: float
    alarm: Alarm | None

    def confidence_of(self, values: Floats) -> Floats:
        """The confidence in each of these estimates."""
        return self.confidence(distances_to_cuts(values, self.cuts))

    def to_json(self) -> dict[str, Any]:
        return {
            "cuts": self.cuts.tolist(),
            "confidence": self.confidence.to_json(),
            "probability": self.probability.to_json(),
            "skill": self.concordance,
            "alarm": asdict(self.alarm) if self.alarm else None,
        }

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Calibration":
        expect(state["cuts"], "the calibration has no cuts")
        return cls(
            finite_array(state["cuts"], -1),
            CalibrationCurve.from_json(state["confidence"]),
            CalibrationCurve.from_json(state["probability"]),
            float(shares(state["skill"])),
            None if state["alarm"] is None else Alarm.from_json(state["alarm"]),
        )


def distances_to_cuts(values: Floats, cuts: Floats) -> Floats:
    """How far each value lies from the nearest cut."""
    return np.asarray(np.abs(values[:, None] - cuts).min(axis=1))
