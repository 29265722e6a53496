"""Blinks, as slow bumps of either sign in the unfiltered corrugator channel."""

import numpy as np

from affect_teleop.features.blocks import Blocks, Indices
from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import ChannelProcessor, Context, Events, Tick
from affect_teleop.features.quality import flat_or_clipped
from affect_teleop.features.reasons import Codes, first_fault, reason_code
from affect_teleop.features.rises import Smoother, Wave
from affect_teleop.features.streaming import Filter, RunningMean, RunningMedian, Tail, frames
from affect_teleop.signals.recording import Floats

_HIGH_PASSED = reason_code("the amplifier's high-pass has removed the blinks")
_TOO_STRONG = reason_code("swings too far for a brow")

_UV_PER_MV = 1000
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
        slow_uv = _UV_PER_MV * np.sqrt(slow_power / blocks.rate_hz)
        return first_fault(
            (share < _MIN_SLOW_SHARE, _HIGH_PASSED),
            (slow_uv > self.settings.face_emg_range_uv[1], _TOO_STRONG),
        )

    def _blinks(self, wave: Wave) -> tuple[Indices, Floats]:
        rate_hz = wave.rate_hz
        due = wave.values[wave.due : wave.due + wave.seconds * rate_hz].reshape(-1, rate_hz)
        swings = np.abs(due - _medians(due))
        # A frown is noisier than the usual second. Its bends show that, and a blink has few.
        frown = _medians(np.abs(due[:, 2:] - 2 * due[:, 1:-1] + due[:, :-2]))[:, 0]
        noise = _SD_PER_MAD * np.maximum(self._usual_noise(_medians(swings)[:, 0]), frown)
        needed = np.maximum(_MIN_SDS * noise, _MIN_HEIGHT_UV / _UV_PER_MV)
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
        return peaks[keep], _UV_PER_MV * heights[keep]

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
