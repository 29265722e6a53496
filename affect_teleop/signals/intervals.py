"""Reduces a device's inter-beat intervals to one for each beat, in files and in live streams.

A device that reports at a fixed rate has to fill the time between beats. Some write zeros, and some
hold the latest interval. Equal neighbours are also common among real beats, so a repeat alone
proves nothing. The sign of holding is that the intervals add up to more time than has passed.
"""

import math

import numpy as np

from affect_teleop.settings import spell
from affect_teleop.signals.recording import Floats

HELD_INTERVALS_NOTE = "ibi repeats its values between beats: each change counts as one beat"

_ALLOWED_SURPLUS_S = 5.0  # a chest strap's intervals come up to 4 s late, and then together
_LONGEST_STALL_S = 30.0  # the backlog of a stall up to this long is not taken for repeats
_CLOCK_ALLOWANCE = 1.05  # the device's clock may run this much faster than that of the stamps
_LONGEST_BEAT_S = 2.0  # a longer interval spans beats that were missed


class BeatFilter:
    """Passes on one interval for each beat. A file is one batch, and a live stream is many.

    Attributes
    ----------
    is_held
        Whether the device has been found to hold its intervals. From then on, only changes count.
    reason
        Why the latest batch was rejected, or "" if it was not.
    """

    def __init__(self) -> None:
        self.is_held = False
        self.reason = ""
        self._surplus_of_all = _Surplus()
        self._surplus_of_changes = _Surplus()
        self._latest_ms = math.nan

    def beats(self, stamps_s: Floats, intervals_ms: Floats) -> tuple[Floats, Floats]:
        """The stamps and intervals of the beats in this batch. Both are empty if it is rejected."""
        is_interval = intervals_ms > 0
        stamps_s, intervals_ms = stamps_s[is_interval], intervals_ms[is_interval]
        is_change = np.diff(intervals_ms, prepend=self._latest_ms) != 0
        if len(intervals_ms):
            self._latest_ms = intervals_ms[-1]

        if not self.is_held:
            self.is_held = self._surplus_of_all.add(stamps_s, intervals_ms) > _ALLOWED_SURPLUS_S
        if not self.is_held:
            return stamps_s, intervals_ms

        stamps_s, intervals_ms = stamps_s[is_change], intervals_ms[is_change]
        if self._surplus_of_changes.add(stamps_s, intervals_ms) > _ALLOWED_SURPLUS_S:
            self.reason = (
                "ibi has more intervals than fit in its time, as a resampled curve has: "
                f"give one for each beat, or leave it out with {spell('channels', 'ibi=none')}"
            )
            return stamps_s[:0], intervals_ms[:0]
        self.reason = ""
        return stamps_s, intervals_ms


class _Surplus:
    """Keeps count of how far the sum of the intervals has run ahead of their stamps."""

    def __init__(self) -> None:
        self._surplus_s = 0.0
        self._latest_stamp_s = math.inf

    def add(self, stamps_s: Floats, intervals_ms: Floats) -> float:
        """Count these intervals in, and give the surplus in seconds."""
        if not len(stamps_s):
            return self._surplus_s
        passed_s = np.maximum(np.diff(stamps_s, prepend=self._latest_stamp_s), 0.0)
        claimed_s = np.minimum(intervals_ms / 1000, _LONGEST_BEAT_S)
        running_s = self._surplus_s + np.cumsum(claimed_s - _CLOCK_ALLOWANCE * passed_s)
        # A silence earns credit for the backlog that may follow it, but only up to a limit.
        forfeited_s = max(-_LONGEST_STALL_S - running_s.min(), 0.0)
        # The cap lets a stream that has been put right be trusted again soon.
        self._surplus_s = float(min(running_s[-1] + forfeited_s, 2 * _ALLOWED_SURPLUS_S))
        self._latest_stamp_s = stamps_s[-1]
        return self._surplus_s
