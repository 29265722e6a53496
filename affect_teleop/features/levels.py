"""Channels that are just a slowly changing level: skin temperature and a device's heart rate."""

import numpy as np

from affect_teleop.features.processor import ChannelProcessor, Context, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import FLAT, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Flags,
    LaggedProducts,
    RunningMedian,
    Streak,
    Tail,
)
from affect_teleop.features.windows import Series, Windows
from affect_teleop.signals.recording import Floats

_NOT_SKIN = reason_code("not a skin temperature")
_JUMPS = reason_code("changes too fast for skin")
_NO_HEART_RATE = reason_code("not a plausible heart rate")
_RAMP_SD = 0.3  # within one second of a ramp that rises by 1
_NOISE_STEP_BPM = 20  # a heart may step further in one second, but not in most of them
_RESTLESS_STEP_BPM = 4  # below it, noise cannot be told from the steps of a calm heart
_MIN_ORDER, _MIN_QUICK_ORDER = 0.3, 0.4
_FLAT_S = 90  # a device without contact may repeat its last value; an oximeter's rests for 79 s


class _Level(ChannelProcessor):
    def __init__(self, context: Context, channel: str, unit: str) -> None:
        super().__init__(context, channel)
        self._level, self._unit = Series(context.ledger), unit

    def restart(self, rate_hz: int) -> None:
        pass

    def digest(self, blocks: Blocks, tick: Tick) -> None:
        self._level.put(blocks.first, blocks.reduced(1).values[:, 0])

    def measure(self, windows: Windows) -> dict[str, Floats]:
        channel, unit = self.channels[0], self._unit
        return {
            f"{channel}_mean_{unit}": windows.mean(self._level),
            f"{channel}_slope_{unit}_per_min": windows.slope_per_min(self._level),
            f"{channel}_sd_{unit}": windows.sd(self._level),
        }


class Temperature(_Level):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "temp", "degc")
        self._tail, self._usual_sd = Tail(1), RunningMedian(5)

    def judge(self, blocks: Blocks) -> Codes:
        levels = self._tail(blocks.reduced(1).values[:, 0])
        limit_degc = self.settings.temp_change_degc_per_s
        return first_fault(
            (is_outside(levels[1:], self.settings.temp_range_degc), _NOT_SKIN),
            (np.abs(levels[1:] - levels[:-1]) > limit_degc, _JUMPS),
            (self._usual_sd(blocks.values.std(axis=1)) > _RAMP_SD * limit_degc, NOISE),
        )


class HeartRate(_Level):
    max_rate_hz = 1

    def __init__(self, context: Context) -> None:
        super().__init__(context, "hr", "bpm")
        self._tail, self._flat = Tail(1), Streak()
        self._recent_step, self._usual_step = RunningMedian(11), RunningMedian(45)
        self._usual_bpm, self._products = RunningMedian(45), LaggedProducts((0, 1, 2, 3), 60)

    def judge(self, blocks: Blocks) -> Codes:
        rates_bpm = blocks.values[:, 0]
        steps_bpm = np.abs(rates_bpm - self._tail(rates_bpm)[:-1])
        return first_fault(
            (is_outside(60_000 / rates_bpm, self.settings.interval_range_ms), _NO_HEART_RATE),
            (self._flat(steps_bpm < 1e-9) >= _FLAT_S, FLAT),
            (self._recent_step(steps_bpm) > _NOISE_STEP_BPM, NOISE),
            (self._is_random(rates_bpm, self._usual_step(steps_bpm)), NOISE),
        )

    def _is_random(self, rates_bpm: Floats, step_bpm: Floats) -> Flags:
        """A real rate is like that of a second ago, or swings with the breath in 3 or 4 s."""
        swings = (rates_bpm - self._usual_bpm(rates_bpm)) / np.maximum(step_bpm, 1)
        power, after_1_s, after_2_s, after_3_s = self._products(swings.clip(-1.5, 1.5)[:, None]).T
        has_order = np.maximum(after_1_s, after_1_s - after_2_s) > _MIN_ORDER * power
        has_order |= after_3_s > _MIN_QUICK_ORDER * power
        verdicts: Flags = (step_bpm > _RESTLESS_STEP_BPM) & ~has_order
        return verdicts
