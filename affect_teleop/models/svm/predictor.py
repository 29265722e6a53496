"""A fitted SVM method: one machine, or one for each cluster of people."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from affect_teleop.models.learner import Readings
from affect_teleop.models.parts.stored import expect, finite_array
from affect_teleop.models.svm.episodes.engine import INPUTS
from affect_teleop.models.svm.episodes.features import EPISODE, EPISODE_FEATURES, LABILITY, widened
from affect_teleop.models.svm.machine import Machine, Standardiser, squared_distances
from affect_teleop.signals.recording import Floats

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
    scale: tuple[float, float]
    clusters: Clusters
    machines: tuple[Machine, ...]  # one for each cluster
    own_range_us: Floats | None  # of the person whom the model is for, where training saw them

    inputs = INPUTS
    needs_baseline = False

    @property
    def reliance(self) -> Floats:
        return np.isin(INPUTS.features, EPISODE_FEATURES) / len(EPISODE_FEATURES)

    @property
    def skill(self) -> float:
        return min(machine.skill for machine in self.machines)

    def start(self) -> "SvmPredictor":
        return self

    def read(self, rows: Floats, baseline: Floats) -> Readings:
        """The value runs from one end of the scale to the other with the probability."""
        probabilities = np.full(len(rows), np.nan)
        known = np.flatnonzero(np.isfinite(rows).all(axis=(1, 2)))
        for places in np.array_split(known, 1 + len(known) // _ROWS_AT_ONCE):
            probabilities[places] = self._probabilities(rows[places, 0])
        values = np.interp(probabilities, (0, 1), self.scale)
        return Readings.of(values, np.maximum(probabilities, 1 - probabilities), probabilities)

    def _probabilities(self, rows: Floats) -> Floats:
        if self.own_range_us is not None:
            rows = widened(rows, self.own_range_us)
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
        return cls((low, high), clusters, machines, own_range_us)
