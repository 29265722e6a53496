"""The pulse wave's rate and height from its spectrum, which outlasts motion that hides pulses."""

import numpy as np

from affect_teleop.features.blocks import Blocks
from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import ChannelProcessor, Context, Tick
from affect_teleop.features.quality import flat_or_clipped, roughness
from affect_teleop.features.reasons import NOISE, Codes
from affect_teleop.features.streaming import Filter, RunningMedian, Tail, frames, vertex_offset
from affect_teleop.signals.recording import Floats

_CLIPPED_SHARE = 0.25
_NOISE_ROUGHNESS = 1.2
_RATE_HZ = 16
_SEGMENT_S = 8
_POINTS = 256
_BIN_HZ = _RATE_HZ / _POINTS
_BAND = slice(round(0.75 / _BIN_HZ), round(3.0 / _BIN_HZ) + 1)  # 45 to 180 a minute
_PEAK_BINS = np.arange(-2, 3)
_TAPER = np.hanning(_SEGMENT_S * _RATE_HZ + 1)[1:]


class PulseChannel(ChannelProcessor):
    """What makes a second of pulse wave unusable for any purpose."""

    min_rate_hz = _RATE_HZ
    max_rate_hz = 125

    def judge(self, blocks: Blocks) -> Codes:
        faults = flat_or_clipped(blocks.values, _CLIPPED_SHARE)
        faults[(faults == 0) & (roughness(blocks.values) > _NOISE_ROUGHNESS)] = NOISE
        return faults


class PulseSpectrum(PulseChannel):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "ppg")
        self._rate_bpm, self._log_height = Series(context.ledger), Series(context.ledger)
        self._purity = Series(context.ledger)

    def restart(self, rate_hz: int) -> None:
        self._high_pass = Filter(2, 0.5, "highpass", _RATE_HZ)
        self._tail = Tail((_SEGMENT_S - 1) * _RATE_HZ)
        self._median = RunningMedian(5)
        self._unfilled_s = _SEGMENT_S - 1

    def digest(self, blocks: Blocks, tick: Tick) -> None:
        wave = self._tail(self._high_pass(blocks.reduced(_RATE_HZ).values.ravel()))
        skipped = min(self._unfilled_s, len(blocks))
        self._unfilled_s -= skipped
        segments = frames(wave, len(_TAPER), _RATE_HZ)[skipped:]
        if not len(segments):
            return
        spectra = np.abs(np.fft.rfft(segments * _TAPER, _POINTS)) * (2 / _TAPER.sum())
        peaks = _BAND.start + spectra[:, _BAND].argmax(axis=1)
        around = spectra[np.arange(len(peaks))[:, None], peaks[:, None] + _PEAK_BINS]
        logs = np.log(around[:, 1:4].T + 1e-300)
        offsets = vertex_offset(*logs)
        first = blocks.first + skipped
        self._rate_bpm.put(first, self._median(60 * _BIN_HZ * (peaks + offsets)))
        self._log_height.put(first, logs[1] + 0.25 * (logs[2] - logs[0]) * offsets)
        band_power = (spectra[:, _BAND.start - 2 : _BAND.stop + 2] ** 2).sum(axis=1)
        self._purity.put(first, (around * around).sum(axis=1) / band_power)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return {
            "ppg_spectral_rate_bpm": windows.mean(self._rate_bpm),
            "ppg_spectral_rate_sd_bpm": windows.sd(self._rate_bpm),
            "ppg_spectral_log_height": windows.mean(self._log_height),
            "ppg_spectral_log_height_sd": windows.sd(self._log_height),
            "ppg_spectral_purity": windows.mean(self._purity),
        }
