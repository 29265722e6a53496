"""The photoplethysmogram (PPG, or pulse wave): its quality, its spectrum and its single pulses.

Rate and height by spectrum
---------------------------
Each second, the latest 8 s are tapered with a Hann window and transformed, and the strongest line
from 45 to 180 a minute is taken for the pulse. This outlasts motion that hides the single pulses,
but it follows the motion where that is the stronger.

Single pulses, in either polarity
---------------------------------
A pulse is a rise of the wave, smoothed at 6 Hz, that is steep compared with its neighbours.
"""

from typing import NamedTuple

import numpy as np

from affect_teleop.features.catalog import Feature
from affect_teleop.features.hrv import IRREGULAR, IntervalStatistics
from affect_teleop.features.motion import MotionProcessor
from affect_teleop.features.processor import ChannelProcessor, Events, ProcessorContext, Tick
from affect_teleop.features.quality import flat_or_clipped, is_outside, roughness
from affect_teleop.features.reasons import NOISE, Codes, first_reason, reason_code
from affect_teleop.features.streaming import (
    TINY,
    Blocks,
    ButterworthFilter,
    Flags,
    Indices,
    RunLength,
    RunningMean,
    RunningMedian,
    SmoothedWave,
    Smoother,
    Tail,
    frames,
    skewness,
    vertex_offset,
)
from affect_teleop.features.windows import MaximumSeries, ValueSeries, Windows
from affect_teleop.signals.recording import Floats

_NO_PULSE = reason_code("no steady pulse")

_CLIPPED_SHARE = 0.25
_NOISE_ROUGHNESS = 1.2

_RATE_HZ = 16
_SEGMENT_S = 8
_TAPER = np.hanning(_SEGMENT_S * _RATE_HZ + 1)[1:]
_FFT_POINTS = 256
_BIN_HZ = _RATE_HZ / _FFT_POINTS
_BAND = slice(round(0.75 / _BIN_HZ), round(3.0 / _BIN_HZ) + 1)
_LINE_BINS = np.arange(-2, 3)  # the bins of a line, around its peak
_WIDE_BAND = slice(_BAND.start - 2, _BAND.stop + 2)  # this holds the whole of any line in the band

