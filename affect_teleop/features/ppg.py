"""The photoplethysmogram (PPG, or pulse wave): its quality, and its rate and height by spectrum.

Each second, the latest 8 s are tapered with a Hann window and transformed, and the strongest line
from 45 to 180 a minute is taken for the pulse. This outlasts motion that hides the single pulses of
`pulses`, but it follows the motion where that is the stronger.
"""

import numpy as np

from affect_teleop.features.catalog import Feature
from affect_teleop.features.processor import ChannelProcessor, ProcessorContext, Tick
from affect_teleop.features.quality import flat_or_clipped, roughness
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
    Tail,
    frames,
)
from affect_teleop.features.waves import vertex_offset
from affect_teleop.features.windows import ValueSeries, Windows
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
