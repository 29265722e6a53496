"""The probabilities at which a model's alarm begins and ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from affect_teleop.models.parts.stored import expect, rounded, shares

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
