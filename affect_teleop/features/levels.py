"""Channels that are just a slowly changing level: skin temperature and a device's heart rate."""

import numpy as np

from affect_teleop.features.catalog import Feature
from affect_teleop.features.processor import ChannelProcessor, ProcessorContext, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import FLAT, NOISE, Codes, first_reason, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Flags,
    RunningAutocorrelation,
    RunningMedian,
    Tail,
)
from affect_teleop.features.windows import ValueSeries, Windows
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.stuck import StuckTimer

_NOT_SKIN = reason_code("not a skin temperature")
_TOO_FAST = reason_code("changes too fast for skin")
_NO_HEART_RATE = reason_code("not a plausible heart rate")

_RAMP_SD = 0.3  # the SD within one second of a ramp that rises by 1

_STUCK_S = 90  # a device without contact may repeat its last value; a working oximeter did for 79 s
_NOISE_STEP_BPM = 20  # a heart may step further in one second, but not in most of them
# Smaller noise cannot be told from a calm heart: a beat-by-beat rate usually steps by 2.7 a minute.
_RESTLESS_STEP_BPM = 4
_MIN_SLOW_CORRELATION = 0.3
_MIN_BREATH_CORRELATION = 0.4


class TemperatureProcessor(ChannelProcessor):
    """Takes the mean skin temperature of each second."""

    channels = ("temp",)
    gives = (
        Feature("temp_mean_degc", "°C", "mean skin temperature", min_window_s=10),
        Feature("temp_slope_degc_per_min", "°C/min", "slope of the temperature", min_window_s=60),
        Feature("temp_sd_degc", "°C", "SD of the temperature", min_window_s=60),
    )
    column_order = 130

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._temperature_degc = ValueSeries(context.store)
        self._previous_degc = Tail(1)
        self._usual_sd = RunningMedian(5)

    def check_quality(self, blocks: Blocks) -> Codes:
        means_degc = blocks.reduced(1).values[:, 0]
        steps_degc = np.abs(means_degc - self._previous_degc(means_degc)[:-1])
        limit_degc = self.settings.temp_change_degc_per_s
        return first_reason(
            (is_outside(means_degc, self.settings.temp_range_degc), _NOT_SKIN),
            (steps_degc > limit_degc, _TOO_FAST),
            (self._usual_sd(blocks.values.std(axis=1)) > _RAMP_SD * limit_degc, NOISE),
        )

    def process(self, blocks: Blocks, tick: Tick) -> None:
        self._temperature_degc.put(blocks.first, blocks.reduced(1).values[:, 0])

    def features(self, windows: Windows) -> dict[str, Floats]:
        return {
            "temp_mean_degc": windows.mean(self._temperature_degc),
            "temp_slope_degc_per_min": windows.slope_per_min(self._temperature_degc),
            "temp_sd_degc": windows.sd(self._temperature_degc),
        }


class HeartRateProcessor(ChannelProcessor):
    """Takes a device's own heart rate, which is too smoothed to say anything about variability."""

    channels = ("hr",)
    gives = (Feature("hr_mean_bpm", "1/min", "mean of the device's heart rate", min_window_s=10),)
    max_rate_hz = 1
    column_order = 140

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._rate_bpm = ValueSeries(context.store)
        self._previous_bpm = Tail(1)
        self._stuck = StuckTimer(tolerance=1e-9, head_start=1)
        self._recent_step = RunningMedian(11)
        self._usual_step = RunningMedian(45)
        self._usual_bpm = RunningMedian(45)
        self._autocorrelation = RunningAutocorrelation(lags=(0, 1, 2, 3), span_s=60)

    def check_quality(self, blocks: Blocks) -> Codes:
        rates_bpm = blocks.values[:, 0]
        steps_bpm = np.abs(rates_bpm - self._previous_bpm(rates_bpm)[:-1])
        return first_reason(
            (is_outside(60_000 / rates_bpm, self.settings.interval_range_ms), _NO_HEART_RATE),
            (self._stuck.update(rates_bpm) >= _STUCK_S, FLAT),
            (self._recent_step(steps_bpm) > _NOISE_STEP_BPM, NOISE),
            (self._is_random(rates_bpm, self._usual_step(steps_bpm)), NOISE),
        )

    def process(self, blocks: Blocks, tick: Tick) -> None:
        self._rate_bpm.put(blocks.first, blocks.values[:, 0])

    def features(self, windows: Windows) -> dict[str, Floats]:
        return {"hr_mean_bpm": windows.mean(self._rate_bpm)}

    def _is_random(self, rates_bpm: Floats, usual_step_bpm: Floats) -> Flags:
        """Whether the rate is restless, and has had no order for a minute.

        A real rate resembles that of a second ago, or swings with the breath every 3 or 4 s.
        """
        swings = (rates_bpm - self._usual_bpm(rates_bpm)) / np.maximum(usual_step_bpm, 1)
        products = self._autocorrelation(swings.clip(-1.5, 1.5)[:, None])
        power, after_1_s, after_2_s, after_3_s = products.T
        has_order = np.maximum(after_1_s, after_1_s - after_2_s) > _MIN_SLOW_CORRELATION * power
        has_order |= after_3_s > _MIN_BREATH_CORRELATION * power
        is_random: Flags = (usual_step_bpm > _RESTLESS_STEP_BPM) & ~has_order
        return is_random
