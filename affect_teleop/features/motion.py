"""The accelerometer, which mainly tells when single pulses cannot be trusted."""

import numpy as np

from affect_teleop.features.catalog import ACC_CHANNELS, Feature, MaskKey
from affect_teleop.features.processor import Processor, ProcessorContext, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import FLAT, GAP, NOT_WORN, first_reason, reason_code
from affect_teleop.features.streaming import Blocks, Flags, RunLength
from affect_teleop.features.windows import QualityMask, ValueSeries, Windows
from affect_teleop.signals.recording import Floats

_NOT_GRAVITY = reason_code("its length is not near 1 g: is its unit right?")

_LENGTH_RANGE_G = (0.5, 2.0)  # this is wide because a brisk gesture moves the mean well off 1 g
_FLAT_S = 60
_MAX_RATE_HZ = 50


class MotionProcessor(Processor):
    """Follows the length of the acceleration vector, which does not depend on orientation."""

    channels = ACC_CHANNELS
    gives = (Feature("acc_motion_g", "g", "SD of the acceleration's length", min_window_s=5),)
    min_rate_hz = 10
    column_order = 170

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        context.require("wear")
        self._masks = [QualityMask(context.store, MaskKey(axis)) for axis in self.channels]
        self._length_g = ValueSeries(context.store)
        self._flat_s = RunLength()
        self._is_moving: Flags | None = None  # for each second of the latest tick

    def update(self, tick: Tick) -> None:
        means_g, sds_g, ranges_g = np.full((3, len(tick)), np.nan)
        for rate_hz, lengths_g in self._lengths_by_rate(tick).items():
            is_whole = ~np.isnan(lengths_g[:, 0])
            lengths_g = lengths_g[is_whole]
            means_g[is_whole] = lengths_g.mean(axis=1)
            sds_g[is_whole] = lengths_g.std(axis=1)
            ranges_g[is_whole] = np.ptp(lengths_g, axis=1)
            seconds = tick.first + np.flatnonzero(is_whole)
            self._length_g.add(seconds.repeat(rate_hz), lengths_g.ravel())
            self._masks[0].longest_period.add(seconds, np.full(len(seconds), 1 / rate_hz))
        reasons = first_reason(
            (np.isnan(means_g), GAP),
            (tick.is_unworn, NOT_WORN),
            (is_outside(means_g, _LENGTH_RANGE_G), _NOT_GRAVITY),
            (self._flat_s(ranges_g == 0) >= _FLAT_S, FLAT),
        )
        for axis, mask in zip(self.channels, self._masks, strict=True):
            mask.put(tick.first, first_reason(tick.samples[axis].reasons, reasons))
        self._is_moving = (reasons == 0) & (sds_g > self.settings.motion_limit_g)

    def features(self, windows: Windows) -> dict[str, Floats]:
        return {"acc_motion_g": windows.sd(self._length_g)}

    def is_moving_during(self, blocks: Blocks, tick: Tick) -> Flags:
        """Whether the limb moves in each of these seconds. Without an accelerometer it does not."""
        if self._is_moving is None:
            return np.zeros(len(blocks), dtype=bool)
        return self._is_moving[tick.rows_of(blocks)]

    def _lengths_by_rate(self, tick: Tick) -> dict[int, Floats]:
        """For each rate, a row of lengths per second. It is NaN unless all axes have that rate."""
        axes: dict[int, Floats] = {}
        for place, axis in enumerate(self.channels):
            for run in tick.samples[axis].runs:
                blocks = run.reduced(_MAX_RATE_HZ)
                if blocks.rate_hz not in axes:
                    axes[blocks.rate_hz] = np.full((3, len(tick), blocks.rate_hz), np.nan)
                axes[blocks.rate_hz][place, tick.rows_of(run)] = blocks.values
        return {rate_hz: np.sqrt((each * each).sum(axis=0)) for rate_hz, each in axes.items()}
