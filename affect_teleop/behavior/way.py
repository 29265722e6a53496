"""What is known of one way of travel."""

import math
from collections.abc import Iterable

FAR_M = 1e6
_MAX_SENSORS = 64


class Way:
    """`sign` is 1 for ahead and -1 for behind. `sensors` count as silent until they are heard."""

    def __init__(self, sign: int, sensors: Iterable[str]) -> None:
        self.sign = sign
        self.side, self.place = ("front", "ahead") if sign > 0 else ("rear", "behind")
        self.is_bumped = False
        self.free_m = FAR_M
        self.oldest_at_s = math.inf  # of the sensors' latest readings
        self._readings: dict[str, tuple[float, float]] = {}  # time in s, free way in m
        for sensor in sensors:
            self.expect(sensor)

    @property
    def sensors(self) -> list[str]:
        return list(self._readings)

    def observe_bumper(self, sides: str) -> None:
        sides = sides.strip().lower()
        # Both sides, or a word that we do not know, block both ways.
        self.is_bumped = sides == self.side or sides not in ("", "front", "rear")

    def observe(self, now_s: float, sensor: str, free_m: float, *, sensor_x_m: float = 0.0) -> None:
        """The way counts from the sensor, or from the robot's centre where that is further on."""
        if sensor not in self._readings and len(self._readings) >= _MAX_SENSORS:
            now_s, sensor = -math.inf, "others"  # what we cannot track counts as silent
        self._readings[sensor] = now_s, free_m + min(self.sign * sensor_x_m, 0.0)
        self._sum_up()

    def expect(self, sensor: str) -> None:
        if sensor not in self._readings:
            self.observe(-math.inf, sensor, FAR_M)

    def forget(self, sensor: str) -> None:
        self._readings.pop(sensor, None)
        self._sum_up()

    def _sum_up(self) -> None:
        readings = [(math.inf, FAR_M), *self._readings.values()]
        self.oldest_at_s, self.free_m = map(min, zip(*readings, strict=True))
