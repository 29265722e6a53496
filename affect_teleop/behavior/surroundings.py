"""What the robot's range sensors say about the way ahead and the way behind."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.behavior.mounts import Mount, Mounts, level_mount
from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.behavior.way import FAR_M, Way

_BEARING_IN_FRAME = re.compile(r"_at_(\d{1,3})$")
_MIN_ALIGNMENT = 0.5  # a beam more than 60 degrees off the way of travel sees only what we pass
_NO_RETURN_BELOW_M = 0.025  # scanners write 0, or an error code in millimetres


class Surroundings:
    """`sensors` are those that each way had heard before a restart."""

    def __init__(self, settings: PolicySettings, sensors: Sequence[Sequence[str]]) -> None:
        self.settings = settings
        self.mounts = Mounts()
        self.ways = (Way(1, sensors[0]), Way(-1, sensors[1]))
        self._topics_heard: set[str] = set()
        self._last_mounts: dict[str, Mount] = {}

    def observe_range(self, now_s: float, frame: str, range_m: float, max_range_m: float) -> None:
        """One beam, whose frame may end in its bearing. As in REP 117, -inf is very close."""
        sensor = f"range {frame}"
        if match := _BEARING_IN_FRAME.search(frame):
            bearing_rad = math.radians(int(match[1]))
            ahead, left, x_m, y_m = math.cos(bearing_rad), math.sin(bearing_rad), 0.0, 0.0
        else:
            (ahead, x_m), (left, y_m) = self._mount(sensor, frame, 0.0)[:2, ::3].tolist()
        if is_valid := not math.isnan(range_m):
            self._topics_heard.add("range")
        range_m = FAR_M if 0 < max_range_m <= range_m else min(max(range_m, 0.0), FAR_M)
        for way in self.ways:
            if way.sign * ahead <= _MIN_ALIGNMENT:
                continue
            if is_valid:
                # The beam is wide, and what is in front of a sensor is in front of the robot.
                aside_m = min(abs(range_m * left), abs(y_m + range_m * left))
                is_in_lane = aside_m <= self.settings.half_width_m
                free_m = range_m * abs(ahead) if is_in_lane else FAR_M
                way.observe(now_s, sensor, free_m, sensor_x_m=x_m)
            else:
                way.expect(sensor)

    def observe_scan(
        self, now_s: float, frame: str, ranges_m: ArrayLike, *, first_rad: float, step_rad: float
    ) -> None:
        sensor, ranges = f"scan {frame}", np.asarray(ranges_m, dtype=float)
        if not math.isfinite(first_rad + step_rad):
            return
        # A return nearer than the scanner can measure is an obstacle, not a free way.
        is_valid = (ranges >= _NO_RETURN_BELOW_M) | np.isneginf(ranges)
        if is_valid.any():
            self._topics_heard.add("scan")
        mount = self._mount(sensor, frame, self.settings.scan_yaw_deg)
        angles_rad = first_rad + step_rad * np.arange(len(ranges))
        ahead, left = mount[:2, :2] @ [np.cos(angles_rad), np.sin(angles_rad)]
        x_m, y_m = mount[:2, 3].tolist()
        ranges = np.clip(ranges, 0.0, FAR_M)
        xs_m, ys_m = x_m + ranges * ahead, y_m + ranges * left
        is_in_lane = is_valid & (np.abs(ys_m) <= self.settings.half_width_m)
        for way in self.ways:
            is_facing = way.sign * ahead > _MIN_ALIGNMENT
            if (is_facing & is_valid).any():
                # A scanner on a corner sees from the side what is straight before the robot.
                is_before = way.sign * xs_m > _MIN_ALIGNMENT * np.hypot(xs_m, ys_m)
                is_in_way = is_in_lane & (is_facing | is_before & (way.sign * ahead > 0))
                free_m = np.abs(ranges * ahead)[is_in_way].min(initial=FAR_M)
                way.observe(now_s, sensor, float(free_m), sensor_x_m=x_m)
            elif is_facing.any():
                way.expect(sensor)

    def limit(self, now_s: float, way: Way, speed_mps: float) -> tuple[float, str]:
        """The highest speed allowed to a robot that wants this one, and why."""
        settings = self.settings
        if way.is_bumped:
            return 0.0, f"the {way.side} bumper is pressed"
        braking_m = speed_mps**2 / (2 * settings.braking_mps2)
        if way.free_m <= settings.clearance_m + speed_mps * settings.reaction_s + braking_m:
            return settings.creep_mps, f"obstacle {way.place}"
        is_silent = now_s - way.oldest_at_s >= settings.range_timeout_s
        if is_silent or not self._topics_heard.issuperset(settings.range_sensors):
            return settings.creep_mps, "a range sensor is silent"
        return settings.max_linear_mps, ""

    def _mount(self, sensor: str, frame: str, guessed_bearing_deg: float) -> Mount:
        mount = self.mounts.of(frame)
        if mount is None:
            return level_mount(guessed_bearing_deg)
        if not np.array_equal(mount, self._last_mounts.get(sensor, ())):
            self._last_mounts[sensor] = mount
            # Or a way that it seemed to face until now would miss it for ever.
            for way in self.ways:
                way.forget(sensor)
        return mount
