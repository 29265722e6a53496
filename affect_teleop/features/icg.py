"""The impedance cardiogram (ICG, dZ/dt) by itself: its quality, its C points and their intervals.

The C point is the peak of the wave that each ejection of blood makes. `pep` combines the ICG with
the ECG. Base impedance is not an input, so it is not checked.
"""

import numpy as np
import scipy

from affect_teleop.features.catalog import Feature
from affect_teleop.features.hrv import IRREGULAR, IntervalStatistics
from affect_teleop.features.processor import ChannelProcessor, ProcessorContext, Tick
from affect_teleop.features.quality import flat_or_clipped, is_mains, roughness
from affect_teleop.features.reasons import MAINS, NOISE, Codes, first_reason, reason_code
from affect_teleop.features.streaming import Blocks, Indices, RecentSamples, RunLength, frames
from affect_teleop.features.waves import SmoothedWave, Smoother, skewness, vertex_offset
from affect_teleop.features.windows import ValueSeries, Windows
from affect_teleop.signals.recording import Floats

_NO_EJECTION = reason_code("no ejection wave for 3 s")

_SILENCE_S = 3
_RATE_HZ = 100
_CLIPPED_SHARE = 0.15
_NOISE_ROUGHNESS = 1.2
_HISTORY_S = 7
_MIN_SKEW = 0.3  # C waves make dZ/dt lopsided, which tells which way is up; noise is symmetric
_MIN_SHARE_OF_TALLEST = 0.55  # the wave of the filling heart stays below this

# These count samples at _RATE_HZ.
_BASELINE_SPAN = 61
_APART = 25  # a C point is the highest sample within this reach
_BEFORE, _AFTER = 150, 60  # the tallest wave is sought this far around it


class IcgProcessor(ChannelProcessor):
    """Finds C points without the help of an ECG, and computes the statistics of their intervals.

    Attributes
    ----------
    c_points
        A series that counts them.
    recent_samples
        A processor that needs the signal around each beat sets this, and it is then kept filled.
    """

    channels = ("icg",)
    gives = (
        Feature("icg_ibi_mean_ms", "ms", "mean of the accepted intervals", min_window_s=10),
        Feature("icg_ibi_sd_ms", "ms", "SD of the accepted intervals", min_window_s=60),
    )
    min_rate_hz = _RATE_HZ
    max_rate_hz = 2500
    clipping_span_s = 5
    reason_if_undefined = IRREGULAR
    column_order = 30

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self.recent_samples: RecentSamples | None = None
        self.c_points = ValueSeries(context.store)
        self._intervals = IntervalStatistics(context, "icg")

    def check_quality(self, blocks: Blocks) -> Codes:
        values = blocks.reduced(2 * _RATE_HZ).values
        return first_reason(
            flat_or_clipped(values, _CLIPPED_SHARE),
            (is_mains(values, self.settings.mains_candidates_hz), MAINS),
            (roughness(values) > _NOISE_ROUGHNESS, NOISE),
        )

    def restart(self, rate_hz: int) -> None:
        self._smoother = Smoother(min(rate_hz, _RATE_HZ), cutoff_hz=10.0, history_s=_HISTORY_S)
        self._silent_s = RunLength()
        self._intervals.restart()

    def process(self, blocks: Blocks, tick: Tick) -> Codes:
        if self.recent_samples:
            self.recent_samples.extend(blocks, tick.first)
        rows, times_s = _find_c_points(self._smoother(blocks.reduced(_RATE_HZ)))
        known = blocks.first + rows
        self._intervals.add_beats(times_s, known, is_trusted=np.ones(len(rows), dtype=bool))
        self.c_points.add(known, np.ones(len(rows)))
        is_silent = np.bincount(rows, minlength=len(blocks)) == 0
        return first_reason((self._silent_s(is_silent) >= _SILENCE_S, _NO_EJECTION))

    def features(self, windows: Windows) -> dict[str, Floats]:
        return self._intervals.features(windows)


def _find_c_points(wave: SmoothedWave) -> tuple[Indices, Floats]:
    """The row in which each C point becomes known, and its time."""
    heights = wave.values - scipy.ndimage.uniform_filter1d(wave.values, _BASELINE_SPAN)
    histories = frames(heights, wave.due_start + wave.rate_hz + _AFTER, wave.rate_hz)
    skews = skewness(histories[: wave.due_seconds])
    is_peak = np.zeros(wave.due_seconds * wave.rate_hz, dtype=bool)
    for polarity in set(np.sign(skews).tolist()):
        upright = polarity * heights
        tallest = scipy.ndimage.maximum_filter1d(
            upright, _BEFORE + _AFTER + 1, origin=(_BEFORE - _AFTER) // 2
        )
        is_top = upright == scipy.ndimage.maximum_filter1d(upright, 2 * _APART + 1)
        is_top &= upright > _MIN_SHARE_OF_TALLEST * tallest
        has_this_polarity = np.repeat(polarity * skews > _MIN_SKEW, wave.rate_hz)
        is_peak |= is_top[wave.due] & has_this_polarity
    peaks = wave.due_start + np.flatnonzero(is_peak & ~np.isnan(wave.times_s[wave.due]))
    rows = wave.rows(peaks)
    signs = np.sign(skews[rows])
    before, top, after = (signs * wave.values[peaks + offset] for offset in (-1, 0, 1))
    return rows, wave.times_s[peaks] + vertex_offset(before, top, after) / wave.rate_hz
