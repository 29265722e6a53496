"""Single pulses of the pulse wave (PPG), in either polarity: their peaks, heights and intervals.

A pulse is a rise of the wave, smoothed at 6 Hz, that is steep compared with its neighbours.
"""

from typing import NamedTuple

import numpy as np

from affect_teleop.features.catalog import Feature
from affect_teleop.features.hrv import IRREGULAR, IntervalStatistics
from affect_teleop.features.motion import MotionProcessor
from affect_teleop.features.ppg import PpgProcessor
from affect_teleop.features.processor import Events, ProcessorContext, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import Codes, first_reason, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Flags,
    Indices,
    RunLength,
    RunningMedian,
    Tail,
    frames,
)
from affect_teleop.features.waves import SmoothedWave, Smoother, skewness, vertex_offset
from affect_teleop.features.windows import MaximumSeries, ValueSeries, Windows
from affect_teleop.signals.recording import Floats

_MOVING = reason_code("the limb is moving")
_NO_PULSE = reason_code("no pulse for 3 s")

_SILENCE_S = 3
_LONGEST_RISE_S = 1.5
# Each rule gives the seconds before and after a peak, and the share of the steepest slope in that
# span which the peak's own rise must reach.
_STEEPNESS_RULES = (
    (0.3, 0.18, 1.0),  # there is one pulse at a time
    (0.62, 0.45, 0.5),  # this is not a dicrotic wave
    (2.0, 0.75, 0.25),  # this is not a ripple between two beats
)
_POLARITY_MEMORY_S = 20
_POLARITY_MARGIN = 0.15  # a smaller skewness leaves the polarity as it was


class _Pulses(NamedTuple):
    rows: Indices  # of the blocks in which each becomes known
    peaks_s: Floats
    heights: Floats  # from the trough before
    upstrokes_s: Floats


class PulseProcessor(PpgProcessor):
    """Finds pulses while the limb is still, and reports them as `pulses`."""

    gives = (
        Feature("ppg_amp_mean_au", "au", "mean height of the pulses", min_window_s=10),
        Feature("ppg_amp_max_au", "au", "largest height of a pulse", min_window_s=10),
        Feature("ppg_amp_sd_au", "au", "SD of the heights", min_window_s=30),
        Feature("ppg_ibi_mean_ms", "ms", "mean of the accepted intervals", min_window_s=10),
        Feature(
            "ppg_ibi_sd_ms", "ms", "SD of the accepted intervals", min_window_s=60, min_rate_hz=64
        ),
        Feature(
            "ppg_rmssd_ms",
            "ms",
            "RMS difference of adjacent intervals",
            min_window_s=30,
            min_rate_hz=64,
        ),
    )
    min_rate_hz = 25
    uses_main_mask = False  # the spectrum's evidence of a pulse takes half a minute to gather
    reason_if_undefined = IRREGULAR
    column_order = 50

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._motion: MotionProcessor = context.require("acc")
        self._intervals = IntervalStatistics(context, "ppg")
        self._heights = ValueSeries(context.store)
        self._highest = MaximumSeries(context.store)
        self._usual_height = RunningMedian(31)
        self._polarity = _Polarity()

    def restart(self, rate_hz: int) -> None:
        self._smoother = Smoother(rate_hz, cutoff_hz=6.0, history_s=2)
        self._silent_s = RunLength()
        self._previous_is_moving = Tail(1, fill=False)
        self._intervals.restart()

    def process(self, blocks: Blocks, tick: Tick) -> Codes:
        wave = self._smoother(blocks)
        pulses = _find_in_either_polarity(wave, self._polarity.is_inverted(wave))

        is_moving = self._motion.is_moving_during(blocks, tick)
        # A pulse becomes known in the second after its own.
        was_moving = self._previous_is_moving(is_moving)[:-1]
        relative_heights = pulses.heights / self._usual_height(pulses.heights)
        is_trusted = ~is_outside(relative_heights, self.settings.level_range)
        is_trusted &= ~was_moving[pulses.rows]

        known = blocks.first + pulses.rows
        self._intervals.add_beats(pulses.upstrokes_s, known, is_trusted)
        known = known[is_trusted]
        heights = pulses.heights[is_trusted]
        self._heights.add(known, heights)
        self._highest.add(known, heights)
        tick.report("pulses", Events(pulses.peaks_s[is_trusted], known, {"height_au": heights}))

        silent_s = self._silent_s(np.bincount(pulses.rows, minlength=len(blocks)) == 0)
        return first_reason((is_moving, _MOVING), (silent_s >= _SILENCE_S, _NO_PULSE))

    def features(self, windows: Windows) -> dict[str, Floats]:
        is_regular = self._intervals.is_regular(windows)
        return self._intervals.features(windows) | {
            "ppg_amp_mean_au": np.where(is_regular, windows.mean(self._heights), np.nan),
            "ppg_amp_max_au": np.where(is_regular, windows.maximum(self._highest), np.nan),
            "ppg_amp_sd_au": np.where(is_regular, windows.sd(self._heights), np.nan),
        }


