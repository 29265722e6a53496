"""The impedance cardiogram by itself: its quality, its C points and their intervals."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from affect_teleop.features.blocks import Blocks, Indices
from affect_teleop.features.heart.trace import Trace
from affect_teleop.features.intervals import IntervalStatistics
from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import ChannelProcessor, Context, Tick
from affect_teleop.features.quality import flat_or_clipped, is_mains, roughness
from affect_teleop.features.reasons import MAINS, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.rises import Smoother, Wave
from affect_teleop.features.skewness import skewness
from affect_teleop.features.streaming import Streak, frames, vertex_offset
from affect_teleop.signals.recording import Floats

_NO_EJECTION = reason_code("no ejection wave for 3 s")
_SILENCE_S = 3
_RATE_HZ = 100
_CLIPPED_SHARE = 0.15
_NOISE_ROUGHNESS = 1.2
_HISTORY_S = 7
_MIN_SKEW = 0.3  # C waves make dZ/dt lopsided, and so tell which way is up; noise is even
# These count samples at _RATE_HZ.
_LEVEL_SPAN = 61
_APART = 25
_BEFORE, _AFTER = 150, 60
_MIN_SHARE_OF_TALLEST = 0.55  # the wave of the filling heart stays below this


class Icg(ChannelProcessor):
    min_rate_hz = _RATE_HZ
    max_rate_hz = 2500
    rails_s = 5

    def __init__(self, context: Context) -> None:
        super().__init__(context, "icg")
        self.trace: Trace | None = None  # set by whoever needs the samples again
        self.peaks = Series(context.ledger)
        self._intervals = IntervalStatistics(context, "icg")

    def judge(self, blocks: Blocks) -> Codes:
        values = blocks.reduced(2 * _RATE_HZ).values
        return first_fault(
            flat_or_clipped(values, _CLIPPED_SHARE),
            (is_mains(values, self.settings.mains_candidates_hz), MAINS),
            (roughness(values) > _NOISE_ROUGHNESS, NOISE),
        )

    def restart(self, rate_hz: int) -> None:
        self._smoother = Smoother(min(rate_hz, _RATE_HZ), cutoff_hz=10.0, history_s=_HISTORY_S)
        self._silence = Streak()
        self._intervals.restart()

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        if self.trace:
            self.trace.extend(blocks, tick.first)
        rows, times_s = _c_points(self._smoother(blocks.reduced(_RATE_HZ)))
        self._intervals.add_beats(times_s, blocks.first + rows)
        self.peaks.add(blocks.first + rows, np.ones(len(rows)))
        silent_s = self._silence(np.bincount(rows, minlength=len(blocks)) == 0)
        return first_fault((silent_s >= _SILENCE_S, _NO_EJECTION))

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return self._intervals.measure(windows)


def _c_points(wave: Wave) -> tuple[Indices, Floats]:
    """In which of the new seconds each C point becomes known, and its time."""
    heights = wave.values - uniform_filter1d(wave.values, _LEVEL_SPAN)
    recent = frames(heights, wave.due + wave.rate_hz + _AFTER, wave.rate_hz)[: wave.seconds]
    skews = skewness(recent)
    new = slice(wave.due, wave.due + wave.seconds * wave.rate_hz)
    is_peak = np.zeros(new.stop - new.start, dtype=bool)
    for sign in set(np.sign(skews).tolist()):
        upright = sign * heights
        span = _BEFORE + _AFTER + 1
        tallest = maximum_filter1d(upright, span, origin=(_BEFORE - _AFTER) // 2)
        is_top = upright == maximum_filter1d(upright, 2 * _APART + 1)
        is_top &= upright > _MIN_SHARE_OF_TALLEST * tallest
        is_peak |= is_top[new] & np.repeat(sign * skews > _MIN_SKEW, wave.rate_hz)
    peaks = wave.due + np.flatnonzero(is_peak & ~np.isnan(wave.times_s[new]))
    rows = wave.rows(peaks)
    before, top, after = np.sign(skews[rows]) * wave.values[peaks + np.c_[-1:2]]
    return rows, wave.times_s[peaks] + vertex_offset(before, top, after) / wave.rate_hz
