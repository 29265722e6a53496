"""Blinks, which show as slow bumps of either sign in the unfiltered corrugator EMG.

After smoothing at 10 Hz, a blink stands five robust SDs and at least 10 µV from the median around
it. It is 50 to 500 ms wide at half its height, and lies 200 ms or more from the next.
"""

import numpy as np

from affect_teleop.features.catalog import Feature
from affect_teleop.features.emg import UV_PER_MV
from affect_teleop.features.processor import ChannelProcessor, Events, ProcessorContext, Tick
from affect_teleop.features.quality import flat_or_clipped
from affect_teleop.features.reasons import Codes, first_reason, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    ButterworthFilter,
    Flags,
    Indices,
    RunningMean,
    RunningMedian,
    Tail,
    frames,
)
from affect_teleop.features.waves import SmoothedWave, Smoother
from affect_teleop.features.windows import ValueSeries, Windows
from affect_teleop.signals.recording import Floats

_HIGH_PASSED = reason_code("the amplifier's high-pass has removed the blinks")
_TOO_STRONG = reason_code("swings too far for a brow")

_RATE_HZ = 100
_CLIPPED_SHARE = 0.25
_MIN_SLOW_SHARE = 0.01  # of the power up to 50 Hz, which lies below 5 Hz; white noise has 0.1
_SD_PER_MAD = 1.4826
_MIN_SDS = 5
_MIN_HEIGHT_UV = 10.0
_NARROWEST_S = 0.05
_WIDEST_S = 0.5
_APART_S = 0.2
_AROUND_S = 0.6
_MAX_BEND = 0.1  # the RMS second difference over the height; a burst of muscle noise has more


