"""Skin conductance: its tonic level, its responses, and short-window measures of its logarithm.

Whether skin conductance comes from an electrode that sits well on the skin.
"""

import numpy as np

from affect_teleop.features.processor import ChannelProcessor, Context, Events, Tick
from affect_teleop.features.reasons import CLIPPED, FLAT, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.streaming import (
    Blocks,
    Filter,
    Flags,
    LaggedProducts,
    RunningMedian,
    Smoother,
    Streak,
    Tail,
)
from affect_teleop.features.windows import Largest, Series, Windows, Withdrawal
from affect_teleop.signals.recording import Floats

OFF_SKIN = reason_code("off the skin")
_TOO_HIGH = reason_code("too high for skin conductance: is its unit right?")
_JUMPS = reason_code("jumps, as with a loose electrode")
_HUM = reason_code("swings evenly, like mains hum")

SETTLE_S = 5  # discarded on each side of a fault, as by Kleckner et al.
_SKIN_CONTACT_RATE_HZ = 4
_FLAT_S = 60
_RAILED_S = 3
_BRISK_RISE_US = 0.03  # within two seconds
# Sweat takes seconds to gather and to clear. Such a change in a quarter of one is the contact's.
_DROP_SHARE, _LEAP_SHARE, _SUDDEN_US = 0.25, 0.5, 0.1
_NOISE_MEMORY_S = 31
_NOISE_LIMIT_US = 0.125
_GLANCE_SAMPLES = 20
_WHITE_LIMIT_US, _WHITE_LIMIT_SHARE = 0.04, 0.012  # the second, of the level
# The usual bend over the usual step is 1.73 for white noise. Skin has less, but not much at 1 Hz.
_WHITE_BENDS, _SLOW_WHITE_BENDS = 1.45, 1.6
_SWING_MEMORY_S, _LONGEST_HALF_SWING_S = 60, 30
_BRISK_STEP_SHARE = 0.003  # of the level, in a second
_MIRRORED = -0.8  # correlation of the steps with those half a swing earlier


