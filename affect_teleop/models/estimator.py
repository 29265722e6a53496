"""Samples in, an estimate a second out. `predict` and the engagement node both run this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.features.api import play
from affect_teleop.features.table import FeatureTable
from affect_teleop.levels import DEFAULT_LIMITS, LevelLimits, level_of
from affect_teleop.models.model import Model
from affect_teleop.models.scoring import Scorer
from affect_teleop.signals.recording import Recording, Span


@dataclass(frozen=True)
class Estimate:
    """The numbers are NaN when the level is unknown, and the reason then says why."""

    time_s: float
    value: float  # on the target's scale
    index: float  # from 1 to 9
    confidence: float
    level: str
    reason: str
    drivers: tuple[str, ...]  # the features that count most for this estimate
    probability: float  # of the upper class


class Estimator:
    def __init__(
        self, model: Model, baseline_s: Span | None, limits: LevelLimits = DEFAULT_LIMITS
    ) -> None:
        self._limits = limits
        self._model = model
        self._engine = model.predictor.inputs.open_engine()
        self._scorer = Scorer(model.predictor, baseline_s, model.cadence_s)

    def push(self, channel: str, times_s: ArrayLike, values: ArrayLike) -> None:
        self._engine.push(channel, times_s, values)

    def advance(self, until_s: float) -> list[Estimate]:
        """An estimate for each new whole second. All earlier samples must have been pushed."""
        return self._estimates(self._engine.advance(until_s))

    def play(self, recording: Recording) -> Iterator[Estimate]:
        """Push and advance through a whole recording."""
        for table in play(recording, self._engine):
            yield from self._estimates(table)

    def quality(self) -> dict[str, str]:
        return self._engine.quality()

    def set_baseline(self, span_s: Span) -> None:
        self._scorer.set_baseline(span_s)

    @property
    def baseline_fault(self) -> str:
        return self._scorer.baseline_fault

    def baseline_state(self) -> dict[str, Any] | None:
        """The resting values as JSON data; None until a usable baseline was taken."""
        baseline = self._scorer.baseline
        if baseline is None or self.baseline_fault:
            return None
        values = [None if np.isnan(value) else value for value in baseline.ravel().tolist()]
        return dict(zip(self._baseline_keys(), values, strict=True))

    def restore_baseline(self, state: dict[str, Any]) -> None:
        """Values are found by name, so another model's state serves as far as it overlaps."""
        if self._model.predictor.needs_baseline:
            values = np.array([state.get(key) for key in self._baseline_keys()], dtype=np.float64)
            self._scorer.restore(values.reshape(len(self._model.windows_s), -1))

    def _baseline_keys(self) -> list[str]:
        model = self._model
        return [f"{name} {window_s:g} s" for window_s in model.windows_s for name in model.features]

    def _estimates(self, table: FeatureTable) -> list[Estimate]:
        if not len(table.times_s):
            return []
        readings = self._scorer.read(table)
        indices = self._model.aim.to_index(readings.values).tolist()
        columns = zip(
            table.times_s.tolist(),
            readings.values.tolist(),
            indices,
            readings.confidences.tolist(),
            [level_of(index, self._limits) for index in indices],
            readings.reasons,
            readings.drivers,
            readings.probabilities.tolist(),
            strict=True,
        )
        return [Estimate(*fields) for fields in columns]
