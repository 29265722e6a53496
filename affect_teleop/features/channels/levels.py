"""Channels that are just a slowly changing level: skin temperature and a device's heart rate."""

import numpy as np

from affect_teleop.features.blocks import Blocks
from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import ChannelProcessor, Context, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import NOISE, Codes, first_fault, reason_code
from affect_teleop.features.streaming import RunningMedian, Tail
from affect_teleop.signals.recording import Floats

_NOT_SKIN = reason_code("not a skin temperature")
_JUMPS = reason_code("changes too fast for skin")
_NO_HEART_RATE = reason_code("not a plausible heart rate")
_RAMP_SD = 0.3  # within one second of a ramp that rises by 1
_NOISE_STEP_BPM = 20  # a heart may step further in one second, but not in most of them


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
        self._tail, self._usual_step = Tail(1), RunningMedian(11)

    def judge(self, blocks: Blocks) -> Codes:
        intervals_ms = 60_000 / blocks.values[:, 0]
        is_implausible = is_outside(intervals_ms, self.settings.interval_range_ms)
        rates_bpm = self._tail(blocks.values[:, 0])
        is_noise = self._usual_step(np.abs(rates_bpm[1:] - rates_bpm[:-1])) > _NOISE_STEP_BPM
        return first_fault((is_implausible, _NO_HEART_RATE), (is_noise, NOISE))
