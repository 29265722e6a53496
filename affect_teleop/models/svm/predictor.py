"""A fitted SVM method: one machine, or one for each cluster of people.

A fitted RBF support vector machine as plain numbers, which run without scikit-learn.
"""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from affect_teleop.models.confidence import Calibration
from affect_teleop.models.learner import Readings
from affect_teleop.models.stored import expect, finite_array
from affect_teleop.models.svm.episodes import EPISODE, EPISODE_FEATURES, INPUTS, LABILITY, widened
from affect_teleop.models.training_range import TrainingRange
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


_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Clusters:
    """Of people, by their peaks per second and their peaks' mean height."""

    standardise: Standardiser
    centres: Floats  # unstandardised

    def nearest(self, lability: Floats) -> Any:
        distances = squared_distances(self.standardise(lability), self.standardise(self.centres))
        return distances.argmin(axis=1)


@dataclass(frozen=True)
class SvmPredictor:
    scale: tuple[float, float]  # from the lowest rating that it learned from to the highest
    clusters: Clusters
    machines: tuple[Machine, ...]  # one for each cluster
    own_range_us: Floats | None  # of the person whom the model is for, where training saw them
    familiar: TrainingRange
    calibration: Calibration

    inputs = INPUTS
    needs_baseline = False

    @property
    def reliance(self) -> Floats:
        return np.isin(INPUTS.features, EPISODE_FEATURES) / len(EPISODE_FEATURES)

    @property
    def boundary(self) -> float:
        """The value at which the machine's answer changes from one class to the other."""
        return sum(self.scale) / 2

    def start(self) -> "SvmPredictor":
        return self

    def read(self, rows: Floats, baseline: Floats) -> Readings:
        plain = rows[:, 0]
        episodes = self._scaled(plain)[:, EPISODE, None]
        doubts = self.familiar.doubts(episodes, plain, INPUTS.features, self.reliance[EPISODE])
        return self.calibration.readings(self.values(plain), [()] * len(rows)).withheld(doubts)

    def values(self, rows: Floats) -> Floats:
        """From one end of its scale to the other with the machine's probability."""
        rows, probabilities = self._scaled(rows), np.full(len(rows), np.nan)
        known = np.flatnonzero(np.isfinite(rows).all(axis=1))
        for places in np.array_split(known, 1 + len(known) // _ROWS_AT_ONCE):
            probabilities[places] = self._probabilities(rows[places])
        return np.asarray(np.interp(probabilities, (0, 1), self.scale))

    def _scaled(self, rows: Floats) -> Floats:
        return rows if self.own_range_us is None else widened(rows, self.own_range_us)

    def _probabilities(self, rows: Floats) -> Floats:
        nearest = self.clusters.nearest(rows[:, LABILITY])
        probabilities = np.empty(len(rows))
        for cluster, machine in enumerate(self.machines):
            is_near = nearest == cluster
            probabilities[is_near] = machine.probabilities(rows[is_near, EPISODE])
        return probabilities

    def rules(self) -> str:
        return "\n".join(
            f"people with about {60 * per_s:.1f} responses a minute, of {height_us:.2f} µS: "
            f"RBF machine, C = {machine.cost:g}, gamma = 2^{np.log2(machine.gamma):.0f}, "
            f"{len(machine.weights)} support vectors"
            for (per_s, height_us), machine in zip(
                self.clusters.centres, self.machines, strict=True
            )
        )

    def to_json(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(asdict(self), default=np.ndarray.tolist)))

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "SvmPredictor":
        machines = tuple(
            Machine.from_json(each, len(EPISODE_FEATURES)) for each in state["machines"]
        )
        expect(machines, "it has no machine")
        clusters = Clusters(
            Standardiser.from_json(state["clusters"]["standardise"], 2),
            finite_array(state["clusters"]["centres"], len(machines), 2),
        )
        low, high = finite_array(state["scale"], 2).tolist()
        own_range_us = state["own_range_us"] and finite_array(state["own_range_us"], 2)
        familiar = TrainingRange.from_json(state["familiar"], len(EPISODE_FEATURES), 1)
        calibration = Calibration.from_json(state["calibration"])
        return cls((low, high), clusters, machines, own_range_us, familiar, calibration)
