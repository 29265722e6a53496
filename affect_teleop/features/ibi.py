"""Inter-beat intervals (IBI) that a device, such as a chest strap, has measured itself."""

import math

import numpy as np

from affect_teleop.features.catalog import Feature, MaskKey
from affect_teleop.features.hrv import IRREGULAR, IntervalStatistics
from affect_teleop.features.processor import Processor, ProcessorContext, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import FLAT, NOT_WORN, Codes, first_reason, reason_code
from affect_teleop.features.resample import SLOW_GAP_S
from affect_teleop.features.streaming import Flags, Indices, Tail
from affect_teleop.features.windows import QualityMask, Windows
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.stuck import StuckTimer

_IMPLAUSIBLE = reason_code("not a plausible interval")

_STUCK_INTERVALS = 20  # no heart gives this many equal intervals in a row
_EXACT_S = 0.05  # stamps that stay this close to the summed intervals are the beats' own times
_LOST_BEAT_S = 0.3  # an exact stamp that is later than this means that a beat was lost
_RADIO_DELAY_S = 2.5  # and so does any stamp that is later than this


class IbiProcessor(Processor):
    """Checks a device's intervals, and computes their statistics."""

    channels = ("ibi",)
    gives = (
        Feature("rr_ibi_mean_ms", "ms", "mean of the accepted intervals", min_window_s=10),
        Feature("rr_ibi_sd_ms", "ms", "SD of the accepted intervals", min_window_s=60),
        Feature("rr_rmssd_ms", "ms", "RMS difference of adjacent intervals", min_window_s=30),
        Feature("rr_sym_power_ms2", "ms²", "power from 0.04 to 0.15 Hz", min_window_s=120),
        Feature("rr_para_power_ms2", "ms²", "power from 0.15 to 0.40 Hz", min_window_s=60),
    )
    reason_if_undefined = IRREGULAR
    column_order = 150

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        context.require("wear")
        self._mask = QualityMask(context.store, MaskKey("ibi"))
        self._statistics = IntervalStatistics(context, "rr")
        self._stuck = StuckTimer()
        self._previous_stamp_s = Tail(1, fill=-np.inf)
        self._previous_reason = Tail(1, fill=0)
        self._beat_s = -math.inf
        self._has_exact_stamps = True

    def update(self, tick: Tick) -> None:
        stamps_s = tick.samples["ibi"].times_s
        intervals_ms = tick.samples["ibi"].values
        known = np.floor(stamps_s).astype(np.int64)
        reasons = first_reason(
            (tick.is_unworn[known - tick.first], NOT_WORN),
            (is_outside(intervals_ms, self.settings.interval_range_ms), _IMPLAUSIBLE),
            (self._stuck.update(intervals_ms) + 1 >= _STUCK_INTERVALS, FLAT),
        )
        if len(stamps_s):
            beats_s, follows = self._beat_times(stamps_s, intervals_ms)
            self._statistics.add_intervals(beats_s, intervals_ms, known, reasons == 0, follows)
        self._statistics.finish(tick)
        self._mask.put(tick.first, self._reasons_by_second(tick, reasons))

    def features(self, windows: Windows) -> dict[str, Floats]:
        return self._statistics.features(windows)

    def _reasons_by_second(self, tick: Tick, interval_reasons: Codes) -> Codes:
        """Each second takes the reason of the newest interval, unless that is too old."""
        samples = tick.samples["ibi"]
        ends_s = np.arange(tick.first + 1.0, tick.stop + 1)
        newest: Indices = samples.times_s.searchsorted(ends_s)
        is_silent = ends_s - self._previous_stamp_s(samples.times_s)[newest] > SLOW_GAP_S
        newest_reasons = self._previous_reason(interval_reasons)[newest]
        reasons = np.where(is_silent, samples.reasons, newest_reasons)
        reasons[tick.is_unworn & ~is_silent] = NOT_WORN
        return reasons

    def _beat_times(self, stamps_s: Floats, intervals_ms: Floats) -> tuple[Floats, Flags]:
        """The time of each beat, and whether it follows the one before without a gap.

        A radio's stamps are rough, so the intervals are summed unless the stamps prove exact.
        """
        beats_s = []
        follows = []
        for stamp_s, interval_ms in zip(stamps_s.tolist(), intervals_ms.tolist(), strict=True):
            self._beat_s += interval_ms / 1000
            lag_s = stamp_s - self._beat_s
            allowed_s = _LOST_BEAT_S if self._has_exact_stamps else _RADIO_DELAY_S
            is_next = -_RADIO_DELAY_S < lag_s < allowed_s
            if is_next and abs(lag_s) >= _EXACT_S:
                self._has_exact_stamps = False
            if self._has_exact_stamps or not is_next:
                self._beat_s = stamp_s
            beats_s.append(self._beat_s)
            follows.append(is_next)
        return np.array(beats_s), np.array(follows)