_EVIDENCE_MEMORY_S = 30
_NOISE_PURITY = 0.35  # noise has about 0.3, and a wrist in motion 0.4 or more
_CLEAR_PURITY = 0.37
_NOISE_PERIODICITY = 0.42
_CLEAR_PERIODICITY = 0.44
_PERIODS = slice(_RATE_HZ // 3, 2 * _RATE_HZ)  # in samples
_LONGEST_GESTURE_S = 90
_MIN_SHARE_OF_FASTER = 0.2  # a faster line is hum that a slow converter has folded down


class PpgProcessor(ChannelProcessor):
    """The base of both PPG processors. It rejects the seconds that are unusable for any purpose."""

    channels = ("ppg",)
    max_rate_hz = 125
    clipping_span_s = 5

    def check_quality(self, blocks: Blocks) -> Codes:
        return first_reason(
            flat_or_clipped(blocks.values, _CLIPPED_SHARE),
            (roughness(blocks.values) > _NOISE_ROUGHNESS, NOISE),
        )


class PpgSpectrumProcessor(PpgProcessor):
    """Follows the strongest line in the spectrum of the pulse wave."""

    gives = (
        Feature("ppg_spectral_rate_bpm", "1/min", "mean rate of the line", min_window_s=10),
        Feature("ppg_spectral_rate_sd_bpm", "1/min", "SD of the line's rate", min_window_s=10),
        Feature("ppg_spectral_log_height", "ln au", "mean log of its amplitude", min_window_s=10),
        Feature("ppg_spectral_log_height_sd", "ln au", "SD of that logarithm", min_window_s=10),
        Feature("ppg_spectral_purity", "share", "its mean share of the power", min_window_s=10),
    )
    min_rate_hz = _RATE_HZ
    column_order = 60

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._rate_bpm = ValueSeries(context.store)
        self._log_height = ValueSeries(context.store)
        self._purity = ValueSeries(context.store)
        self._evidence = _PulseEvidence()

    def restart(self, rate_hz: int) -> None:
        self._high_pass = ButterworthFilter(2, 0.5, "highpass", _RATE_HZ)
        self._tail = Tail((_SEGMENT_S - 1) * _RATE_HZ)
        self._median_rate = RunningMedian(5)
        self._unfilled_s = _SEGMENT_S - 1  # until the first whole segment

    def process(self, blocks: Blocks, tick: Tick) -> Codes:
        wave = self._tail(self._high_pass(blocks.reduced(_RATE_HZ).values.ravel()))
        skipped = min(self._unfilled_s, len(blocks))
        self._unfilled_s -= skipped
        segments = frames(wave, len(_TAPER), _RATE_HZ)[skipped:]
        reasons = np.zeros(len(blocks), dtype=np.int64)
        if not len(segments):
            return reasons

        spectra = np.abs(np.fft.rfft(segments * _TAPER, _FFT_POINTS)) * (2 / _TAPER.sum())
        peaks, lines, purity = _strongest_lines(spectra)
        # A parabola through the logarithms of the three middle bins gives the line's true top.
        below, at, above = np.log(lines[:, 1:4].T + TINY)
        offsets = vertex_offset(below, at, above)
        first = blocks.first + skipped
        self._rate_bpm.put(first, self._median_rate(60 * _BIN_HZ * (peaks + offsets)))
        self._log_height.put(first, at + 0.25 * (above - below) * offsets)
        self._purity.put(first, purity)

        reasons[skipped:] = np.where(self._evidence.shows_a_pulse(spectra, purity), 0, _NO_PULSE)
        return reasons

    def features(self, windows: Windows) -> dict[str, Floats]:
        return {
            "ppg_spectral_rate_bpm": windows.mean(self._rate_bpm),
            "ppg_spectral_rate_sd_bpm": windows.sd(self._rate_bpm),
            "ppg_spectral_log_height": windows.mean(self._log_height),
            "ppg_spectral_log_height_sd": windows.sd(self._log_height),
            "ppg_spectral_purity": windows.mean(self._purity),
        }


def _strongest_lines(spectra: Floats) -> tuple[Indices, Floats, Floats]:
    """Each spectrum's highest bin in the band, the bins around it, and their purity.

    Purity is the share of the band's power that lies in those bins.
    """
    peaks = _BAND.start + spectra[:, _BAND].argmax(axis=1)
    lines = spectra[np.arange(len(peaks))[:, None], peaks[:, None] + _LINE_BINS]
    band_power = (spectra[:, _WIDE_BAND] ** 2).sum(axis=1) + TINY
    return peaks, lines, (lines * lines).sum(axis=1) / band_power


class _PulseEvidence:
    """Decides whether the latest 30 s show a pulse: one strong line, or a wave that repeats.

    A single segment of smooth noise can pass for a pulse, but half a minute of them cannot. The
    means start just short of their limits, so that a clear pulse is believed at once.
    """

    def __init__(self) -> None:
        self._purity = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_PURITY - 0.02)
        self._slope_purity = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_PURITY - 0.02)
        self._periodicity = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_PERIODICITY - 0.003)
        self._unclear_s = RunLength(head_start=_LONGEST_GESTURE_S)

    def shows_a_pulse(self, spectra: Floats, purity: Floats) -> Flags:
        slope_spectra = spectra * np.arange(spectra.shape[1])
        # A slow, sharp pulse spreads over several harmonics and so is impure, but it repeats.
        autocorrelation = np.fft.irfft(slope_spectra * slope_spectra)
        periodicity = self._periodicity(
            autocorrelation[:, _PERIODS].max(axis=1) / (autocorrelation[:, 0] + TINY)
        )
        # Drift piles up at the lower edge of the band like a slow pulse, but its slope is white.
        # A gesture looks the same, so this is forgiven for a while after a clear pulse. Forgiving
        # it for 50 s less would cost another 5 % of the windows of real wrists.
        _, _, slope_purity = _strongest_lines(slope_spectra)
        is_clear = self._slope_purity(slope_purity) >= _CLEAR_PURITY
        is_clear |= periodicity >= _CLEAR_PERIODICITY
        is_drift = self._unclear_s(~is_clear) > _LONGEST_GESTURE_S
        has_line = (self._purity(purity) >= _NOISE_PURITY) & ~is_drift

        faster = spectra[:, _WIDE_BAND.stop :].max(axis=1)
        is_in_band = spectra[:, _WIDE_BAND].max(axis=1) > _MIN_SHARE_OF_FASTER * faster
        shows_a_pulse: Flags = is_in_band & (has_line | (periodicity >= _NOISE_PERIODICITY))
        return shows_a_pulse


_MOVING = reason_code("the limb is moving")
_NO_SINGLE_PULSE = reason_code("no pulse for 3 s")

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
        return first_reason((is_moving, _MOVING), (silent_s >= _SILENCE_S, _NO_SINGLE_PULSE))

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
