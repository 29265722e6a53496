"""Surface electromyography (EMG) of three muscles: its envelope and its spectrum.

The band is 20 to 450 Hz, after van Boxtel, and at most 0.45 of the sampling rate. The envelope is
the mean of the rectified signal over each 100 ms. A channel that is already rectified gives only
the envelope's features, and one that is already smoothed cannot be used.
"""

from functools import lru_cache

import numpy as np
import scipy

from affect_teleop.features.catalog import Feature
from affect_teleop.features.processor import ChannelProcessor, ProcessorContext, Tick
from affect_teleop.features.quality import flat_or_piled_up
from affect_teleop.features.reasons import MAINS, NOISE, Codes, first_reason, reason_code
from affect_teleop.features.streaming import Blocks, ButterworthFilter, Flags, Indices, RunningMean
from affect_teleop.features.windows import ValueSeries, VectorSeries, Windows
from affect_teleop.signals.recording import Floats

_TOO_WEAK = reason_code("too weak for a muscle")
_TOO_STRONG = reason_code("too strong for a muscle")

UV_PER_MV = 1000
_LOW_HZ = 20
_HIGH_HZ = 450
_ENVELOPE_HZ = 10
# The median frequency is interpolated in narrow bands, so a pure tone reads to the nearest 5 Hz.
_BAND_HZ = 5
_BAND_STARTS_HZ = np.arange(-2, _HIGH_HZ, _BAND_HZ).clip(0)  # centred on multiples of 5 Hz

_HUM_BINS = np.array([-1, 0, 1])  # around each harmonic of the mains
_NEIGHBOUR_BINS = np.array([-6, -5, -4, -3, 3, 4, 5, 6])
_HUM_RATIO = 5  # a bin with this many times the power of its neighbours is hum

_WHITENESS_S = 10  # this is long enough that the quiet between two contractions does not count
_MIN_HALVES_RATIO = 1.2  # a tense muscle has far more power in the lower half of the band
# Fainter white noise may be the amplifier's own over a relaxed muscle. Rejecting it would leave
# only the tense seconds in a window's mean.
_LOUD_UV = 10


def _emg_features(channel: str) -> tuple[Feature, ...]:
    return (
        Feature(f"{channel}_mean_uv", "µV", "mean of the envelope", min_window_s=5),
        Feature(f"{channel}_slope_uv_per_min", "µV/min", "slope of the envelope", min_window_s=30),
        Feature(f"{channel}_sd_uv", "µV", "SD of the envelope", min_window_s=5),
        Feature(
            f"{channel}_mean_freq_hz", "Hz", "mean frequency", min_window_s=5, min_rate_hz=1000
        ),
        Feature(
            f"{channel}_median_freq_hz", "Hz", "median frequency", min_window_s=5, min_rate_hz=1000
        ),
    )


