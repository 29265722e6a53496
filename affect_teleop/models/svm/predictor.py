"""A fitted SVM method as plain numbers, which are stored as JSON and run without scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit

from affect_teleop.models.confidence import Calibration
from affect_teleop.models.predictor import Predictions, Predictor
from affect_teleop.models.stored import expect, finite_array
from affect_teleop.models.svm.episodes import (
    EPISODE_COLUMNS,
    EPISODE_FEATURES,
    INPUTS,
    LABILITY_COLUMNS,
    widened,
)
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.models.withholding import Unknown, is_skin_noise
from affect_teleop.signals.recording import Floats

_ROWS_AT_ONCE = 2000  # bounds the memory that the kernel of a long recording takes


def squared_distances(rows: Floats, others: Floats) -> Floats:
    """The squared Euclidean distance from each of the rows to each of the others."""
    return np.asarray(cdist(rows, others, "sqeuclidean"))


@dataclass(frozen=True)
class Standardiser:
    """Gives each column a mean of 0 and a standard deviation of 1."""

    means: Floats
    spreads: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "Standardiser":
        """A column that is constant in these rows is only shifted."""
        is_constant = np.ptp(rows, axis=0) < 1e-12
        return cls(rows.mean(axis=0), np.where(is_constant, 1.0, rows.std(axis=0)))

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.means) / self.spreads

    def to_json(self) -> dict[str, Any]:
        return {"means": self.means.tolist(), "spreads": self.spreads.tolist()}

    @classmethod
    def from_json(cls, state: dict[str, Any], column_count: int) -> "Standardiser":
        spreads = finite_array(state["spreads"], column_count)
        expect((spreads > 0).all(), "a spread is not positive")
        return cls(finite_array(state["means"], column_count), spreads)


@dataclass(frozen=True)
class Machine:
    """A support vector machine with a radial basis function (RBF) kernel.

    The paper's machine gives a class. Ours gives a probability, which is a sigmoid of the margin
    and is one half on the machine's own boundary.
    """

    standardise: Standardiser
    support_vectors: Floats  # standardised
    weights: Floats  # the dual coefficient of each support vector
    intercept: float
    gamma: float
    cost: float  # the C with which it was fitted
    sharpness: float  # the slope of the sigmoid

    def probabilities(self, rows: Floats) -> Floats:
        """The probability of the upper class, for each row of features."""
        distances = squared_distances(self.standardise(rows), self.support_vectors)
        # A matrix product would round differently for one row than for many, and a live run must
        # give the very numbers that were evaluated.
        margins = (np.exp(-self.gamma * distances) * self.weights).sum(axis=1) + self.intercept
        return np.asarray(expit(self.sharpness * margins))

    def to_json(self) -> dict[str, Any]:
        return {
            "standardise": self.standardise.to_json(),
            "support_vectors": self.support_vectors.tolist(),
            "weights": self.weights.tolist(),
            "intercept": self.intercept,
            "gamma": self.gamma,
            "cost": self.cost,
            "sharpness": self.sharpness,
        }

    @classmethod
    def from_json(cls, state: dict[str, Any], feature_count: int) -> "Machine":
        vector_count = len(state["weights"])
        expect(vector_count, "a machine has no support vector")

        def positive(name: str) -> float:
            value = float(finite_array(state[name]))
            expect(value > 0, f"a machine's {name} is not positive")
            return value

        return cls(
            Standardiser.from_json(state["standardise"], feature_count),
            finite_array(state["support_vectors"], vector_count, feature_count),
            finite_array(state["weights"], vector_count),
            float(finite_array(state["intercept"])),
            positive("gamma"),
            positive("cost"),
            positive("sharpness"),
        )


@dataclass(frozen=True)
class LabilityClusters:
    """Groups of people whose skin responds alike. Without sample selection there is only one."""

    standardise: Standardiser
    centres: Floats  # for each cluster, the responses per second and their mean height in µS

    def nearest(self, lability: Floats) -> NDArray[np.intp]:
        """The number of the nearest cluster, for each row of lability."""
        distances = squared_distances(self.standardise(lability), self.standardise(self.centres))
        return np.asarray(distances.argmin(axis=1))

    def to_json(self) -> dict[str, Any]:
        return {"standardise": self.standardise.to_json(), "centres": self.centres.tolist()}

    @classmethod
    def from_json(cls, state: dict[str, Any], count: int) -> "LabilityClusters":
        standardise = Standardiser.from_json(state["standardise"], column_count=2)
        return cls(standardise, finite_array(state["centres"], count, 2))


@dataclass(frozen=True)
class SvmPredictor(Predictor):
    """A machine for each cluster of people. Each second uses that of the nearest cluster.

    Lability is measured on the signal so far, so the machine can change during a run.
    """

    rating_range: tuple[float, float]  # the lowest and the highest rating that it learned from
    clusters: LabilityClusters
    machines: tuple[Machine, ...]
    own_range_us: Floats | None  # of skin conductance, if it learned from one person alone
    training_range: TrainingRange
    calibration: Calibration

    inputs = INPUTS
    needs_baseline = False
    importance = np.isin(INPUTS.features, EPISODE_FEATURES) / len(EPISODE_FEATURES)

    @property
    def class_boundary(self) -> float:
        return sum(self.rating_range) / 2

    def start(self) -> "SvmPredictor":
        return self

    def predict(self, rows: Floats, baseline: Floats) -> Predictions:
        episodes = rows[:, 0]  # there is only one window
        watched = self._in_own_range(episodes)[:, EPISODE_COLUMNS, None]
        out_of_range = self.training_range.out_of_range(
            watched, EPISODE_FEATURES, self.importance[EPISODE_COLUMNS]
        )
        return (
            Predictions.calibrated(self.values(episodes), self.calibration)
            .withheld(Unknown.OUT_OF_RANGE, out_of_range)
            .withheld(Unknown.SKIN_NOISE, is_skin_noise(episodes, INPUTS.features))
        )

    def values(self, episodes: Floats) -> Floats:
        """Each episode's probability of the upper class, stretched over the range of ratings.

        This tells a class, and is no estimate of the rating. An episode with a NaN gives NaN.
        """
        episodes = self._in_own_range(episodes)
        probabilities = np.full(len(episodes), np.nan)
        known = np.flatnonzero(np.isfinite(episodes).all(axis=1))
        for indices in np.array_split(known, 1 + len(known) // _ROWS_AT_ONCE):
            probabilities[indices] = self._probabilities(episodes[indices])
        return np.asarray(np.interp(probabilities, (0, 1), self.rating_range))

    def _in_own_range(self, episodes: Floats) -> Floats:
        return episodes if self.own_range_us is None else widened(episodes, self.own_range_us)

    def _probabilities(self, episodes: Floats) -> Floats:
        nearest = self.clusters.nearest(episodes[:, LABILITY_COLUMNS])
        probabilities = np.empty(len(episodes))
        for cluster, machine in enumerate(self.machines):
            is_near = nearest == cluster
            probabilities[is_near] = machine.probabilities(episodes[is_near, EPISODE_COLUMNS])
        return probabilities

    def rules(self) -> str:
        lines = []
        for (per_s, height_us), machine in zip(self.clusters.centres, self.machines, strict=True):
            lines.append(
                f"people with about {60 * per_s:.1f} responses a minute, of {height_us:.2f} µS: "
                f"RBF machine, C = {machine.cost:g}, gamma = 2^{np.log2(machine.gamma):.0f}, "
                f"{len(machine.weights)} support vectors"
            )
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return {
            "scale": list(self.rating_range),
            "clusters": self.clusters.to_json(),
            "machines": [machine.to_json() for machine in self.machines],
            "own_range_us": None if self.own_range_us is None else self.own_range_us.tolist(),
            "familiar": self.training_range.to_json(),
            "calibration": self.calibration.to_json(),
        }


def load(state: dict[str, Any]) -> SvmPredictor:
    """Rebuild a predictor from its `to_json`, and check every part."""
    feature_count = len(EPISODE_FEATURES)
    machines = tuple(Machine.from_json(each, feature_count) for each in state["machines"])
    expect(machines, "it has no machine")
    low, high = finite_array(state["scale"], 2).tolist()
    own_range_us = state["own_range_us"]
    return SvmPredictor(
        (low, high),
        LabilityClusters.from_json(state["clusters"], len(machines)),
        machines,
        None if own_range_us is None else finite_array(own_range_us, 2),
        TrainingRange.from_json(state["familiar"], feature_count, 1),
        Calibration.from_json(state["calibration"]),
    )
