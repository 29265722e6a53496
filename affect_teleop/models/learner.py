"""What every method gives: its inputs, and readings from rows of them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.signals.recording import Floats

if TYPE_CHECKING:
    from affect_teleop.models.confidence import Calibration

_LEAST_RELIANCE = 0.1


def is_starved(is_present: Any, reliance: Floats) -> Any:
    """Whether too little of what a model relies on is there, along the last axis."""
    return (is_present * reliance).sum(axis=-1) < _LEAST_RELIANCE


@dataclass(frozen=True)
class Inputs:
    """Rows of windows × features, one a second. A subclass may bring an engine of its own."""

    features: tuple[str, ...]
    windows_s: tuple[float, ...]

    @property
    def channels(self) -> tuple[str, ...]:
        used = (channel for name in self.features for channel in self.channels_of(name))
        return tuple(dict.fromkeys(used))

    def channels_of(self, feature: str) -> tuple[str, ...]:
        return tuple(FEATURES[feature].channels)

    def typical(self, rows: Floats) -> Floats:
        """Of resting rows, the one that later rows are set against. NaN is skipped."""
        return np.asarray(np.nanmedian(rows, axis=0))

    def open_engine(self) -> FeatureEngine:
        return FeatureEngine(self.windows_s, 1.0, self.features)


class MeanInputs(Inputs):
    """Set against the plain mean of the resting rows."""

    def typical(self, rows: Floats) -> Floats:
        return np.asarray(np.nanmean(rows, axis=0))


@dataclass(frozen=True)
class Readings:
    """One entry a second. An unknown is NaN in the three arrays, and has a reason."""

    values: Floats  # on the target's scale
    confidences: Floats
    probabilities: Floats  # of the upper class
    reasons: list[str]
    drivers: list[tuple[str, ...]]

    @classmethod
    def unknown(cls, count: int, reason: str) -> "Readings":
        nothing = np.full(count, np.nan)
        return cls(nothing, nothing, nothing, [reason] * count, [()] * count)

    @classmethod
    def joined(cls, *parts: "Readings") -> "Readings":
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.confidences for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
            [reason for part in parts for reason in part.reasons],
            [names for part in parts for names in part.drivers],
        )

    def at(self, rows: list[int]) -> "Readings":
        return Readings(
            self.values[rows],
            self.confidences[rows],
            self.probabilities[rows],
            [self.reasons[row] for row in rows],
            [self.drivers[row] for row in rows],
        )

    def withheld(self, reasons: dict[int, str]) -> "Readings":
        """A copy in which these rows are unknown."""
        if not reasons:
            return self
        copy = self.at(list(range(len(self.values))))
        for row, reason in reasons.items():
            copy.values[row] = copy.confidences[row] = copy.probabilities[row] = np.nan
            copy.reasons[row], copy.drivers[row] = reason, ()
        return copy


class Tracker(Protocol):
    def read(self, rows: Floats, baseline: Floats) -> Readings:
        """The next seconds: the same numbers, to the last bit, however they are grouped."""


class Predictor(Protocol):
    @property
    def inputs(self) -> Inputs: ...

    @property
    def needs_baseline(self) -> bool: ...

    @property
    def reliance(self) -> Floats:
        """Each feature's share in the estimates; they sum to 1."""

    @property
    def calibration(self) -> "Calibration": ...

    def start(self) -> Tracker:
        """Fresh state for one run."""

    def to_json(self) -> dict[str, Any]: ...

    def rules(self) -> str: ...