class EmgProcessor(ChannelProcessor):
    """The base of each muscle's processor.

    Each second is transformed into bins of 1 Hz. That one transform gives the spectrum, and also
    serves as the low-pass and as the filter for mains hum.
    """

    min_rate_hz = 500
    max_rate_hz = 5000
    reason_if_undefined = "already rectified"

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._envelope_uv = ValueSeries(context.store)
        self._power = ValueSeries(context.store)
        self._power_times_hz = ValueSeries(context.store)
        self._band_powers = VectorSeries(context.store, len(_BAND_STARTS_HZ))
        self._mean_half_powers = RunningMean(_WHITENESS_S, prior=0.0)

    @property
    def range_uv(self) -> tuple[float, ...]:
        """The plausible RMS of this muscle."""
        return self.settings.face_emg_range_uv

    def check_quality(self, blocks: Blocks) -> Codes:
        return flat_or_piled_up(blocks.values)

    def restart(self, rate_hz: int) -> None:
        self._high_pass = ButterworthFilter(4, _LOW_HZ, "highpass", rate_hz)

    def process(self, blocks: Blocks, tick: Tick) -> Codes:
        top_hz = min(_HIGH_HZ, int(0.45 * blocks.rate_hz))
        spectra = scipy.fft.rfft(self._high_pass(blocks.values))
        spectra[:, top_hz:] = 0
        passed = spectra[:, :top_hz]
        powers = passed.real**2 + passed.imag**2
        power_with_hum = powers.sum(axis=1)
        self._remove_hum(spectra, powers)
        power = powers.sum(axis=1)

        rms_uv = np.sqrt(power) * (UV_PER_MV * 2**0.5 / blocks.rate_hz)
        is_rectified = _is_rectified(blocks.values)
        weakest_uv, strongest_uv = self.range_uv
        reasons = first_reason(
            (power < 0.5 * power_with_hum, MAINS),
            (rms_uv < weakest_uv, _TOO_WEAK),
            (rms_uv > strongest_uv, _TOO_STRONG),
            (self._is_white(powers) & (rms_uv > _LOUD_UV) & ~is_rectified, NOISE),
        )
        is_usable = reasons == 0

        sizes = np.abs(scipy.fft.irfft(spectra, blocks.rate_hz, overwrite_x=True))
        sizes[is_rectified] = blocks.values[is_rectified]
        envelope = Blocks(blocks.first, sizes, blocks.start_s, blocks.period_s).reduced(
            _ENVELOPE_HZ
        )
        self._envelope_uv.put(blocks.first, UV_PER_MV * envelope.values, where=is_usable)
        powers[~is_usable | is_rectified] = 0
        self._store_spectra(blocks.first, powers)
        return reasons

    def features(self, windows: Windows) -> dict[str, Floats]:
        mean_hz = windows.total(self._power_times_hz) / windows.total(self._power)
        return {
            f"{self.channel}_mean_uv": windows.mean(self._envelope_uv),
            f"{self.channel}_slope_uv_per_min": windows.slope_per_min(self._envelope_uv),
            f"{self.channel}_sd_uv": windows.sd(self._envelope_uv),
            f"{self.channel}_mean_freq_hz": mean_hz,
            f"{self.channel}_median_freq_hz": _median_hz(windows.summed(self._band_powers)),
        }

    def _remove_hum(self, spectra: np.ndarray, powers: Floats) -> None:
        """Cut each harmonic that stands out down to its neighbours' level, in both arrays.

        Unlike a notch filter, this takes nothing from a channel that has no hum.
        """
        hum, neighbours = _mains_bins(self.settings.mains_candidates_hz, powers.shape[1])
        found = powers[:, hum]
        usual = powers[:, neighbours].sum(axis=2, keepdims=True) / len(_NEIGHBOUR_BINS)
        kept_share = np.where(found > _HUM_RATIO * usual, usual / found, 1.0)
        powers[:, hum] = found * kept_share
        spectra[:, hum] *= np.sqrt(kept_share)

    def _is_white(self, powers: Floats) -> Flags:
        """Whether the two halves of the band have lately had about the same power."""
        width = (powers.shape[1] - _LOW_HZ - _BAND_HZ) // 2
        halves = self._mean_half_powers(powers[:, -2 * width :].reshape(-1, 2, width).sum(axis=2))
        is_white: Flags = halves.max(axis=1) < _MIN_HALVES_RATIO * halves.min(axis=1)
        return is_white

    def _store_spectra(self, first: int, powers: Floats) -> None:
        top_hz = powers.shape[1]
        self._power.put(first, powers.sum(axis=1))
        self._power_times_hz.put(first, np.einsum("sf,f->s", powers, np.arange(float(top_hz))))
        starts_hz = _BAND_STARTS_HZ[: _BAND_STARTS_HZ.searchsorted(top_hz)]
        self._band_powers.put(first, np.add.reduceat(powers, starts_hz, axis=1))


class CorrugatorProcessor(EmgProcessor):
    """The muscle that frowns."""

    channels = ("emg_corrugator",)
    gives = _emg_features("emg_corrugator")
    column_order = 90


class ZygomaticusProcessor(EmgProcessor):
    """The muscle that smiles."""

    channels = ("emg_zygomaticus",)
    gives = _emg_features("emg_zygomaticus")
    column_order = 100


class TrapeziusProcessor(EmgProcessor):
    """The muscle that raises the shoulder."""

    channels = ("emg_trapezius",)
    gives = _emg_features("emg_trapezius")
    column_order = 110

    @property
    def range_uv(self) -> tuple[float, ...]:
        return self.settings.shoulder_emg_range_uv


def _median_hz(band_powers: Floats) -> Floats:
    """For each row, the frequency that halves the power."""
    up_to = band_powers.cumsum(axis=1)
    half = up_to[:, -1] / 2
    middle = (up_to >= half[:, None]).argmax(axis=1)
    rows = np.arange(len(band_powers))
    bands_below: Floats = middle + 1 - (up_to[rows, middle] - half) / band_powers[rows, middle]
    return _BAND_HZ * (bands_below - 0.5)  # the first band is centred on 0 Hz


def _is_rectified(values: Floats) -> Flags:
    """Whether each second keeps coming down to zero and never passes it."""
    sample = values[:, ::5]
    lowest = sample.min(axis=1)
    is_rectified: Flags = (lowest >= 0) & (lowest < 0.02 * sample.max(axis=1))
    return is_rectified


@lru_cache(maxsize=16)
def _mains_bins(mains_hz: tuple[int, ...], top_hz: int) -> tuple[Indices, Indices]:
    """For each harmonic of the mains, a row of its own bins and a row of those beside it."""
    reach = _NEIGHBOUR_BINS.max()
    harmonics = np.unique(np.concatenate([np.arange(hz, top_hz - reach, hz) for hz in mains_hz]))
    return harmonics[:, None] + _HUM_BINS, harmonics[:, None] + _NEIGHBOUR_BINS
