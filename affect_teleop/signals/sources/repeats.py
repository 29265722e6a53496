"""Values that a sender repeats instead of measuring them anew."""

import math

import numpy as np

from affect_teleop.signals.recording import Floats
from affect_teleop.signals.sources.source import Samples

_SURPLUS_S = 5.0  # a strap's intervals come up to 4 s late, and then together
_MOST_CREDIT_S = 30.0  # the longest stall whose backlog is not taken for repeats
_CLOCK_ALLOWANCE = 1.05
_LONGEST_BEAT_S = 2.0  # a longer interval spans beats that were missed
_NEVER_STILL = ("ecg", "icg", "ppg", "pcg")
_STUCK_S = 2.0
_TOGETHER_S = 1.0


class _Surplus:
    """By how much intervals have lately outrun the time in which they came."""

    def __init__(self) -> None:
        self._surplus_s = 0.0
        self._stamp_s = math.inf

    def is_too_much(self, stamps: Floats, intervals_ms: Floats) -> bool:
        for stamp_s, interval_ms in zip(stamps.tolist(), intervals_ms.tolist(), strict=True):
            passed_s = _CLOCK_ALLOWANCE * max(stamp_s - self._stamp_s, 0.0)
            surplus_s = self._surplus_s + min(interval_ms / 1000, _LONGEST_BEAT_S) - passed_s
            self._surplus_s = min(max(surplus_s, -_MOST_CREDIT_S), 2 * _SURPLUS_S)
            self._stamp_s = stamp_s
        return self._surplus_s > _SURPLUS_S


class BeatFilter:
    """One interval for each beat, from a sender that may hold the latest or fill in zeros.

    Equal neighbours are common among real beats, so they count until there are more than fit.
    """

    def __init__(self) -> None:
        self.is_held = False
        self.fault = ""
        self._sent, self._kept = _Surplus(), _Surplus()
        self._latest_ms = math.nan

    def beats(self, stamps: Floats, intervals_ms: Floats) -> tuple[Floats, Floats]:
        is_beat = intervals_ms > 0
        stamps, intervals_ms = stamps[is_beat], intervals_ms[is_beat]
        self.is_held = self.is_held or self._sent.is_too_much(stamps, intervals_ms)
        series_ms = np.concatenate([[self._latest_ms], intervals_ms])
        self._latest_ms = series_ms[-1]
        if not self.is_held:
            return stamps, intervals_ms
        is_new = series_ms[1:] != series_ms[:-1]
        stamps, intervals_ms = stamps[is_new], intervals_ms[is_new]
        if self._kept.is_too_much(stamps, intervals_ms):
            self.fault = (
                "more intervals come than fit in their time, as from a resampled curve: "
                "send one for each beat, or leave them out with --channel ibi=none"
            )
            return stamps[:0], intervals_ms[:0]
        self.fault = ""
        return stamps, intervals_ms


class FreezeWatch:
    """A sender that has lost its device may go on with the last reading of every channel.

    Skin and temperature can truly rest for a minute, but the heart's waves never do: what stopped
    moving along with such a wave is frozen too.
    """

    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self._latest: dict[str, tuple[float, float]] = {}  # time and value
        self._moved_s: dict[str, float] = {}

    def without_frozen(self, samples: Samples) -> Samples:
        """Frozen samples become missing ones."""
        for channel, (times_s, values) in samples.items():
            if len(values):
                before = self._latest[channel][1] if channel in self._latest else math.nan
                moves = np.flatnonzero(values != np.concatenate([[before], values[:-1]]))
                if len(moves):
                    self._moved_s[channel] = times_s[moves[-1]]
                self._latest[channel] = times_s[-1], values[-1]
        still_since_s = {
            channel: moved_s
            for channel, moved_s in self._moved_s.items()
            if self._latest[channel][0] - moved_s >= _STUCK_S
        }
        stopped_s = max(still_since_s.get(channel, -math.inf) for channel in _NEVER_STILL)
        self.faults = {
            channel: "stuck on one value: check the sensor, and that the sender still hears it"
            for channel, since_s in still_since_s.items()
            # Signal quality has better words for zeros.
            if since_s <= stopped_s + _TOGETHER_S and self._latest[channel][1] != 0
        }
        for channel in self.faults.keys() & samples.keys():
            times_s, values = samples[channel]
            is_frozen = times_s >= still_since_s[channel] + _STUCK_S
            samples[channel] = times_s, np.where(is_frozen, np.nan, values)
        return samples
