"""Whether skin conductance comes from an electrode that sits well on the skin."""

import numpy as np

from affect_teleop.features.blocks import Blocks, Flags
from affect_teleop.features.reasons import CLIPPED, FLAT, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.streaming import LaggedProducts, RunningMedian, Streak, Tail
from affect_teleop.signals.recording import Floats

OFF_SKIN = reason_code("off the skin")
_TOO_HIGH = reason_code("too high for skin conductance: is its unit right?")
_JUMPS = reason_code("jumps, as with a loose electrode")
_HUM = reason_code("swings evenly, like mains hum")

SETTLE_S = 5  # discarded on each side of a fault, as by Kleckner et al.
_RATE_HZ = 4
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
        values = blocks.reduced(_RATE_HZ).values
        samples, rate_hz = self._samples(values.ravel()), values.shape[1]
        before = samples[1:-1].reshape(values.shape)
        steps = values - before
        self._gauge_noise(blocks.first, steps, before - samples[:-2].reshape(values.shape))
        largest_step, least_us = np.abs(steps).max(axis=1), values.min(axis=1)
        sudden_limits_us = np.where(steps < 0, _DROP_SHARE, _LEAP_SHARE) * before
        is_sudden = np.abs(steps) * (rate_hz / _RATE_HZ) > np.maximum(sudden_limits_us, _SUDDEN_US)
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
