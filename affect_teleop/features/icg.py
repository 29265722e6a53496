"""The impedance cardiogram (ICG, dZ/dt), and the pre-ejection period (PEP) that it gives with ECG.

The ICG alone gives its C points, the peaks of the wave that each ejection of blood makes. Base
impedance is not an input, so it is not checked.

The PEP runs from the Q point of the ECG to the B point of dZ/dt. The points are sought around each
R peak, after hum of 50 and 60 Hz has been subtracted.

Q
    Back from the R wave's steepest rise to where the slope is under 3 % of it. That is the trough
    of the Q wave, which is what PEPbench labels. If it does not lie 12 to 70 ms before R, Q is
    taken to be 40 ms before R. Noise in the ECG moves Q later, and so shortens the period.
C
    The highest peak of dZ/dt from 60 to 350 ms after R. The skewness of the latest 11 beats tells
    which way is up.
B
    Back from the steepest rise before C to where the slope is under 3 % of it, or to a notch. This
    departs from the textbook rule, the largest second derivative, which lies 10 ms after
    PEPbench's labels.
"""

import numpy as np
import scipy

from affect_teleop.features.catalog import Feature
from affect_teleop.features.ecg import EcgProcessor
from affect_teleop.features.hrv import IRREGULAR, IntervalStatistics
from affect_teleop.features.processor import (
    ChannelProcessor,
    Events,
    Processor,
    ProcessorContext,
    Tick,
)
from affect_teleop.features.quality import flat_or_clipped, is_mains, is_outside, roughness
from affect_teleop.features.reasons import MAINS, NOISE, Codes, first_reason, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Indices,
    RecentSamples,
    RunLength,
    RunningMedian,
    SmoothedWave,
    Smoother,
    frames,
    skewness,
    vertex_offset,
)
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


_NEIGHBOURS = 11
_TOLERANCE_MS = 30.0  # a period counts if it is this close to the median of its neighbours
_COUNT_TOLERANCE = 0.1  # by this share, the numbers of R peaks and C points may differ

# Both signals are sampled anew around each R peak, at these offsets from it.
_STEP_S = 0.002
_ECG_OFFSETS_S = np.arange(-130, 25, dtype=np.float64) * _STEP_S
_ICG_OFFSETS_S = np.arange(-15, 200, dtype=np.float64) * _STEP_S

_USUAL_Q_S = -0.04
_Q_RANGE_S = (-0.07, -0.012)
_NEAR_R = slice(int(_ECG_OFFSETS_S.searchsorted(-0.09)), None)
_IS_R_UPSTROKE = (_ECG_OFFSETS_S > -0.04) & (_ECG_OFFSETS_S < 0)
_IS_IN_C_RANGE = (_ICG_OFFSETS_S > 0.06) & (_ICG_OFFSETS_S < 0.35)
_LONGEST_RISE = round(0.1 / _STEP_S)  # samples from the steepest point to C
_LEVEL_SHARE = 0.03  # a slope below this share of the steepest is level
_NOTCH_SHARE = 0.4  # a slope that dips below this share and grows again marks a notch


class PepProcessor(Processor):
    """Measures the period of each beat, and reports it among the `ejections`."""

    channels = ("icg", "ecg")
    gives = (
        Feature("icg_pep_mean_ms", "ms", "mean pre-ejection period", min_window_s=30),
        Feature("icg_pep_sd_ms", "ms", "SD of the pre-ejection period", min_window_s=60),
    )
    min_rate_hz = 500
    reason_if_undefined = "the ejections do not follow the ECG's beats"
    column_order = 20

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        ecg: EcgProcessor = context.require("ecg")
        icg: IcgProcessor = context.require("icg")
        self._ecg = ecg.recent_samples = ecg.recent_samples or RecentSamples()
        self._icg = icg.recent_samples = icg.recent_samples or RecentSamples()
        self._c_points = icg.c_points
        self._beats = ValueSeries(context.store)
        self._periods_ms = ValueSeries(context.store)
        self._usual_skew = RunningMedian(_NEIGHBOURS)
        self._usual_ms = RunningMedian(_NEIGHBOURS)

    def update(self, tick: Tick) -> None:
        for beats in tick.events.get("beats", []):
            if len(beats.times_s):
                self._beats.add(beats.known, np.ones(len(beats.known)))
                ejections = self._find_ejections(beats)
                tick.report("ejections", ejections)
                periods_ms = ejections.columns["pep_ms"]
                is_usual = abs(periods_ms - self._usual_ms(periods_ms)) <= _TOLERANCE_MS
                self._periods_ms.add(ejections.known[is_usual], periods_ms[is_usual])

    def features(self, windows: Windows) -> dict[str, Floats]:
        beats = windows.count(self._beats)
        # The edges of a window may part one more R peak from its C point.
        agrees = abs(windows.count(self._c_points) - beats) <= _COUNT_TOLERANCE * beats + 1
        agrees &= windows.count(self._periods_ms) >= self.settings.min_coverage * beats
        return {
            "icg_pep_mean_ms": np.where(agrees, windows.mean(self._periods_ms), np.nan),
            "icg_pep_sd_ms": np.where(agrees, windows.sd(self._periods_ms), np.nan),
        }

    def _find_ejections(self, beats: Events) -> Events:
        """The beats that have a plausible period, timed at their Q points."""
        icg_rows = self._icg.around(beats.times_s, _ICG_OFFSETS_S)
        is_whole = ~np.isnan(icg_rows).any(axis=1)
        icg_rows = icg_rows[is_whole]
        r_s = beats.times_s[is_whole]
        q_s = _q_points_s(self._ecg.around(r_s, _ECG_OFFSETS_S))
        polarity = np.sign(self._usual_skew(skewness(icg_rows)))
        b_s, c_s = _b_and_c_points_s(polarity[:, None] * icg_rows)

        periods_ms = 1000 * (b_s - q_s)
        keep = ~np.isnan(periods_ms) & ~is_outside(periods_ms, self.settings.pep_range_ms)
        columns = {"pep_ms": periods_ms[keep], "b_s": (r_s + b_s)[keep], "c_s": (r_s + c_s)[keep]}
        return Events((r_s + q_s)[keep], beats.known[is_whole][keep], columns)


