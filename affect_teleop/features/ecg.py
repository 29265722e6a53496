"""The electrocardiogram: its quality, its R waves and their intervals."""

import numpy as np

from affect_teleop.features.hrv import IntervalStatistics
from affect_teleop.features.processor import ChannelProcessor, Context, Events, Tick
from affect_teleop.features.quality import flat_or_clipped, is_mains
from affect_teleop.features.r_peaks import RPeakDetector
from affect_teleop.features.reasons import CLIPPED, FLAT, MAINS, Codes, first_fault, reason_code
from affect_teleop.features.streaming import Blocks, RecentSamples, Streak, Tail
from affect_teleop.features.windows import Windows
from affect_teleop.signals.recording import Floats

_NO_BEAT = reason_code("no heartbeat for 3 s")
_TOO_SMALL = reason_code("too small: a loose lead, or not in mV")
_TOO_LARGE = reason_code("too large: movement, or not in mV")
_SILENCE_S = 3
_HUM_S = 2  # between slow beats, one second may hold nothing but a little hum
_CLIPPED_SHARE = 0.1
_SQUARE_SD = 0.42  # of the swing: a sine has 0.35, a signal that flips between two levels 0.5
_SOUND_LOG_ODDS = 2.0  # a less certain beat is listed, but its two intervals are not used
_GLANCE_HZ = 200  # quality is judged on about this many samples of each second
_LATEST_S = 4  # no beat is known later than this


class Ecg(ChannelProcessor):
    min_rate_hz = 100
    max_rate_hz = 2500

    def __init__(self, context: Context) -> None:
        super().__init__(context, "ecg")
        self.trace: RecentSamples | None = None  # set by whoever needs the samples again
        self._intervals = IntervalStatistics(context, "ecg")
        self._stretch: _Stretch | None = None
        self._has_restarted = False
        self._is_sound = Tail(1, fill=True)

    def judge(self, blocks: Blocks) -> Codes:
        """Only a flat line ends a stretch. Beats can often be followed through other faults."""
        return first_fault(((blocks.values == blocks.values[:, :1]).all(axis=1), FLAT))

    def restart(self, rate_hz: int) -> None:
        self._has_restarted = True
        self._silence, self._hum, self._smallness = Streak(), Streak(), Streak()

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        if self._has_restarted:
            self._conclude(tick)
        self._has_restarted = False
        self._stretch = self._stretch or _Stretch(blocks)
        beats = self._stretch.find_beats(blocks)
        self._book(beats, tick)
        if self.trace:
            self.trace.extend(blocks, tick.first)
        is_silent = np.bincount(beats.known - blocks.first, minlength=len(blocks)) == 0
        faults = self._sample_faults(blocks)
        faults[(faults == 0) & (self._silence(is_silent) > _SILENCE_S)] = _NO_BEAT
        return faults

    def take(self, tick: Tick) -> None:
        super().take(tick)
        if self._stretch and self._stretch.stop < tick.stop:
            self._conclude(tick)
        self._intervals.finish(tick)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return self._intervals.measure(windows)

    def _conclude(self, tick: Tick) -> None:
        if self._stretch:
            self._book(self._stretch.last_beats(), tick)
        self._stretch = None
        self._intervals.restart()

    def _book(self, beats: Events, tick: Tick) -> None:
        is_sound = self._is_sound(beats.columns["log_odds"] > _SOUND_LOG_ODDS)
        self._intervals.add_beats(beats.times_s, beats.known, is_sound[1:] & is_sound[:-1])
        tick.report("beats", beats)

    def _sample_faults(self, blocks: Blocks) -> Codes:
        strides = range(max(1, blocks.rate_hz // _GLANCE_HZ), 0, -1)
        stride = next(each for each in strides if blocks.rate_hz % each == 0)
        values = np.ascontiguousarray(blocks.values[:, ::stride])
        lowest, highest = values.min(axis=1), values.max(axis=1)
        swings_mv = highest - lowest
        is_clipped = flat_or_clipped(values, _CLIPPED_SHARE) == CLIPPED
        if is_clipped.any():
            # A simulator's noiseless baseline is an extreme too, but is no rail.
            middle = np.median(values, axis=1)
            is_clipped &= np.minimum(middle - lowest, highest - middle) > 0.01 * swings_mv
        smallest_mv, largest_mv = self.settings.ecg_range_mv
        return first_fault(
            (is_clipped | (values.std(axis=1) > _SQUARE_SD * swings_mv), CLIPPED),
            (self._hum(is_mains(values, self.settings.mains_candidates_hz)) >= _HUM_S, MAINS),
            (swings_mv > largest_mv, _TOO_LARGE),
            (self._smallness(swings_mv < smallest_mv) >= _SILENCE_S, _TOO_SMALL),
        )


class _Stretch:
    """Runs the detector over unbroken seconds, and puts its beats on the samples' own clock."""

    def __init__(self, blocks: Blocks) -> None:
        self.stop = self._first = blocks.first
        self._latest = blocks
        self._detector = RPeakDetector(blocks.rate_hz)
        self._clock = Tail(_LATEST_S)

    def find_beats(self, blocks: Blocks, *, is_last: bool = False) -> Events:
        self._latest, self.stop = blocks, blocks.stop
        beats = self._detector.push(blocks.values, is_last=is_last)
        clock = self._clock(np.column_stack([blocks.start_s, blocks.period_s * blocks.rate_hz]))
        seconds, shares = np.divmod(beats.times_s, 1)
        rows = seconds.astype(np.int64) + self._first - blocks.first + _LATEST_S
        starts_s, lengths_s = clock[rows].T
        return Events(starts_s + shares * lengths_s, self._first + beats.known, beats.columns)

    def last_beats(self) -> Events:
        """Holds the last value for a second, which brings the final samples into view."""
        last = self._latest.rows(len(self._latest) - 1, len(self._latest))
        held = np.full_like(last.values, last.values[0, -1])
        after = Blocks(self.stop, held, last.start_s + 1, last.period_s)
        return self.find_beats(after, is_last=True)
