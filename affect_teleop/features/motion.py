"""The accelerometer, which mainly tells when single pulses cannot be trusted."""

import numpy as np

from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import FLAT, GAP, NOT_WORN, first_fault, reason_code
from affect_teleop.features.streaming import Flags, Streak
from affect_teleop.features.windows import QualityMask, Series, Windows
from affect_teleop.signals.recording import Floats

_NOT_GRAVITY = reason_code("its length is not near 1 g: is its unit right?")
_LENGTH_RANGE_G = (0.5, 2.0)  # of one second's mean, which a brisk gesture moves well off 1 g
_FLAT_S = 60
_MAX_RATE_HZ = 50


class Motion(Processor):
    channels = ("acc_x", "acc_y", "acc_z")

    def __init__(self, context: Context) -> None:
        context.require("wear")
        self._limit_g = context.settings.motion_limit_g
        self._gates = [QualityMask(context.ledger, axis) for axis in self.channels]
        self._length_g = Series(context.ledger)
        self._flat = Streak()
        self.is_moving: Flags | None = None  # per second of the latest tick

    def take(self, tick: Tick) -> None:
        means_g, sds_g, ranges_g = np.full((3, tick.stop - tick.first), np.nan)
        for rate_hz, lengths_g in self._lengths_g(tick).items():
            is_whole = ~np.isnan(lengths_g[:, 0])
            lengths_g = lengths_g[is_whole]
            means_g[is_whole], sds_g[is_whole] = lengths_g.mean(axis=1), lengths_g.std(axis=1)
            ranges_g[is_whole] = np.ptp(lengths_g, axis=1)
            seconds = tick.first + np.flatnonzero(is_whole)
            self._length_g.add(seconds.repeat(rate_hz), lengths_g.ravel())
            self._gates[0].longest_period.add(seconds, np.full(len(seconds), 1 / rate_hz))
        faults = first_fault(
            (np.isnan(means_g), GAP),
            (tick.is_unworn, NOT_WORN),
            (is_outside(means_g, _LENGTH_RANGE_G), _NOT_GRAVITY),
            (self._flat(ranges_g == 0) >= _FLAT_S, FLAT),
        )
        for axis, gate in zip(self.channels, self._gates, strict=True):
            gate.put(tick.first, first_fault(tick.arrivals[axis].faults, faults))
        self.is_moving = (faults == 0) & (sds_g > self._limit_g)

    def _lengths_g(self, tick: Tick) -> dict[int, Floats]:
        """By rate, the vector's length in each second; NaN unless all axes have that rate."""
        axes: dict[int, Floats] = {}
        for place, axis in enumerate(self.channels):
            for run in tick.arrivals[axis].runs:
                values = run.reduced(_MAX_RATE_HZ).values
                rate_hz = values.shape[1]
                if rate_hz not in axes:
                    axes[rate_hz] = np.full((3, tick.stop - tick.first, rate_hz), np.nan)
                axes[rate_hz][place, tick.rows_of(run)] = values
        return {rate_hz: np.sqrt((each * each).sum(axis=0)) for rate_hz, each in axes.items()}

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return {"acc_motion_g": windows.sd(self._length_g)}
