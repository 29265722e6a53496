"""One person's labelled recording, with its features computed once."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.api import play
from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.table import FeatureTable, joined
from affect_teleop.models.baseline import Span, resting_values
from affect_teleop.models.learner import Inputs
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats, Recording

SETTLING_S = 60.0  # the body lags behind a change of task


@dataclass(eq=False)
class Sitting:
    person: str
    day: int
    recording: Recording
    epochs: list[Epoch]  # rated or not
    baseline_s: Span
    rested_in: "Sitting | None" = None  # where the day's baseline is in another recording
    is_pooled: bool = False  # from another labels file: to learn from, never to score
    memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)  # what folds can share
    _tables: dict[Inputs, FeatureTable] = field(default_factory=dict, repr=False)
    _baselines: dict[Inputs, Floats] = field(default_factory=dict, repr=False)

    @property
    def has_rest(self) -> bool:
        """Whether the labels or the recording name its baseline."""
        is_labelled = any(epoch.condition == "baseline" for epoch in self.epochs)
        return is_labelled or self.recording.baseline_s is not None

    def offers(self, feature: str) -> bool:
        needs, signals = FEATURES[feature], self.recording.signals
        return all(
            name in signals and needs.is_fast_enough(signals[name].rate_hz or np.inf)
            for name in needs.channels
        )

    def table(self, inputs: Inputs) -> FeatureTable:
        if inputs not in self._tables:
            self._tables[inputs] = joined(list(play(self.recording, inputs.open_engine())))
        return self._tables[inputs]

    def baseline(self, inputs: Inputs) -> Floats:
        if inputs not in self._baselines:
            rest = self.rested_in or self
            table = rest.table(inputs)
            self._baselines[inputs] = resting_values(
                table.times_s, table.values, inputs, rest.baseline_s
            )
        return self._baselines[inputs]

    def runs(self, inputs: Inputs) -> tuple[slice, slice]:
        """The rows up to the baseline's end, and those that a live run would estimate."""
        end_s = -np.inf if self.rested_in else self.baseline_s[1]
        count = int(np.searchsorted(self.table(inputs).times_s, end_s, side="right"))
        return slice(0, count), slice(count, None)

    def rows_in(self, inputs: Inputs, start_s: float, end_s: float) -> NDArray[np.intp]:
        times_s = self.table(inputs).times_s
        return np.flatnonzero((times_s >= start_s) & (times_s <= end_s))

    def settled_rows(self, inputs: Inputs, epoch: Epoch) -> NDArray[np.intp]:
        """The rows that stand for an epoch: all but its first minute, or its second half."""
        settling_s = min(SETTLING_S, (epoch.end_s - epoch.start_s) / 2)
        return self.rows_in(inputs, epoch.start_s + settling_s, epoch.end_s)