class SkinContact:
    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings
        self._flat = Streak(_FLAT_S // 4)  # so that one flat from the start never fills a minute
        self._calm, self._last_fault = Streak(SETTLE_S), 0
        self._samples, self._ceiling = Tail(2), _Ceiling()
        self._usual_bend = RunningMedian(_NOISE_MEMORY_S)
        self._usual_step = RunningMedian(_NOISE_MEMORY_S)
        self._levels_us = Tail(1)
        self._swings = LaggedProducts(tuple(range(_LONGEST_HALF_SWING_S + 1)), _SWING_MEMORY_S)
        # For each of the seconds last judged, from `first` on: the noise's SD, and that if white.
        self.first, self.noise_us, self.white_us = 0, np.empty(0), np.empty(0)

    def judge(self, blocks: Blocks) -> Codes:
        values = blocks.reduced(_SKIN_CONTACT_RATE_HZ).values
        samples, rate_hz = self._samples(values.ravel()), values.shape[1]
        before = samples[1:-1].reshape(values.shape)
        steps = values - before
        self._gauge_noise(blocks.first, steps, before - samples[:-2].reshape(values.shape))
        largest_step, least_us = np.abs(steps).max(axis=1), values.min(axis=1)
        sudden_limits_us = np.where(steps < 0, _DROP_SHARE, _LEAP_SHARE) * before
        is_sudden = np.abs(steps) * (rate_hz / _SKIN_CONTACT_RATE_HZ) > np.maximum(
            sudden_limits_us, _SUDDEN_US
        )
        lowest_us, highest_us = self._settings.eda_range_us
        faults = first_fault(
            (least_us < lowest_us, OFF_SKIN),
            (values.max(axis=1) > highest_us, _TOO_HIGH),
            (self._flat(largest_step == 0) >= _FLAT_S, FLAT),
            (self._ceiling.holds(values), CLIPPED),
            (largest_step * rate_hz > self._settings.eda_change_us_per_s, _JUMPS),
            (is_sudden.any(axis=1), _JUMPS),
            (self._is_noise(least_us, rate_hz), NOISE),
            (self._swings_evenly(least_us), _HUM),
        )
        if blocks.rate_hz > _GLANCE_SAMPLES:  # averaging would hide that there is nothing but noise
            opening = blocks.values[:, :_GLANCE_SAMPLES]
            step_us = np.abs(opening[:, 1:] - opening[:, :-1]).sum(axis=1) / (_GLANCE_SAMPLES - 1)
            faults = first_fault(faults, (step_us > 2 * _NOISE_LIMIT_US, NOISE))
        return self._prolonged(faults)

    def _is_noise(self, levels_us: Floats, rate_hz: int) -> Flags:
        white_limits_us = np.maximum(_WHITE_LIMIT_US, _WHITE_LIMIT_SHARE * levels_us)
        if rate_hz == 1:  # where lively skin bends from one sample to the next as noise does
            return self.white_us > np.maximum(white_limits_us, _NOISE_LIMIT_US)
        return (self.noise_us > _NOISE_LIMIT_US) | (self.white_us > white_limits_us)

    def _swings_evenly(self, levels_us: Floats) -> Flags:
        """Skin never falls just as it rose, over and over. Each such rise would read as arousal."""
        steps_us = levels_us - self._levels_us(levels_us)[:-1]
        brisk_us = _BRISK_STEP_SHARE * np.maximum(levels_us, self._settings.eda_range_us[0])
        products = self._swings((steps_us / brisk_us).clip(-1, 1)[:, None])
        power = products[:, 0]
        verdicts: Flags = (power > 0.5) & (products.min(axis=1) < _MIRRORED * power)
        return verdicts

    def _gauge_noise(self, first: int, steps: Floats, earlier_steps: Floats) -> None:
        rate_hz = steps.shape[1]
        bend_us = self._usual_bend(np.abs(steps - earlier_steps).sum(axis=1) / rate_hz)
        step_us = self._usual_step(np.abs(steps).sum(axis=1) / rate_hz)
        is_white = bend_us > (_WHITE_BENDS if rate_hz > 1 else _SLOW_WHITE_BENDS) * step_us
        # For white noise, the mean absolute second difference is about twice its SD.
        self.first, self.noise_us, self.white_us = first, bend_us / 2, is_white * bend_us / 2

    def _prolonged(self, faults: Codes) -> Codes:
        calm_s = self._calm(faults == 0)
        if calm_s.min() > SETTLE_S:
            return faults
        earlier = np.concatenate(([self._last_fault], faults))
        latest = earlier[np.maximum(np.arange(1, len(earlier)) - calm_s, 0)]
        self._last_fault = int(latest[-1])
        return np.where(calm_s <= SETTLE_S, latest, 0)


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


_RATE_HZ = 20
_RESPONSE_RATE_HZ = 4
_HISTORY_S = 7
_RISE_S = (0.5, 5.0)
_MIN_SLOPE_US_PER_S = 0.01  # anything slower is tonic drift
_NOISE_MARGIN = 6  # no rise of smoothed white noise is this many SDs high
_CUTOFFS_HZ, _CUTOFFS_AT_NOISE_US = (1.0, 0.5), (0.003, 0.008)
_ROUGHNESS_FLOOR = 3e-4


class Skin(ChannelProcessor):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "eda")
        ledger, self._contact = context.ledger, SkinContact(context.settings)
        booked = [Series(ledger) for _ in range(6)]
        self._tonic, self._heights, self._log, self._log_rise, self._rise, self._roughness = booked
        self._highest = Largest(ledger)
        self._withdrawal = Withdrawal(ledger, self.gate, SETTLE_S, booked, self._highest)

    def take(self, tick: Tick) -> None:
        super().take(tick)
        self._withdrawal.note_faults()

    def judge(self, blocks: Blocks) -> Codes:
        return self._contact.judge(blocks)

    def restart(self, rate_hz: int) -> None:
        self._low_pass = Filter(2, 0.05, "lowpass", 1)
        self._levels = Tail(2)
        self._smoothers = [Smoother(min(rate_hz, _RATE_HZ), hz, _HISTORY_S) for hz in _CUTOFFS_HZ]
        self._past_white_us = Tail(_HISTORY_S + 1)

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
        rows = slice(blocks.first - self._contact.first, blocks.stop - self._contact.first)
        # Noise would break a slow rise into pieces, each too small to count.
        white_us = self._past_white_us(self._contact.white_us[rows])
        shares = np.interp(white_us, _CUTOFFS_AT_NOISE_US, (0, 1))
        sharp, smooth = (smoother(blocks) for smoother in self._smoothers)
        wave = sharp.towards(smooth, shares.repeat(blocks.rate_hz))
        troughs, peaks, steepest = wave.rises(_RISE_S[1], _MIN_SLOPE_US_PER_S)
        if not len(peaks):
            return
        known = blocks.first + wave.rows(peaks)
        heights_us = wave.values[peaks] - wave.values[troughs]
        noise_us = self._contact.noise_us[known - self._contact.first]
        keep = heights_us >= self.settings.response_threshold_us
        keep &= heights_us >= _NOISE_MARGIN * noise_us
        keep &= peaks - troughs >= _RISE_S[0] * wave.rate_hz
        keep &= steepest > 2 * _MIN_SLOPE_US_PER_S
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
