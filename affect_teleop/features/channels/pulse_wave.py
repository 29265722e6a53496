"""The pulse wave's rate and height from its spectrum, which outlasts motion that hides pulses."""

import numpy as np

from affect_teleop.features.blocks import Blocks, Flags, Indices
from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import ChannelProcessor, Context, Tick
from affect_teleop.features.quality import flat_or_clipped, roughness
from affect_teleop.features.reasons import NOISE, Codes, first_fault, reason_code
from affect_teleop.features.streaming import (
    Filter,
    RunningMean,
    RunningMedian,
    Streak,
    Tail,
    frames,
    vertex_offset,
)
from affect_teleop.signals.recording import Floats

_NO_PULSE = reason_code("no steady pulse")

_CLIPPED_SHARE = 0.25
_NOISE_ROUGHNESS = 1.2
_RATE_HZ = 16
_SEGMENT_S = 8
_POINTS = 256
_BIN_HZ = _RATE_HZ / _POINTS
_BAND = slice(round(0.75 / _BIN_HZ), round(3.0 / _BIN_HZ) + 1)  # 45 to 180 a minute
_PEAK_BINS = np.arange(-2, 3)
_WIDE_BAND = slice(_BAND.start - 2, _BAND.stop + 2)
_EVIDENCE_MEMORY_S = 30
_NOISE_PURITY = 0.35  # noise has about 0.3, and a wrist in motion 0.4 or more
_CLEAR_PURITY = 0.37
_LONGEST_GESTURE_S = 90
_NOISE_LIKENESS, _CLEAR_LIKENESS = 0.42, 0.44
_MIN_SHARE_OF_FASTER = 0.2  # hum that a slow converter has folded down repeats itself too
_LAGS = slice(_RATE_HZ // 3, 2 * _RATE_HZ)
_TAPER = np.hanning(_SEGMENT_S * _RATE_HZ + 1)[1:]


class PulseChannel(ChannelProcessor):
    """What makes a second of pulse wave unusable for any purpose."""

    min_rate_hz = _RATE_HZ
    max_rate_hz = 125
    rails_s = 5

    def judge(self, blocks: Blocks) -> Codes:
        return first_fault(
            flat_or_clipped(blocks.values, _CLIPPED_SHARE),
            (roughness(blocks.values) > _NOISE_ROUGHNESS, NOISE),
        )


class PulseSpectrum(PulseChannel):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "ppg")
        self._rate_bpm, self._log_height = Series(context.ledger), Series(context.ledger)
        self._purity = Series(context.ledger)
        self._evidence = _Evidence()

    def restart(self, rate_hz: int) -> None:
        self._high_pass = Filter(2, 0.5, "highpass", _RATE_HZ)
        self._tail = Tail((_SEGMENT_S - 1) * _RATE_HZ)
        self._median = RunningMedian(5)
        self._unfilled_s = _SEGMENT_S - 1

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        wave = self._tail(self._high_pass(blocks.reduced(_RATE_HZ).values.ravel()))
        skipped = min(self._unfilled_s, len(blocks))
        self._unfilled_s -= skipped
        segments = frames(wave, len(_TAPER), _RATE_HZ)[skipped:]
        faults = np.zeros(len(blocks), dtype=np.int64)
        if not len(segments):
            return faults
        spectra = np.abs(np.fft.rfft(segments * _TAPER, _POINTS)) * (2 / _TAPER.sum())
        peaks, around, purity = _strongest(spectra)
        logs = np.log(around[:, 1:4].T + 1e-300)
        offsets = vertex_offset(*logs)
        first = blocks.first + skipped
        self._rate_bpm.put(first, self._median(60 * _BIN_HZ * (peaks + offsets)))
        self._log_height.put(first, logs[1] + 0.25 * (logs[2] - logs[0]) * offsets)
        self._purity.put(first, purity)

        faults[skipped:] = _NO_PULSE * ~self._evidence.shows_a_pulse(spectra, purity)
        return faults

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return {
            "ppg_spectral_rate_bpm": windows.mean(self._rate_bpm),
            "ppg_spectral_rate_sd_bpm": windows.sd(self._rate_bpm),
            "ppg_spectral_log_height": windows.mean(self._log_height),
            "ppg_spectral_log_height_sd": windows.sd(self._log_height),
            "ppg_spectral_purity": windows.mean(self._purity),
        }


def _strongest(spectra: Floats) -> tuple[Indices, Floats, Floats]:
    """Each spectrum's highest bin in the band, the bins around it, and their share of the power."""
    peaks = _BAND.start + spectra[:, _BAND].argmax(axis=1)
    around = spectra[np.arange(len(peaks))[:, None], peaks[:, None] + _PEAK_BINS]
    band_power = (spectra[:, _WIDE_BAND] ** 2).sum(axis=1) + 1e-300
    return peaks, around, (around * around).sum(axis=1) / band_power


class _Evidence:
    """One segment of smooth noise can pass for a pulse; half a minute of them cannot."""

    def __init__(self) -> None:
        self._purity = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_PURITY - 0.02)
        self._slope_purity = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_PURITY - 0.02)
        self._likeness = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_LIKENESS - 0.003)
        self._unclear = Streak(_LONGEST_GESTURE_S)

    def shows_a_pulse(self, spectra: Floats, purity: Floats) -> Flags:
        slopes = spectra * np.arange(spectra.shape[1])
        # A slow, sharp pulse spreads over several harmonics, but it repeats itself.
        products = np.fft.irfft(slopes * slopes)
        likeness = products[:, _LAGS].max(axis=1) / (products[:, 0] + 1e-300)
        likeness = self._likeness(likeness)
        # Drift piles up at the band's lower edge like a slow pulse, but its slope is white. So
        # does a gesture, which is why this is forgiven for a while after a clear pulse.
        slope_purity = self._slope_purity(_strongest(slopes)[2])
        is_clear = (likeness >= _CLEAR_LIKENESS) | (slope_purity >= _CLEAR_PURITY)
        is_drift = self._unclear(~is_clear) > _LONGEST_GESTURE_S
        has_line = (self._purity(purity) >= _NOISE_PURITY) & ~is_drift
        faster = spectra[:, _WIDE_BAND.stop :].max(axis=1)
        is_in_band = spectra[:, _WIDE_BAND].max(axis=1) > _MIN_SHARE_OF_FASTER * faster
        verdicts: Flags = is_in_band & (has_line | (likeness >= _NOISE_LIKENESS))
        return verdicts
