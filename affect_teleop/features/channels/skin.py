"""Skin conductance: its tonic level, its responses, and short-window measures of its logarithm."""

import numpy as np

from affect_teleop.features.blocks import Blocks, Flags
from affect_teleop.features.ledger import Largest, Series, Windows
from affect_teleop.features.processor import ChannelProcessor, Context, Events, Tick
from affect_teleop.features.reasons import CLIPPED, FLAT, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.rises import Smoother
from affect_teleop.features.streaming import Filter, RunningMedian, Streak, Tail
from affect_teleop.signals.recording import Floats

_OFF_SKIN = reason_code("off the skin")
_TOO_HIGH = reason_code("too high for skin conductance: is its unit right?")
_JUMPS = reason_code("jumps, as with a loose electrode")

_FLAT_S = 60
_RAILED_S = 3
_BRISK_RISE_US = 0.03  # within two seconds
_SETTLE_S = 5  # Kleckner et al. also discard the seconds before a fault, which a live run cannot
_RATE_HZ = 20
_RESPONSE_RATE_HZ = 4
_RISE_S = (0.5, 5.0)
_MIN_SLOPE_US_PER_S = 0.01  # anything slower is tonic drift
_NOISE_LIMIT_US = 0.125
_NOISE_MARGIN = 6  # no rise of smoothed white noise is this many SDs high
_ROUGHNESS_FLOOR = 3e-4


