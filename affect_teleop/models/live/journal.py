"""An estimator that carries on after a restart.

A model may remember many minutes, and would read the operator wrongly without them. So each row of
features is written down as it comes, and a restarted node goes through the rows again.
"""

import math
import os
from pathlib import Path

import numpy as np

from affect_teleop.features.table import FeatureTable
from affect_teleop.models.estimator import Estimate, Estimator
from affect_teleop.models.model import Model
from affect_teleop.signals.recording import Floats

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
