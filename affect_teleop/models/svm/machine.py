"""A fitted RBF support vector machine as plain numbers, which run without scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from affect_teleop.models.parts.stored import expect, finite_array
from affect_teleop.signals.recording import Floats


@dataclass(frozen=True)
class Standardiser:
    means: Floats
    spreads: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "Standardiser":
        is_constant = np.ptp(rows, axis=0) < 1e-12
        return cls(rows.mean(axis=0), np.where(is_constant, 1.0, rows.std(axis=0)))

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.means) / self.spreads

    @classmethod
    def from_json(cls, state: dict[str, Any], count: int) -> "Standardiser":
        spreads = finite_array(state["spreads"], count)
        expect((spreads > 0).all(), "a spread is not positive")
        return cls(finite_array(state["means"], count), spreads)


def squared_distances(rows: Floats, others: Floats) -> Floats:
    return np.asarray(cdist(rows, others, "sqeuclidean"))


@dataclass(frozen=True)
class Machine:
    standardise: Standardiser
    support_vectors: Floats  # standardised
    weights: Floats
    intercept: float
    gamma: float
    cost: float  # C
    sharpness: float  # of the sigmoid from margin to probability

    def probabilities(self, rows: Floats) -> Floats:
        """Of the upper class. One half lies on the machine's own boundary."""
        distances = squared_distances(self.standardise(rows), self.support_vectors)
        # A matrix product would round differently for one row and for many.
        margins = (np.exp(-self.gamma * distances) * self.weights).sum(axis=1) + self.intercept
        return self.of_margins(margins)

    def of_margins(self, margins: Floats) -> Floats:
        return np.asarray(expit(self.sharpness * margins))

    @classmethod
    def from_json(cls, state: dict[str, Any], feature_count: int) -> "Machine":
        count = len(state["weights"])
        positives = finite_array([state[name] for name in ("gamma", "cost", "sharpness")], 3)
        expect(count and (positives > 0).all(), "a machine is empty, or a setting is not positive")
        gamma, cost, sharpness = positives
        return cls(
            Standardiser.from_json(state["standardise"], feature_count),
            finite_array(state["support_vectors"], count, feature_count),
            finite_array(state["weights"], count),
            float(finite_array(state["intercept"])),
            float(gamma),
            float(cost),
            float(sharpness),
        )