class _Cleaner:
    """Removes mains hum from the rows around the beats, and smooths them with a Gaussian.

    Sines of 50 and 60 Hz are fitted to each row up to `fit_until_s`, and subtracted from all of it.
    A notch filter would blur the feet of the waves.
    """

    def __init__(self, offsets_s: Floats, *, fit_until_s: float, smoothing_sd_s: float) -> None:
        phases = 2 * np.pi * np.outer([50, 60], offsets_s)
        self._waves = np.concatenate([np.sin(phases), np.cos(phases)])
        self._fitted = int(offsets_s.searchsorted(fit_until_s))
        taper = np.hanning(self._fitted)
        waves_and_offset = np.vstack([self._waves[:, : self._fitted], np.ones(self._fitted)])
        self._fit = np.linalg.pinv(waves_and_offset * taper)[:, : len(self._waves)].T * taper

        reach = round(3 * smoothing_sd_s / _STEP_S)
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) * _STEP_S / smoothing_sd_s) ** 2)
        self._kernel = weights / weights.sum()

    def __call__(self, rows: Floats) -> Floats:
        amplitudes = np.einsum("bt,wt->bw", rows[:, : self._fitted], self._fit)
        hum = np.einsum("bw,wt->bt", amplitudes, self._waves)
        return np.asarray(scipy.ndimage.correlate1d(rows - hum, self._kernel))


_clean_ecg = _Cleaner(_ECG_OFFSETS_S, fit_until_s=-0.05, smoothing_sd_s=0.002)
_clean_icg = _Cleaner(_ICG_OFFSETS_S, fit_until_s=np.inf, smoothing_sd_s=0.006)


def _q_points_s(ecg_rows: Floats) -> Floats:
    """The Q point of each row, in seconds after R, so negative. Either polarity will do."""
    at_r = ecg_rows[:, _ECG_OFFSETS_S.searchsorted(0)]
    polarity = np.sign(at_r - ecg_rows[:, _NEAR_R].mean(axis=1))
    slopes = np.diff(_clean_ecg(ecg_rows * polarity[:, None]), axis=1)
    steepest = np.where(_IS_R_UPSTROKE[1:], slopes, -np.inf).argmax(axis=1)
    feet_s = _ECG_OFFSETS_S[0] + _STEP_S * _feet(slopes, steepest, notch_share=0)
    return np.where((_Q_RANGE_S[0] < feet_s) & (feet_s < _Q_RANGE_S[1]), feet_s, _USUAL_Q_S)


def _b_and_c_points_s(upright_icg_rows: Floats) -> tuple[Floats, Floats]:
    """The B and C points of each row, in seconds after R. B is NaN if the rise has no foot."""
    smooth = _clean_icg(upright_icg_rows)
    slopes = np.diff(smooth, axis=1)
    is_top = (slopes[:, :-1] > 0) & (slopes[:, 1:] <= 0) & _IS_IN_C_RANGE[1:-1]
    peaks = 1 + np.where(is_top, smooth[:, 1:-1], -np.inf).argmax(axis=1)
    before_peak = peaks[:, None] - np.arange(slopes.shape[1])
    is_upstroke = (before_peak > 0) & (before_peak <= _LONGEST_RISE)
    steepest = np.where(is_upstroke, slopes, -np.inf).argmax(axis=1)
    feet = _feet(slopes, steepest, _NOTCH_SHARE)
    return _ICG_OFFSETS_S[0] + _STEP_S * feet, _ICG_OFFSETS_S[peaks]


def _feet(slopes: Floats, steepest: Indices, notch_share: float) -> Floats:
    """The last level point or notch before each row's steepest slope, in samples, or NaN."""
    rows = np.arange(len(slopes))
    shares = slopes / slopes[rows, steepest][:, None]
    is_level = shares[:, 1:] <= _LEVEL_SHARE
    is_notch = (shares[:, 1:] < notch_share) & (shares[:, 1:] < shares[:, :-1])
    places = np.arange(1, shares.shape[1])
    is_foot = (is_level | is_notch) & (places < steepest[:, None])
    feet = (is_foot * places).max(axis=1)
    level = shares[rows, feet]
    rising = shares[rows, feet + 1]
    between = np.clip((_LEVEL_SHARE - level) / (rising - level), 0, 1)
    return np.where(feet > 0, feet + 0.5 + between, np.nan)  # a slope lies between two samples