class _Polarity:
    """Tells which way up the wave is.

    An upright pulse rises faster than it falls, and its peak is narrower than its trough. Both its
    slope and its values are therefore skewed upwards.
    """

    def __init__(self) -> None:
        self._mean_skew = 0.0
        self._seconds_seen = 0
        self._is_inverted = False

    def is_inverted(self, wave: SmoothedWave) -> Flags:
        """For each due second, whether the wave is upside down."""
        size = 2 * wave.rate_hz
        start = len(wave.slopes) - (wave.due_seconds + 1) * wave.rate_hz
        skews = skewness(frames(wave.slopes[start:], size, wave.rate_hz))
        skews += 0.5 * skewness(frames(wave.values[start + 1 :], size, wave.rate_hz))
        by_second = []
        for skew in skews.tolist():
            self._seconds_seen += 1
            memory_s = min(self._seconds_seen, _POLARITY_MEMORY_S)
            self._mean_skew += (skew - self._mean_skew) / memory_s
            if abs(self._mean_skew) > _POLARITY_MARGIN:
                self._is_inverted = self._mean_skew < 0
            by_second.append(self._is_inverted)
        return np.array(by_second)


def _find_in_either_polarity(wave: SmoothedWave, is_inverted: Flags) -> _Pulses:
    """The pulses of each due second, found in the polarity of that second."""
    if not is_inverted.any():
        return _find_pulses(wave)
    inverted = _find_pulses(wave.upside_down())
    if is_inverted.all():
        return inverted
    upright = _find_pulses(wave)
    both = _Pulses(*(np.concatenate(pair) for pair in zip(upright, inverted, strict=True)))
    fits = np.concatenate([~is_inverted[upright.rows], is_inverted[inverted.rows]])
    order = np.lexsort((both.peaks_s, both.rows))
    kept = order[fits[order]]
    return _Pulses._make(column[kept] for column in both)


def _find_pulses(wave: SmoothedWave) -> _Pulses:
    troughs, peaks, steepest = wave.rises(_LONGEST_RISE_S)
    keep = np.ones(len(peaks), dtype=bool)
    for before_s, after_s, share in _STEEPNESS_RULES:
        before = round(before_s * wave.rate_hz)
        after = round(after_s * wave.rate_hz)
        keep &= steepest >= share * frames(wave.slopes, before + after)[peaks - before].max(axis=1)
    troughs, peaks = troughs[keep], peaks[keep]
    tops = wave.values[peaks]
    offsets = vertex_offset(wave.values[peaks - 1], tops, wave.values[peaks + 1])
    return _Pulses(
        rows=wave.rows(peaks),
        peaks_s=wave.times_s[peaks] + offsets / wave.rate_hz,
        heights=tops - wave.values[troughs],
        upstrokes_s=_upstrokes_s(wave, troughs, peaks),
    )


def _upstrokes_s(wave: SmoothedWave, troughs: Indices, peaks: Indices) -> Floats:
    """The middle of each rise's steep part, which times a beat better than its round peak.

    It is the mean time of the rise, weighted by the fourth power of the slope.
    """
    weights = np.square(np.square(wave.slopes))
    edges = np.array((troughs, peaks)).T.ravel()
    weighted_times = np.add.reduceat(weights * wave.times_s[:-1], edges)[::2]
    return weighted_times / np.add.reduceat(weights, edges)[::2]