class Skin(ChannelProcessor):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "eda")
        ledger = context.ledger
        self._tonic, self._heights, self._highest = Series(ledger), Series(ledger), Largest(ledger)
        self._log, self._log_rise = Series(ledger), Series(ledger)
        self._rise, self._roughness = Series(ledger), Series(ledger)
        self._flat = Streak(_FLAT_S // 4)  # so that one flat from the start never fills a minute
        self._calm = Streak(_SETTLE_S)
        self._samples, self._noise = Tail(2), RunningMedian(31)
        self._noise_us, self._judged_from = np.empty(0), 0
        self._last_fault = 0
        self._ceiling = _Ceiling()

    def judge(self, blocks: Blocks) -> Codes:
        values = blocks.reduced(_RESPONSE_RATE_HZ).values
        samples = self._samples(values.ravel())
        steps = samples[1:] - samples[:-1]
        largest_step = np.abs(steps[1:]).reshape(values.shape).max(axis=1)
        # For white noise, the mean absolute second difference is about twice its SD.
        bends = np.abs(steps[1:] - steps[:-1]).reshape(values.shape)
        self._noise_us = self._noise(bends.sum(axis=1) / (2 * values.shape[1]))
        self._judged_from = blocks.first
        lowest_us, highest_us = self.settings.eda_range_us
        faults = first_fault(
            (values.min(axis=1) < lowest_us, _OFF_SKIN),
            (values.max(axis=1) > highest_us, _TOO_HIGH),
            (self._flat(largest_step == 0) >= _FLAT_S, FLAT),
            (self._ceiling.holds(values), CLIPPED),
            (largest_step * values.shape[1] > self.settings.eda_change_us_per_s, _JUMPS),
            ((self._noise_us > _NOISE_LIMIT_US) & (values.shape[1] > 1), NOISE),
        )
        if blocks.rate_hz > _RATE_HZ:  # averaging would hide that there is nothing but noise
            opening = blocks.values[:, :_RATE_HZ]
            step_us = np.abs(opening[:, 1:] - opening[:, :-1]).sum(axis=1) / (_RATE_HZ - 1)
            faults[(faults == 0) & (step_us > 2 * _NOISE_LIMIT_US)] = NOISE
        return self._prolonged(faults)

    def _prolonged(self, faults: Codes) -> Codes:
        calm_s = self._calm(faults == 0)
        if calm_s.min() > _SETTLE_S:
            return faults
        earlier = np.concatenate(([self._last_fault], faults))
        latest = earlier[np.maximum(np.arange(1, len(earlier)) - calm_s, 0)]
        self._last_fault = int(latest[-1])
        return np.where(calm_s <= _SETTLE_S, latest, 0)

    def restart(self, rate_hz: int) -> None:
        self._low_pass = Filter(2, 0.05, "lowpass", 1)
        self._levels = Tail(2)
        self._smoother = Smoother(min(rate_hz, _RATE_HZ), cutoff_hz=1.0, history_s=7)

    def digest(self, blocks: Blocks, tick: Tick) -> None:
        first, blocks = blocks.first, blocks.reduced(_RATE_HZ)
        means_us = blocks.values.sum(axis=1) / blocks.rate_hz
        self._tonic.put(first, self._low_pass(means_us))
        levels_us = self._levels(means_us)
        logs = np.log(levels_us)
        steps = logs[1:] - logs[:-1]
        self._log.put(first, logs[2:])
        self._log_rise.put(first, np.maximum(steps[1:], 0))
        self._rise.put(first, np.maximum(levels_us[2:] - levels_us[1:-1], 0))
        self._roughness.put(first, np.log(np.abs(steps[1:] - steps[:-1]) + _ROUGHNESS_FLOOR))
        if blocks.rate_hz >= _RESPONSE_RATE_HZ:
            self._find_responses(blocks, tick)

    def _find_responses(self, blocks: Blocks, tick: Tick) -> None:
        wave = self._smoother(blocks)
        troughs, peaks, steepest = wave.rises(_RISE_S[1], _MIN_SLOPE_US_PER_S)
        if not len(peaks):
            return
        known = blocks.first + wave.rows(peaks)
        heights_us = wave.values[peaks] - wave.values[troughs]
        noise_us = self._noise_us[known - self._judged_from]
        keep = heights_us >= np.maximum(
            self.settings.response_threshold_us, _NOISE_MARGIN * noise_us
        )
        keep &= (peaks - troughs >= _RISE_S[0] * wave.rate_hz) & (
            steepest > 2 * _MIN_SLOPE_US_PER_S
        )
        known, heights_us = known[keep], heights_us[keep]
        self._heights.add(known, heights_us)
        self._highest.add(known, heights_us)
        columns = {"onset_s": wave.times_s[troughs[keep]], "height_us": heights_us}
        tick.report("responses", Events(wave.times_s[peaks[keep]], known, columns))

    def measure(self, windows: Windows) -> dict[str, Floats]:
        responses = windows.count(self._heights)
        return {
            "eda_tonic_mean_us": windows.mean(self._tonic),
            "eda_tonic_slope_us_per_min": windows.slope_per_min(self._tonic),
            "eda_tonic_sd_us": windows.sd(self._tonic),
            "eda_phasic_rate_per_min": windows.per_valid_min(responses, self.gate),
            "eda_phasic_mean_us": windows.total(self._heights) / np.maximum(responses, 1),
            "eda_phasic_max_us": windows.largest(self._highest),
            "eda_log_mean": windows.mean(self._log),
            "eda_log_slope_per_min": windows.slope_per_min(self._log),
            "eda_log_sd": windows.sd(self._log),
            "eda_log_rise_per_s": windows.mean(self._log_rise),
            "eda_rise_us_per_s": windows.mean(self._rise),
            "eda_log_roughness": windows.mean(self._roughness),
        }


class _Ceiling:
    """An amplifier at its limit: a brisk rise ends dead on the highest value so far, and stays."""

    def __init__(self) -> None:
        self._highest_us = -np.inf
        self._lows_us = Tail(_RAILED_S + 1)
        self._resting, self._since_rise = Streak(), Streak(_FLAT_S)

    def holds(self, values: Floats) -> Flags:
        highest_us = np.maximum(np.maximum.accumulate(values.max(axis=1)), self._highest_us)
        self._highest_us = highest_us[-1]
        lows_us = values.min(axis=1)
        rested_s = self._resting((lows_us == highest_us) & (values.shape[1] > 1))
        has_risen = highest_us - self._lows_us(lows_us)[: len(values)] > _BRISK_RISE_US
        # A coarse converter rests on its top too, but creeps there.
        return self._since_rise(~(has_risen & (rested_s == _RAILED_S))) <= rested_s - _RAILED_S
