"""The engagement model and the optional stress model, run side by side on batches of samples.

An estimator that carries on after a restart.

A model may remember many minutes, and would read the operator wrongly without them. So each row of
features is written down as it comes, and a restarted node goes through the rows again.
"""

import math
import os
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.features.table import FeatureTable
from affect_teleop.models.estimator import Estimate, Estimator
from affect_teleop.models.live.baselines import Baseline
from affect_teleop.models.live.settings import ENGAGEMENT
from affect_teleop.models.model import Model
from affect_teleop.signals.recording import Floats, Span
from affect_teleop.sources.source import Samples

_RECALLED_S = 4 * 3600


class JournalledEstimator(Estimator):
    def __init__(self, model: Model, journal: Path | None) -> None:
        super().__init__(model, None)
        self._journal = journal
        self._shape = len(model.windows_s), len(model.features)
        self._last_s = math.inf

    def recall(self, after_s: float) -> None:
        """Take in the rows that an earlier node wrote after this time."""
        if self._journal and self._journal.exists():
            width = 1 + math.prod(self._shape)
            count = self._journal.stat().st_size // (8 * width)
            os.truncate(self._journal, 8 * width * count)  # a kill may have cut the last one short
            skipped = 8 * width * max(count - _RECALLED_S, 0)
            rows = np.fromfile(self._journal, offset=skipped).reshape(-1, width)
            rows = rows[rows[:, 0] > after_s]
            self._read_silently(rows[:, 0], rows[:, 1:])

    def forget_samples(self) -> None:
        """No window may span this moment."""
        self._engine = self._model.predictor.inputs.open_engine()

    def advance(self, until_s: float) -> list[Estimate]:
        table = self._engine.advance(until_s)
        if len(table.times_s):
            # What was missed counts as a gap in the signal, as it would in a recording.
            first_s = table.times_s[0]
            missed_s = np.arange(
                min(max(self._last_s + 1, first_s - _RECALLED_S), first_s), first_s
            )
            missing = np.full((len(missed_s), *self._shape), np.nan)
            self._read_silently(missed_s, missing)
            self._write(np.append(missed_s, table.times_s), np.concatenate([missing, table.values]))
            self._last_s = table.times_s[-1]
        return self._estimates(table)

    def _read_silently(self, times_s: Floats, rows: Floats) -> None:
        if len(times_s):
            model, values = self._model, rows.reshape(-1, *self._shape)
            reasons = np.zeros(values.shape, np.uint16)
            self._scorer.read(
                FeatureTable(times_s, model.features, model.windows_s, values, reasons)
            )
            self._last_s = times_s[-1]

    def _write(self, times_s: Floats, values: Floats) -> None:
        if self._journal is None:
            return
        try:
            self._journal.touch(mode=0o600)
            with self._journal.open("ab") as file:
                file.write(np.column_stack([times_s, values.reshape(len(times_s), -1)]).tobytes())
        except OSError:  # a full disk must not stop the estimates, and no row may follow half a one
            self._journal = None


_SPEECH = "speech"  # the feature engine takes it as a channel


class Estimators:
    def __init__(self, models: Mapping[str, Model], state_dir: str) -> None:
        self.models = models  # by role
        self.span_s: Span | None = None
        self.until_s = self.unbroken_from_s = 0.0
        self._latest_s: dict[str, float] = {}
        self._estimators = {
            role: JournalledEstimator(model, Path(state_dir, f"{role}.rows") if state_dir else None)
            for role, model in models.items()
        }

    def break_at(self, time_s: float) -> None:
        """Features start afresh from here."""
        self.unbroken_from_s, self._latest_s = time_s, {}
        for estimator in self._estimators.values():
            estimator.forget_samples()

    def restore(self, baseline: Baseline) -> None:
        """Go on from these resting values, and from what this launch has seen since."""
        for role, estimator in self._estimators.items():
            estimator.restore_baseline(baseline.states.get(role, {}))
            estimator.recall(baseline.span_s[1] if baseline.span_s else -math.inf)

    def set_baseline(self, span_s: Span) -> None:
        self.span_s = span_s
        for estimator in self._estimators.values():
            estimator.set_baseline(span_s)

    @property
    def channels(self) -> list[str]:
        """Those that have brought samples."""
        return list(self._latest_s)

    @property
    def baseline_fault(self) -> str:
        """Poor signal for the stress model alone leaves only stress unknown."""
        return self._estimators[ENGAGEMENT].baseline_fault

    def baseline_states(self) -> dict[str, dict[str, Any]]:
        return {role: each.baseline_state() or {} for role, each in self._estimators.items()}

    def take(self, samples: Samples, until_s: float) -> dict[str, list[Estimate]]:
        for channel, (times_s, values) in samples.items():
            # A restarted source may send some of them again.
            first = times_s.searchsorted(self._latest_s.get(channel, -math.inf), side="right")
            first = max(first, times_s.searchsorted(self.unbroken_from_s))
            if first < len(times_s):
                self._latest_s[channel] = times_s[-1]
                for estimator in self._estimators.values():
                    estimator.push(channel, times_s[first:], values[first:])
        is_due = self._latest_s and math.floor(until_s) > math.floor(self.until_s)
        self.until_s = max(self.until_s, until_s)
        return {role: e.advance(until_s) if is_due else [] for role, e in self._estimators.items()}

    def mask_speech(self, start_s: float, duration_s: float) -> None:
        """A heart-sound microphone hears the robot too."""
        for estimator in self._estimators.values() if self._latest_s else ():
            estimator.push(_SPEECH, [start_s], [duration_s])

    def quality(self) -> dict[str, str]:
        faults = ChainMap(*(estimator.quality() for estimator in self._estimators.values()))
        return {channel: fault for channel, fault in faults.items() if channel != _SPEECH}

    def can_do_without(self, role: str, channels: Mapping[str, str]) -> bool:
        try:
            if channels:
                self.models[role].check_channels(self._latest_s.keys() - channels.keys(), "")
        except UserError:
            return False
        return True
