"""From rows of features to readings: the one path of live runs, `predict` and `evaluate`."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.table import FeatureTable
from affect_teleop.models.baseline import resting_values
from affect_teleop.models.learner import Predictor, Readings, Tracker, is_starved
from affect_teleop.models.training.data import LabelledRecording
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats, Span

_LONGEST_BASELINE_S = 7200
_LONGEST_STILL_S = 30
_STUCK = "every signal that the model reads is stuck on one value"


class Scorer:
    """Takes the baseline, runs the predictor, and withholds what has too little signal."""

    def __init__(self, predictor: Predictor, baseline_s: Span | None, cadence_s: int = 1) -> None:
        self._predictor, self._cadence_s = predictor, cadence_s
        self._span_s = baseline_s
        self._waiting: deque[tuple[float, Floats]] = deque(maxlen=_LONGEST_BASELINE_S)
        self._tracker: Tracker | None = None
        self._held = Readings.unknown(1, "")
        self._last_row: Floats | None = None
        self._still_s = 0
        self.baseline: Floats | None = None
        self.baseline_fault = ""
        if not predictor.needs_baseline:
            inputs = predictor.inputs
            self.restore(np.zeros((len(inputs.windows_s), len(inputs.features))))

    def set_baseline(self, span_s: Span) -> None:
        """Take the baseline, or take it again; estimates are unknown until the span ends."""
        if self._predictor.needs_baseline and span_s != self._span_s:
            self._span_s, self.baseline, self.baseline_fault = span_s, None, ""

    def restore(self, baseline: Floats) -> None:
        self.baseline, self._tracker = baseline, self._predictor.start()
        self._waiting.clear()
        lacking = self._lacking(baseline[None])
        self.baseline_fault = (
            f"too little {' and '.join(self._channels(lacking[0]))} signal during the baseline: "
            "check the sensors, and take a longer one"
            if is_starved(~lacking[0], self._predictor.reliance)
            else ""
        )

    def read(self, table: FeatureTable) -> Readings:
        is_stuck = self._count_still(table.values) >= _LONGEST_STILL_S
        count = self._take_baseline(table) if self.baseline is None else 0
        reason = "taking the resting baseline" if self._span_s else "waiting for a baseline"
        waiting = Readings.unknown(count, reason)
        if count == len(table.times_s):
            return waiting
        readings = self._estimate(table, count)
        stuck = np.flatnonzero(is_stuck[count:] & np.isfinite(readings.values)).tolist()
        readings = readings.withheld(dict.fromkeys(stuck, _STUCK))
        readings = self._paced(table.times_s[count:], readings)
        return Readings.joined(waiting, readings) if count else readings

    def _count_still(self, rows: Floats) -> NDArray[np.intp]:
        """For how many seconds no feature has moved, as when a device repeats its last rate."""
        if not len(rows):
            return np.empty(0, dtype=np.intp)
        first = rows[:1] if self._last_row is None else self._last_row
        before = np.concatenate([first, rows[:-1]])
        has_moved = (np.abs(rows - before) > 1e-9).any(axis=(1, 2))
        has_moved |= np.isnan(before).all(axis=(1, 2))  # a gap is not stillness
        seconds = np.arange(1, len(rows) + 1)
        still_s = seconds - np.maximum.accumulate(np.where(has_moved, seconds, -self._still_s))
        self._last_row, self._still_s = rows[-1:], int(still_s[-1])
        return np.asarray(still_s)

    def _take_baseline(self, table: FeatureTable) -> int:
        """Keep the rows up to the baseline's end, and give their number."""
        end_s = self._span_s[1] if self._span_s else math.inf
        count = int(np.searchsorted(table.times_s, end_s, side="right"))
        self._waiting.extend(zip(table.times_s[:count], table.values[:count], strict=True))
        if self._span_s and len(table.times_s) and table.times_s[-1] + 1 > end_s:
            times_s = np.array([time_s for time_s, _ in self._waiting])
            rows = np.reshape([row for _, row in self._waiting], (-1, *table.values.shape[1:]))
            self.restore(resting_values(times_s, rows, self._predictor.inputs, self._span_s))
        return count

    def _estimate(self, table: FeatureTable, first: int) -> Readings:
        assert self.baseline is not None and self._tracker is not None
        rows = table.values[first:]
        if self.baseline_fault:
            return Readings.unknown(len(rows), self.baseline_fault)
        lacking = self._lacking(rows - self.baseline)
        starved = np.flatnonzero(is_starved(~lacking, self._predictor.reliance)).tolist()
        reasons = {row: self._why(table, first + row, lacking[row]) for row in starved}
        return self._tracker.read(rows, self.baseline).withheld(reasons)

    def _lacking(self, rows: Floats) -> NDArray[np.bool_]:
        return np.asarray(~np.isfinite(rows).any(axis=1))

    def _channels(self, features: NDArray[np.bool_]) -> list[str]:
        inputs = self._predictor.inputs
        names = [inputs.features[place] for place in np.flatnonzero(features)]
        return sorted({channel for name in names for channel in inputs.channels_of(name)})

    def _why(self, table: FeatureTable, row: int, lacking: NDArray[np.bool_]) -> str:
        longest = int(np.argmax(table.windows_s))
        faults = {table.reason(row, longest, int(place)) for place in np.flatnonzero(lacking)}
        per_channel = {fault.partition(":")[0]: fault for fault in sorted(faults) if fault}
        return f"too little signal ({'; '.join(per_channel.values()) or 'no resting value'})"

    def _paced(self, times_s: Floats, readings: Readings) -> Readings:
        """Hold each estimate until the next is due. An unknown is never held back, nor held."""
        if self._cadence_s == 1:
            return readings
        choices = Readings.joined(self._held, readings)
        shown = [0]
        for row, time_s in enumerate(times_s, start=1):
            is_due = time_s % self._cadence_s == 0
            is_fresh = is_due or np.isnan(choices.values[[shown[-1], row]]).any()
            shown.append(row if is_fresh else shown[-1])
        self._held = choices.at(shown[-1:])
        return choices.at(shown[1:])


