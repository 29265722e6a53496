"""Surface EMG: its envelope and its spectrum."""

from functools import lru_cache

import numpy as np
import scipy

from affect_teleop.features.blocks import Blocks, Flags, Indices
from affect_teleop.features.ledger import Series, Track, Windows
from affect_teleop.features.processor import ChannelProcessor, Context, Tick
from affect_teleop.features.quality import flat_or_piled_up
from affect_teleop.features.reasons import MAINS, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.streaming import Filter, RunningMean
from affect_teleop.signals.recording import Floats

_TOO_WEAK = reason_code("too weak for a muscle")
_TOO_STRONG = reason_code("too strong for a muscle")

_UV_PER_MV = 1000
_LOW_HZ, _HIGH_HZ = 20.0, 450  # van Boxtel
_ENVELOPE_HZ = 10
_BAND_HZ = 5
_BAND_STARTS_HZ = np.arange(-2, _HIGH_HZ, _BAND_HZ).clip(0)  # centred on multiples of 5 Hz
_HUM_BINS = np.array([-1, 0, 1])
_NEIGHBOUR_BINS = np.array([-6, -5, -4, -3, 3, 4, 5, 6])
_HUM_RATIO = 5
_TILT_S = 10
_MIN_TILT = 1.2  # between the halves of the band; a tense muscle has far more power in the lower
# Fainter white noise may be the amplifier's own over a relaxed muscle. Dropping it would leave only
# the tense seconds in a window's mean.
_LOUD_UV = 10


class Muscle(ChannelProcessor):
    """Each second's Fourier transform has bins of 1 Hz, and serves as notch and low-pass too."""

    min_rate_hz = 500
    max_rate_hz = 5000

    def __init__(self, context: Context, site: str) -> None:
        super().__init__(context, f"emg_{site}")
        settings, ledger = self.settings, context.ledger
        is_shoulder = site == "trapezius"
        self._range_uv = (
            settings.shoulder_emg_range_uv if is_shoulder else settings.face_emg_range_uv
        )
        self._envelope_uv = Series(ledger)
        self._power, self._power_moment = Series(ledger), Series(ledger)
        self._bands = Track(ledger, len(_BAND_STARTS_HZ))
        self._halves = RunningMean(_TILT_S, prior=0.0)

    def judge(self, blocks: Blocks) -> Codes:
        return flat_or_piled_up(blocks.values)

    def restart(self, rate_hz: int) -> None:
        self._high_pass = Filter(4, _LOW_HZ, "highpass", rate_hz)

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        rate_hz, first = blocks.rate_hz, blocks.first
        top_hz = min(_HIGH_HZ, int(0.45 * rate_hz))
        spectra = scipy.fft.rfft(self._high_pass(blocks.values))
        spectra[:, top_hz:] = 0
        passed = spectra[:, :top_hz]
        powers = passed.real**2 + passed.imag**2

        power_with_hum = powers.sum(axis=1)
        hum, neighbours = _mains_bins(self.settings.mains_candidates_hz, top_hz)
        found, usual = powers[:, hum], powers[:, neighbours].sum(axis=2, keepdims=True)
        usual /= len(_NEIGHBOUR_BINS)
        # Hum is cut down to its neighbours' level, so a channel without any loses nothing.
        kept = np.where(found > _HUM_RATIO * usual, usual / found, 1.0)
        powers[:, hum] = found * kept
        spectra[:, hum] *= np.sqrt(kept)
        power = powers.sum(axis=1)

        rms_uv = np.sqrt(power) * (_UV_PER_MV * 2**0.5 / rate_hz)
        is_rectified = _is_rectified(blocks.values)
        faults = first_fault(
            (power < 0.5 * power_with_hum, MAINS),
            (rms_uv < self._range_uv[0], _TOO_WEAK),
            (rms_uv > self._range_uv[1], _TOO_STRONG),
            (self._is_white(powers) & (rms_uv > _LOUD_UV) & ~is_rectified, NOISE),
        )
        is_good = faults == 0
        rectified = np.abs(scipy.fft.irfft(spectra, rate_hz, overwrite_x=True))
        rectified[is_rectified] = blocks.values[is_rectified]
        envelope = Blocks(first, rectified, blocks.start_s, blocks.period_s).reduced(_ENVELOPE_HZ)
        self._envelope_uv.put(first, _UV_PER_MV * envelope.values, where=is_good)
        powers[~is_good | is_rectified] = 0
        self._power.put(first, powers.sum(axis=1))
        self._power_moment.put(first, np.einsum("sf,f->s", powers, np.arange(float(top_hz))))
        starts_hz = _BAND_STARTS_HZ[: _BAND_STARTS_HZ.searchsorted(top_hz)]
        self._bands.put(first, np.add.reduceat(powers, starts_hz, axis=1))
        return faults

    def _is_white(self, powers: Floats) -> Flags:
        """Over some seconds, so that the quiet between two contractions still counts."""
        width = (powers.shape[1] - int(_LOW_HZ) - _BAND_HZ) // 2
        halves = self._halves(powers[:, -2 * width :].reshape(-1, 2, width).sum(axis=2))
        verdicts: Flags = halves.max(axis=1) < _MIN_TILT * halves.min(axis=1)
        return verdicts

    def measure(self, windows: Windows) -> dict[str, Floats]:
        name = self.channels[0]
        bands = windows.summed(self._bands)
        below = bands.cumsum(axis=1)
        half = below[:, -1] / 2
        middle = (below >= half[:, None]).argmax(axis=1)
        rows = np.arange(len(bands))
        place = middle + 1 - (below[rows, middle] - half) / bands[rows, middle]
        return {
            f"{name}_mean_uv": windows.mean(self._envelope_uv),
            f"{name}_slope_uv_per_min": windows.slope_per_min(self._envelope_uv),
            f"{name}_sd_uv": windows.sd(self._envelope_uv),
            f"{name}_mean_freq_hz": windows.total(self._power_moment) / windows.total(self._power),
            f"{name}_median_freq_hz": _BAND_HZ * (place - 0.5),
        }


def _is_rectified(values: Floats) -> Flags:
    """A rectified signal keeps coming down to zero, and never passes it."""
    sample = values[:, ::5]
    lowest = sample.min(axis=1)
    verdicts: Flags = (lowest >= 0) & (lowest < 0.02 * sample.max(axis=1))
    return verdicts


@lru_cache(maxsize=16)
def _mains_bins(mains_hz: tuple[int, ...], top_hz: int) -> tuple[Indices, Indices]:
    """A row per harmonic: its own bins, and those beside it."""
    reach = _NEIGHBOUR_BINS.max()
    harmonics = np.unique(np.concatenate([np.arange(hz, top_hz - reach, hz) for hz in mains_hz]))
    return harmonics[:, None] + _HUM_BINS, harmonics[:, None] + _NEIGHBOUR_BINS