class BlinkProcessor(ChannelProcessor):
    """Finds blinks, and reports them as `blinks`."""

    channels = ("emg_corrugator",)
    gives = (
        Feature("blink_amp_mean_uv", "µV", "mean height of the blinks", min_window_s=60),
        Feature("blink_amp_sd_uv", "µV", "SD of the heights of three or more", min_window_s=60),
        Feature("blink_interval_mean_s", "s", "mean time between blinks", min_window_s=60),
        Feature("blink_interval_sd_s", "s", "SD of the times between blinks", min_window_s=60),
        Feature("blink_rate_per_min", "1/min", "blinks per usable minute", min_window_s=60),
    )
    min_rate_hz = _RATE_HZ
    uses_main_mask = False  # that is about the muscle's band, which lies far above a blink's
    reason_if_undefined = "too few blinks"
    column_order = 120

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._heights_uv = ValueSeries(context.store)
        self._intervals_s = ValueSeries(context.store)
        self._usual_deviation = RunningMedian(31)
        self._mean_slow_share = RunningMean(20, prior=_MIN_SLOW_SHARE)

    def check_quality(self, blocks: Blocks) -> Codes:
        return flat_or_clipped(blocks.values, _CLIPPED_SHARE)

    def restart(self, rate_hz: int) -> None:
        rate_hz = min(rate_hz, _RATE_HZ)
        self._smoother = Smoother(rate_hz, cutoff_hz=10.0, history_s=1)
        self._slow_band = ButterworthFilter(2, (0.5, 5.0), "bandpass", rate_hz)
        self._previous_peak_s = Tail(1, fill=np.nan)

    def process(self, blocks: Blocks, tick: Tick) -> Codes:
        blocks = blocks.reduced(_RATE_HZ)
        wave = self._smoother(blocks)
        peaks, heights_uv = self._find_blinks(wave)
        if len(peaks):
            known = blocks.first + wave.rows(peaks)
            peaks_s = wave.times_s[peaks]
            intervals_s = peaks_s - self._previous_peak_s(peaks_s)[:-1]
            has_interval = ~np.isnan(intervals_s)
            self._heights_uv.add(known, heights_uv)
            self._intervals_s.add(known[has_interval], intervals_s[has_interval])
            tick.report("blinks", Events(peaks_s, known, {"height_uv": heights_uv}))
        return self._check_slow_band(blocks)

    def features(self, windows: Windows) -> dict[str, Floats]:
        count = windows.count(self._heights_uv)
        rate_per_min = windows.per_usable_min(count, self.mask)
        return {
            "blink_amp_mean_uv": windows.mean(self._heights_uv),
            "blink_amp_sd_uv": np.where(count >= 3, windows.sd(self._heights_uv), np.nan),
            "blink_interval_mean_s": np.where(count >= 2, windows.mean(self._intervals_s), np.nan),
            "blink_interval_sd_s": np.where(count >= 3, windows.sd(self._intervals_s), np.nan),
            # Without any blink, nothing shows that the electrodes would see one.
            "blink_rate_per_min": np.where(count >= 1, rate_per_min, np.nan),
        }

    def _check_slow_band(self, blocks: Blocks) -> Codes:
        slow = self._slow_band(blocks.values)
        steps = blocks.values[:, 1:] - blocks.values[:, :-1]
        slow_power = (slow * slow).sum(axis=1)
        fast_power = (steps * steps).sum(axis=1) / 2
        slow_share = self._mean_slow_share(slow_power / (slow_power + fast_power))
        slow_rms_uv = UV_PER_MV * np.sqrt(slow_power / blocks.rate_hz)
        return first_reason(
            (slow_share < _MIN_SLOW_SHARE, _HIGH_PASSED),
            (slow_rms_uv > self.settings.face_emg_range_uv[1], _TOO_STRONG),
        )

    def _find_blinks(self, wave: SmoothedWave) -> tuple[Indices, Floats]:
        """The sample at which each blink of the due seconds peaks, and its height."""
        due = wave.values[wave.due].reshape(-1, wave.rate_hz)
        deviations = np.abs(due - _medians(due)[:, None])
        # A frown is noisier than the usual second. Its bends show that, and a blink has few bends.
        frown = _medians(np.abs(due[:, 2:] - 2 * due[:, 1:-1] + due[:, :-2]))
        noise_mv = _SD_PER_MAD * np.maximum(self._usual_deviation(_medians(deviations)), frown)
        needed_mv = np.maximum(_MIN_SDS * noise_mv, _MIN_HEIGHT_UV / UV_PER_MV)
        candidates = wave.due_start + np.flatnonzero(deviations > needed_mv[:, None] / 2)
        peaks = candidates[(wave.slopes[candidates - 1] > 0) != (wave.slopes[candidates] > 0)]
        if not len(peaks):
            return peaks, np.empty(0)

        reach = round(_AROUND_S * wave.rate_hz)
        around = frames(wave.values, 2 * reach + 1)[peaks - reach]
        around -= _medians(around)[:, None]
        heights_mv = np.abs(around[:, reach])
        keep = heights_mv > needed_mv[wave.rows(peaks)]
        keep &= ~np.isnan(wave.times_s[peaks - round(_APART_S * wave.rate_hz)])
        keep &= _has_shape_of_a_blink(around / around[:, reach, None], wave.rate_hz)
        return peaks[keep], UV_PER_MV * heights_mv[keep]


def _has_shape_of_a_blink(shapes: Floats, rate_hz: int) -> Flags:
    """Each row is centred on a peak, and scaled so that the peak is 1 and the median is 0."""
    middle = shapes.shape[1] // 2
    apart = round(_APART_S * rate_hz)
    near = shapes[:, middle - apart : middle + apart]
    is_tallest = np.abs(near).argmax(axis=1) == apart
    bends = near[:, 2:] - 2 * near[:, 1:-1] + near[:, :-2]
    is_smooth = (bends * bends).sum(axis=1) < bends.shape[1] * _MAX_BEND**2
    is_rebound = shapes.min(axis=1) <= -1  # the swing back after a larger blink

    is_low = shapes < 0.5
    comes_down = is_low[:, :middle].any(axis=1) & is_low[:, middle:].any(axis=1)
    to_the_right = is_low[:, middle:].argmax(axis=1)
    to_the_left = is_low[:, middle::-1].argmax(axis=1)
    width_s = (to_the_right + to_the_left - 1) / rate_hz
    has_width = comes_down & (width_s >= _NARROWEST_S) & (width_s <= _WIDEST_S)
    is_blink: Flags = is_tallest & is_smooth & ~is_rebound & has_width
    return is_blink


def _medians(rows: Floats) -> Floats:
    """The upper median of each row, which costs less for each call than `np.median`."""
    return np.sort(rows, axis=1)[:, rows.shape[1] // 2]