def score_sitting(
    predictor: Predictor, sitting: LabelledRecording, options: TrainingOptions
) -> tuple[Floats, Readings]:
    """What `predict` gives for this recording, from the cached features."""
    scorer = Scorer(predictor, sitting.baseline_s, options.cadence_s)
    if sitting.rested_in and predictor.needs_baseline:
        scorer.restore(sitting.baseline(predictor.inputs))
    table = sitting.table(predictor.inputs)
    return table.times_s, scorer.read(table)


def rate_epoch(predictor: Predictor, sitting: LabelledRecording, epoch: Epoch) -> float:
    """The median estimate once the epoch has settled; NaN when there is none.

    Unlike a live run this also rates the baseline itself, in hindsight.
    """
    inputs = predictor.inputs
    table = sitting.table(inputs)
    parts = []
    for run in sitting.runs(inputs):
        scorer = Scorer(predictor, None)
        if predictor.needs_baseline:
            scorer.restore(sitting.baseline(inputs))
        rows = np.flatnonzero(table.times_s[run] <= epoch.end_s) + run.start
        parts.append(scorer.read(_rows_of(table, rows)).values)
    return median_estimate(np.concatenate(parts)[sitting.settled_rows(inputs, epoch)])


def median_estimate(values: Floats) -> float:
    """Of those that are known; NaN when none is."""
    return float(np.nanmedian(values)) if np.isfinite(values).any() else math.nan


def _rows_of(table: FeatureTable, rows: NDArray[np.intp]) -> FeatureTable:
    return replace(
        table, times_s=table.times_s[rows], values=table.values[rows], reasons=table.reasons[rows]
    )
