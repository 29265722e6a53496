"""Beat intervals that a device has measured itself."""

import math

import numpy as np

from affect_teleop.features.blocks import Flags, Indices
from affect_teleop.features.inlet import SLOW_GAP_S
from affect_teleop.features.intervals import IntervalStatistics
from affect_teleop.features.ledger import Gate, Windows
from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import FLAT, NOT_WORN, first_fault, reason_code
from affect_teleop.features.streaming import Streak, Tail
from affect_teleop.signals.recording import Floats

_IMPLAUSIBLE = reason_code("not a plausible interval")
_FLAT_INTERVALS = 20
_EXACT_S = 0.05  # stamps this close to the summed intervals are the beats' own times
_LOST_BEAT_S = 0.3
_RADIO_DELAY_S = 2.5


class DeviceIntervals(Processor):
    channels = ("ibi",)

    def __init__(self, context: Context) -> None:
        context.require("wear")
        self._range_ms = context.settings.interval_range_ms
        self._gate = Gate(context.ledger, "ibi")
        self._statistics = IntervalStatistics(context, "rr")
        self._stamps_s, self._faults = Tail(1, fill=-np.inf), Tail(1, fill=0)
        self._intervals_ms, self._repeats = Tail(1, fill=np.nan), Streak()
        self._beat_s, self._has_exact_stamps = -math.inf, True

    def take(self, tick: Tick) -> None:
        arrivals = tick.arrivals["ibi"]
        stamps_s, intervals_ms = arrivals.times_s, arrivals.values
        repeats = self._repeats(self._intervals_ms(intervals_ms)[:-1] == intervals_ms)
        known = np.floor(stamps_s).astype(np.int64)
        faults = first_fault(
            (tick.is_unworn[known - tick.first], NOT_WORN),
            (is_outside(intervals_ms, self._range_ms), _IMPLAUSIBLE),
            (repeats + 1 >= _FLAT_INTERVALS, FLAT),
        )
        if len(stamps_s):
            beats_s, follows = self._beat_times(stamps_s, intervals_ms)
            self._statistics.add_intervals(beats_s, intervals_ms, known, faults == 0, follows)
        self._statistics.finish(tick)

        ends_s = np.arange(tick.first + 1.0, tick.stop + 1)
        newest: Indices = stamps_s.searchsorted(ends_s)
        is_silent = ends_s - self._stamps_s(stamps_s)[newest] > SLOW_GAP_S
        verdicts = np.where(is_silent, arrivals.faults, self._faults(faults)[newest])
        verdicts[tick.is_unworn & ~is_silent] = NOT_WORN
        self._gate.put(tick.first, verdicts)

    def _beat_times(self, stamps_s: Floats, intervals_ms: Floats) -> tuple[Floats, Flags]:
        """Sums the intervals, since a radio's stamps are rough; and says which follow no hole."""
        beats_s, follows = [], []
        for stamp_s, interval_ms in zip(stamps_s.tolist(), intervals_ms.tolist(), strict=True):
            self._beat_s += interval_ms / 1000
            lag_s = stamp_s - self._beat_s
            allowed_s = _LOST_BEAT_S if self._has_exact_stamps else _RADIO_DELAY_S
            follows.append(-_RADIO_DELAY_S < lag_s < allowed_s)
            if follows[-1]:
                self._has_exact_stamps &= abs(lag_s) < _EXACT_S
            if self._has_exact_stamps or not follows[-1]:
                self._beat_s = stamp_s
            beats_s.append(self._beat_s)
        return np.array(beats_s), np.array(follows)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return self._statistics.measure(windows)
