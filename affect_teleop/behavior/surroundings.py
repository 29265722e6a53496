"""Speed limits from the robot's own senses."""

import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.behavior.settings import PolicySettings

_BEARING_IN_FRAME = re.compile(r"_at_(\d{1,3})$")
_MIN_ALIGNMENT = 0.5  # a beam more than 60 degrees off the way of travel sees only what we pass
_MAX_SENSORS = 64
_FAR_M = 1e6
_NO_RETURN_BELOW_M = 0.025  # scanners write 0, or an error code in millimetres


class Way:
    """What lies ahead of the robot, or behind it. `sensors` are those heard before a restart."""

    def __init__(self, settings: PolicySettings, sign: int, sensors: Iterable[str] = ()) -> None:
        self.settings = settings
        self._sign = sign
        self._bumper, self._place = ("front", "ahead") if sign > 0 else ("rear", "behind")
        self._is_bumped = False
        self._topics_heard: set[str] = set()
        self._readings: dict[str, tuple[float, float]] = {}  # time in s, free way in m
        self._oldest_at_s = math.inf
        self._free_m = _FAR_M
        for sensor in sensors:
            self._expect(sensor)

    @property
    def sensors(self) -> list[str]:
        return list(self._readings)

    def observe_bumper(self, sides: str) -> None:
        sides = sides.strip().lower()
        # Both sides, or a word that we do not know, block both ways.
        self._is_bumped = sides == self._bumper or sides not in ("", "front", "rear")

    def observe_range(self, now_s: float, frame: str, range_m: float, max_range_m: float) -> None:
        """One beam, whose frame may end in its bearing. As in REP 117, -inf is very close."""
        match = _BEARING_IN_FRAME.search(frame)
        bearing_rad = math.radians(int(match[1])) if match else 0.0
        alignment = self._sign * math.cos(bearing_rad)
        if not math.isnan(range_m):
            self._topics_heard.add("range")
        if alignment <= _MIN_ALIGNMENT:
            return
        if math.isnan(range_m):
            self._expect(f"range {frame}")
            return
        range_m = _FAR_M if 0 < max_range_m <= range_m else min(max(range_m, 0.0), _FAR_M)
        is_in_lane = abs(range_m * math.sin(bearing_rad)) <= self.settings.half_width_m
        self._remember(now_s, f"range {frame}", range_m * alignment if is_in_lane else _FAR_M)

    def observe_scan(
        self,
        now_s: float,
        frame: str,
        ranges_m: ArrayLike,
        *,
        first_rad: float,
        step_rad: float,
    ) -> None:
        ranges = np.asarray(ranges_m, dtype=float)
        if not math.isfinite(first_rad + step_rad):
            return
        # A return nearer than the scanner can measure is an obstacle, not a free way.
        is_valid = (ranges >= _NO_RETURN_BELOW_M) | np.isneginf(ranges)
        if is_valid.any():
            self._topics_heard.add("scan")
        first_rad += math.radians(self.settings.scan_yaw_deg)
        bearings_rad = first_rad + step_rad * np.arange(len(ranges))
        ranges = np.clip(ranges, 0.0, _FAR_M)
        alignments = self._sign * np.cos(bearings_rad)
        is_facing = alignments > _MIN_ALIGNMENT
        if (is_seen := is_facing & is_valid).any():
            is_in_lane = np.abs(ranges * np.sin(bearings_rad)) <= self.settings.half_width_m
            free_m = (ranges * alignments)[is_seen & is_in_lane].min(initial=_FAR_M)
            self._remember(now_s, f"scan {frame}", float(free_m))
        elif is_facing.any():
            self._expect(f"scan {frame}")

    def limit(self, now_s: float, speed_mps: float) -> tuple[float, str]:
        """The highest speed allowed to a robot that wants this one, and why."""
        settings = self.settings
        if self._is_bumped:
            return 0.0, f"the {self._bumper} bumper is pressed"
        braking_m = speed_mps**2 / (2 * settings.braking_mps2)
        if self._free_m <= settings.clearance_m + speed_mps * settings.reaction_s + braking_m:
            return settings.creep_mps, f"obstacle {self._place}"
        is_silent = now_s - self._oldest_at_s >= settings.range_timeout_s
        if is_silent or not self._topics_heard.issuperset(settings.range_sensors):
            return settings.creep_mps, "a range sensor is silent"
        return settings.max_linear_mps, ""

    def _expect(self, sensor: str) -> None:
        """It counts as silent until it gives a reading."""
        if sensor not in self._readings:
            self._remember(-math.inf, sensor, _FAR_M)

    def _remember(self, now_s: float, sensor: str, free_m: float) -> None:
        if sensor not in self._readings and len(self._readings) >= _MAX_SENSORS:
            now_s, sensor = -math.inf, "others"  # what we cannot track counts as silent
        self._readings[sensor] = now_s, free_m
        self._oldest_at_s, self._free_m = map(min, zip(*self._readings.values(), strict=True))
