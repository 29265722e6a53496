"""Measures for how long a signal has been stuck on one value.

A device that loses its sensor often goes on sending the last reading. How long is too long depends
on the signal, so each caller sets its own limit.
"""

import math

import numpy as np

from affect_teleop.signals.recording import Floats


class StuckTimer:
    """Times how long a signal has not changed, across the chunks in which it arrives.

    Parameters
    ----------
    tolerance
        A step of this size or less is no change.
    head_start
        For how long the very first sample counts as having been stuck already.

    Attributes
    ----------
    stuck_since_s
        The time of the latest change, or minus infinity before any sample.
    """

    def __init__(self, tolerance: float = 0.0, head_start: float = 0.0) -> None:
        self._tolerance = tolerance
        self._head_start = head_start
        self._latest: Floats | None = None  # the last sample, as an array of length 1
        self._count = 0
        self.stuck_since_s = -math.inf

    @property
    def latest_value(self) -> float:
        """The last sample of a signal that has one number per sample, or NaN before any."""
        return math.nan if self._latest is None else float(self._latest.item())

    def update(self, values: Floats, times_s: Floats | None = None) -> Floats:
        """For each sample, how long ago the signal last changed.

        The answer is in seconds if `times_s` is given, and otherwise in samples. A sample may be a
        whole array, which has changed if any of its numbers has. A missing sample (all NaN) and
        the one after it count as changes, because a gap is a different fault.
        """
        if not len(values):
            return np.empty(0)
        if times_s is None:
            times_s = np.arange(self._count, self._count + len(values), dtype=np.float64)
        self._count += len(values)
        if self._latest is None:
            self._latest = values[:1]
            self.stuck_since_s = float(times_s[0]) - self._head_start

        steps = np.abs(values - np.concatenate((self._latest, values[:-1])))
        if steps.ndim > 1:
            steps = np.fmax.reduce(steps.reshape(len(values), -1), axis=1)
        has_changed = ~(steps <= self._tolerance)  # a NaN step is a change
        changes = np.maximum.accumulate(np.where(has_changed, np.arange(len(values)), -1))
        changed_s = np.where(changes < 0, self.stuck_since_s, times_s[changes])

        self._latest = values[-1:].copy()
        self.stuck_since_s = float(changed_s[-1])
        return times_s - changed_s
