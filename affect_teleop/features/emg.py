"""Surface EMG: its envelope and its spectrum.

Blinks, as slow bumps of either sign in the unfiltered corrugator channel.
"""

from functools import lru_cache

import numpy as np
import scipy

from affect_teleop.features.processor import ChannelProcessor, Context, Events, Tick
from affect_teleop.features.quality import flat_or_clipped, flat_or_piled_up
from affect_teleop.features.reasons import MAINS, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Filter,
    Flags,
    Indices,
    RunningMean,
    RunningMedian,
    Smoother,
    Tail,
    Wave,
    frames,
)
from affect_teleop.features.windows import EventSeries, Series, Windows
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
        self._bands = EventSeries(ledger, len(_BAND_STARTS_HZ))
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


_HIGH_PASSED = reason_code("the amplifier's high-pass has removed the blinks")
_BLINKS_TOO_STRONG = reason_code("swings too far for a brow")

_BLINKS_UV_PER_MV = 1000
_RATE_HZ = 100
_CLIPPED_SHARE = 0.25
_SD_PER_MAD = 1.4826
_MIN_SDS = 5
_MIN_HEIGHT_UV = 10.0
_WIDTH_S = (0.05, 0.5)  # at half height
_APART_S = 0.2
_AROUND_S = 0.6
_MAX_BEND = 0.1  # RMS second difference over the height; a burst of muscle noise has more
_MIN_SLOW_SHARE = 0.01  # of the power up to 50 Hz, below 5 Hz; white noise has 0.1


class Blinks(ChannelProcessor):
    min_rate_hz = _RATE_HZ

    def __init__(self, context: Context) -> None:
        super().__init__(context, "emg_corrugator", gate="emg_corrugator blinks")
        self._heights_uv, self._intervals_s = Series(context.ledger), Series(context.ledger)
        self._usual_noise, self._slow_share = RunningMedian(31), RunningMean(20, prior=0.01)

    def judge(self, blocks: Blocks) -> Codes:
        return flat_or_clipped(blocks.values, _CLIPPED_SHARE)

    def restart(self, rate_hz: int) -> None:
        rate_hz = min(rate_hz, _RATE_HZ)
        self._smoother = Smoother(rate_hz, cutoff_hz=10.0, history_s=1)
        self._slow_band = Filter(2, (0.5, 5.0), "bandpass", rate_hz)
        self._peaks_s = Tail(1, fill=np.nan)

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        blocks = blocks.reduced(_RATE_HZ)
        slow = self._slow_band(blocks.values)
        fast = blocks.values[:, 1:] - blocks.values[:, :-1]
        slow_power = (slow * slow).sum(axis=1)
        share = self._slow_share(slow_power / (slow_power + (fast * fast).sum(axis=1) / 2))

        wave = self._smoother(blocks)
        peaks, heights_uv = self._blinks(wave)
        if len(peaks):
            known = blocks.first + wave.rows(peaks)
            peaks_s = self._peaks_s(wave.times_s[peaks])
            intervals_s = peaks_s[1:] - peaks_s[:-1]
            has_interval = ~np.isnan(intervals_s)
            self._heights_uv.add(known, heights_uv)
            self._intervals_s.add(known[has_interval], intervals_s[has_interval])
            tick.report("blinks", Events(peaks_s[1:], known, {"height_uv": heights_uv}))
        slow_uv = _BLINKS_UV_PER_MV * np.sqrt(slow_power / blocks.rate_hz)
        return first_fault(
            (share < _MIN_SLOW_SHARE, _HIGH_PASSED),
            (slow_uv > self.settings.face_emg_range_uv[1], _BLINKS_TOO_STRONG),
        )

    def _blinks(self, wave: Wave) -> tuple[Indices, Floats]:
        rate_hz = wave.rate_hz
        due = wave.values[wave.due : wave.due + wave.seconds * rate_hz].reshape(-1, rate_hz)
        swings = np.abs(due - _medians(due))
        # A frown is noisier than the usual second. Its bends show that, and a blink has few.
        frown = _medians(np.abs(due[:, 2:] - 2 * due[:, 1:-1] + due[:, :-2]))[:, 0]
        noise = _SD_PER_MAD * np.maximum(self._usual_noise(_medians(swings)[:, 0]), frown)
        needed = np.maximum(_MIN_SDS * noise, _MIN_HEIGHT_UV / _BLINKS_UV_PER_MV)
        peaks = wave.due + np.flatnonzero(swings > needed[:, None] / 2)
        peaks = peaks[(wave.slopes[peaks - 1] > 0) != (wave.slopes[peaks] > 0)]
        if not len(peaks):
            return peaks, np.empty(0)

        reach, apart = round(_AROUND_S * rate_hz), round(_APART_S * rate_hz)
        around = frames(wave.values, 2 * reach + 1)[peaks - reach]
        around -= _medians(around)
        heights = np.abs(around[:, reach])
        shapes = around / around[:, reach, None]
        is_low = shapes < 0.5
        width_s = (
            is_low[:, reach:].argmax(axis=1) + is_low[:, reach::-1].argmax(axis=1) - 1
        ) / rate_hz
        keep = (heights > needed[wave.rows(peaks)]) & ~np.isnan(wave.times_s[peaks - apart])
        near = shapes[:, reach - apart : reach + apart]
        keep &= np.abs(near).argmax(axis=1) == apart
        bends = near[:, 2:] - 2 * near[:, 1:-1] + near[:, :-2]
        keep &= (bends * bends).sum(axis=1) < bends.shape[1] * _MAX_BEND**2
        keep &= shapes.min(axis=1) > -1  # else this is the swing back after a blink
        keep &= is_low[:, :reach].any(axis=1) & is_low[:, reach:].any(axis=1)
        keep &= (_WIDTH_S[0] <= width_s) & (width_s <= _WIDTH_S[1])
        return peaks[keep], _BLINKS_UV_PER_MV * heights[keep]

    def measure(self, windows: Windows) -> dict[str, Floats]:
        count = windows.count(self._heights_uv)
        rate_per_min = windows.per_valid_min(count, self.gate)
        return {
            "blink_amp_mean_uv": windows.mean(self._heights_uv),
            "blink_amp_sd_uv": np.where(count >= 3, windows.sd(self._heights_uv), np.nan),
            "blink_interval_mean_s": np.where(count >= 2, windows.mean(self._intervals_s), np.nan),
            "blink_interval_sd_s": np.where(count >= 3, windows.sd(self._intervals_s), np.nan),
            # Without any blink, nothing shows that the electrodes would see one.
            "blink_rate_per_min": np.where(count >= 1, rate_per_min, np.nan),
        }


def _medians(rows: Floats) -> Floats:
    return np.sort(rows, axis=1)[:, rows.shape[1] // 2, None]
