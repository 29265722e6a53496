"""What the robot's range sensors say about the way ahead and the way behind."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.behavior.mounts import (
    Mount,
    Mounts,
    level_mount,
    possible_ways,
    stated_bearing_deg,
)
from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.behavior.way import FAR_M, NO_ECHOES, Way

_MIN_ALIGNMENT = 0.5  # a beam more than 60 degrees off the way of travel sees only what we pass
_MIN_ALIGNMENT_IN_A_TURN = 0.01  # any beam but one that looks straight sideways
_ABEAM_M = 0.01  # an echo that lies less far along the way is being passed, even in a turn
_NO_RETURN_BELOW_M = 0.025  # scanners write 0, or an error code in millimetres


class Surroundings:
    """`sensors` are those that each way had heard before a restart."""

    def __init__(self, settings: PolicySettings, sensors: Sequence[Sequence[str]]) -> None:
        self.settings = settings
        self.mounts = Mounts()
        self.ways = (Way(1, sensors[0]), Way(-1, sensors[1]))
        self.has_sonar = False  # the robot says so, and `range` is therefore expected
        self._topics_heard: set[str] = set()
        self._last_mounts: dict[str, Mount] = {}
        self._unmounted_scanners: set[str] = set()  # their frames

    @property
    def unheard_topics(self) -> set[str]:
        """Those of the sensors that the robot is known to have, and that have never been heard."""
        expected = {*self.settings.range_sensors, *(["range"] if self.has_sonar else [])}
        return expected - self._topics_heard

    @property
    def has_heard_any(self) -> bool:
        return bool(self._topics_heard)

    @property
    def unknown_mount(self) -> str:
        """The remedy for a scanner whose direction nothing states, or empty."""
        if not self._unmounted_scanners:
            return ""
        return (
            f"the mount of the scanner '{min(self._unmounted_scanners)}' is unknown: set the "
            "arbiter's scan_yaw_deg, which is 0 if it faces ahead"
        )

    def observe_range(self, now_s: float, frame: str, range_m: float, max_range_m: float) -> None:
        """One beam. As in REP 117, -inf is very close and NaN is no reading."""
        sensor = f"range {frame}"
        if not math.isnan(range_m):
            self._topics_heard.add("range")
        range_m = FAR_M if 0 < max_range_m <= range_m else min(max(range_m, 0.0), FAR_M)
        for ahead, left, x_m, y_m in self._beams(sensor, frame):
            # The beam is wide, and what is in front of a sensor is in front of the robot.
            aside_m = min(abs(range_m * left), abs(y_m + range_m * left))
            for way in self.ways:
                is_facing = way.sign * ahead > _MIN_ALIGNMENT
                if math.isnan(range_m):
                    if is_facing:
                        way.expect(sensor)
                elif is_facing and aside_m <= self.settings.half_width_m:
                    way.observe(now_s, sensor, range_m * abs(ahead), sensor_x_m=x_m)
                elif way.sign * ahead > _MIN_ALIGNMENT_IN_A_TURN:
                    along_m, left_m = way.sign * (x_m + range_m * ahead), y_m + range_m * left
                    is_beside = along_m > _ABEAM_M and range_m < FAR_M
                    beside = np.array([[along_m], [left_m]]) if is_beside else NO_ECHOES
                    way.observe(now_s, sensor, FAR_M, beside, sensor_x_m=x_m)

    def observe_scan(
        self,
        now_s: float,
        frame: str,
        ranges_m: ArrayLike,
        *,
        first_rad: float,
        step_rad: float,
        min_range_m: float = 0.0,
    ) -> None:
        sensor, ranges = f"scan {frame}", np.asarray(ranges_m, dtype=float)
        if not math.isfinite(first_rad + step_rad):
            return
        # LaserScan says to discard what is under its minimum, which is where a scanner sees the
        # robot's own posts. REP 117 keeps -inf for an obstacle that is too near to measure.
        is_valid = (ranges >= max(_NO_RETURN_BELOW_M, min_range_m)) | np.isneginf(ranges)
        if is_valid.any():
            self._topics_heard.add("scan")
        mount = self._scanner_mount(sensor, frame)
        if mount is None:
            return
        angles_rad = first_rad + step_rad * np.arange(len(ranges))
        ahead, left = mount[:2, :2] @ [np.cos(angles_rad), np.sin(angles_rad)]
        x_m, y_m = mount[:2, 3].tolist()
        ranges = np.clip(ranges, 0.0, FAR_M)
        xs_m, ys_m = x_m + ranges * ahead, y_m + ranges * left
        is_in_lane = is_valid & (np.abs(ys_m) <= self.settings.half_width_m)
        for way in self.ways:
            along_m = way.sign * xs_m
            is_facing = way.sign * ahead > _MIN_ALIGNMENT
            if (is_facing & is_valid).any():
                # A scanner on a corner sees from the side what is straight before the robot.
                is_before = along_m > _MIN_ALIGNMENT * np.hypot(xs_m, ys_m)
                is_in_way = is_in_lane & (is_facing | is_before & (way.sign * ahead > 0))
                free_m = np.abs(ranges * ahead)[is_in_way].min(initial=FAR_M)
                is_beside = is_valid & ~is_in_way & (along_m > _ABEAM_M)
                beside = np.array([along_m[is_beside], ys_m[is_beside]])
                way.observe(now_s, sensor, float(free_m), beside, sensor_x_m=x_m)
            elif is_facing.any():
                way.expect(sensor)

    def creep_reason(self, now_s: float, way: Way, speed_mps: float, radius_m: float) -> str:
        """Why a robot that wants this speed, on an arc of this radius, may only creep; or empty."""
        settings = self.settings
        if self._unmounted_scanners:
            return self.unknown_mount
        braking_m = speed_mps**2 / (2 * settings.braking_mps2)
        stopping_m = settings.clearance_m + speed_mps * settings.reaction_s + braking_m
        if way.free_m(radius_m, settings.half_width_m) <= stopping_m:
            return f"obstacle {way.place}"
        if now_s - way.oldest_at_s >= settings.range_timeout_s:
            return "a range sensor is silent"
        return ""

    def _beams(self, sensor: str, frame: str) -> list[tuple[float, float, float, float]]:
        """Where a `Range` may look: its direction's ahead and left, and its x_m and y_m."""
        if (bearing_deg := stated_bearing_deg(frame)) is None:
            if (mount := self.mounts.of(frame)) is not None:
                self._note_mount(sensor, mount)
                (ahead, x_m), (left, y_m) = mount[:2, ::3].tolist()
                return [(ahead, left, x_m, y_m)]
            return [(float(sign), 0.0, 0.0, 0.0) for sign in possible_ways(frame)]
        bearing_rad = math.radians(bearing_deg)
        return [(math.cos(bearing_rad), math.sin(bearing_rad), 0.0, 0.0)]

    def _scanner_mount(self, sensor: str, frame: str) -> Mount | None:
        mount = self.mounts.of(frame)
        if mount is None and self.settings.scan_yaw_deg is not None:
            mount = level_mount(self.settings.scan_yaw_deg)
        if mount is None:
            self._unmounted_scanners.add(frame)
        else:
            self._unmounted_scanners.discard(frame)
            self._note_mount(sensor, mount)
        return mount

    def _note_mount(self, sensor: str, mount: Mount) -> None:
        if not np.array_equal(mount, self._last_mounts.get(sensor, ())):
            self._last_mounts[sensor] = mount
            # Or a way that it seemed to face until now would miss it for ever.
            for way in self.ways:
                way.forget(sensor)
