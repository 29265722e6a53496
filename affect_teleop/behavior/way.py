"""What the range sensors have seen of one way of travel."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FAR_M = 1e6
_MAX_SENSORS = 64

# One column for each echo: how far it lies along the way from the robot's centre, and to the left.
Echoes = NDArray[np.float64]
NO_ECHOES: Echoes = np.empty((2, 0))


class _Reading(NamedTuple):
    at_s: float
    free_m: float  # in the straight lane
    beside: Echoes  # those that only a turn can meet
    sensor_along_m: float


class Way:
    """`sign` is 1 for ahead and -1 for behind. `sensors` count as silent until they are heard."""

    def __init__(self, sign: int, sensors: Iterable[str]) -> None:
        self.sign = sign
        self.place = "ahead" if sign > 0 else "behind"
        self.oldest_at_s = math.inf  # of the sensors' latest readings
        self._readings: dict[str, _Reading] = {}
        self._free_straight_m = FAR_M
        # The policy asks several times for each command, so the latest answer is kept.
        self._arc: tuple[float, float] | None = None
        self._free_on_arc_m = FAR_M
        for sensor in sensors:
            self.expect(sensor)

    @property
    def sensors(self) -> list[str]:
        return list(self._readings)

    def observe(
        self,
        now_s: float,
        sensor: str,
        free_m: float,
        beside: Echoes = NO_ECHOES,
        *,
        sensor_x_m: float = 0.0,
    ) -> None:
        """The way counts from the sensor, or from the robot's centre where that is further on."""
        if sensor not in self._readings and len(self._readings) >= _MAX_SENSORS:
            now_s, sensor = -math.inf, "others"  # what we cannot track counts as silent
        along_m = self.sign * sensor_x_m
        self._readings[sensor] = _Reading(now_s, free_m + min(along_m, 0.0), beside, along_m)
        self._sum_up()

    def expect(self, sensor: str) -> None:
        if sensor not in self._readings:
            self.observe(-math.inf, sensor, FAR_M)

    def forget(self, sensor: str) -> None:
        self._readings.pop(sensor, None)
        self._sum_up()

    def free_m(self, radius_m: float, half_width_m: float) -> float:
        """How far the robot can go round a centre that lies `radius_m` to its left.

        The radius is infinite when it goes straight. The straight lane counts in a turn too,
        because the robot needs time to begin turning.
        """
        if abs(radius_m) >= FAR_M:
            return self._free_straight_m
        if self._arc != (radius_m, half_width_m):
            self._arc = radius_m, half_width_m
            self._free_on_arc_m = self._measure_arc_m(radius_m, half_width_m)
        return min(self._free_straight_m, self._free_on_arc_m)

    def _measure_arc_m(self, radius_m: float, half_width_m: float) -> float:
        readings = [each for each in self._readings.values() if each.beside.size]
        if not readings:
            return FAR_M
        along_m, left_m = np.hstack([each.beside for each in readings])
        sensor_along_m = np.repeat(
            [max(each.sensor_along_m, 0.0) for each in readings],
            [each.beside.shape[1] for each in readings],
        )
        # A right turn is mirrored into a left one.
        inward_m = math.copysign(1.0, radius_m) * left_m
        off_arc_m = np.hypot(along_m, abs(radius_m) - inward_m) - abs(radius_m)
        is_in_lane = (inward_m > 0) & (np.abs(off_arc_m) <= half_width_m)
        # Not along the arc: the robot's inner side reaches an echo long before its centre would.
        free_m = np.hypot(along_m, left_m) - sensor_along_m
        return float(free_m[is_in_lane].min(initial=FAR_M))

    def _sum_up(self) -> None:
        readings = self._readings.values()
        self.oldest_at_s = min((each.at_s for each in readings), default=math.inf)
        self._free_straight_m = min((each.free_m for each in readings), default=FAR_M)
        self._arc = None
