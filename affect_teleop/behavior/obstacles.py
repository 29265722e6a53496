"""What the robot's range sensors say about the way ahead and the way behind.

What the range sensors have seen of one way of travel.

Where each range sensor sits on the robot, from its fixed transforms or its frame's name.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from affect_teleop.behavior.settings import PolicySettings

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


class Direction:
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


Mount = NDArray[np.float64]  # 4 by 4: takes a point in the sensor's frame to the robot's

_BASE_FRAMES = ("base_link", "base_footprint")  # REP 105 and 120: x is ahead, and y to the left
_BEARING_IN_FRAME = re.compile(r"_at_(\d{1,3})$")


class Mounts:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Mount]] = {}

    def observe(
        self, parent: str, child: str, offset_m: Sequence[float], quaternion_xyzw: Sequence[float]
    ) -> None:
        mount, length = np.eye(4), np.linalg.norm(quaternion_xyzw)
        if not (0 < length < np.inf and np.isfinite(offset_m).all()):
            return
        *axis, scalar = np.divide(quaternion_xyzw, length)
        cross = np.cross(np.eye(3), axis)
        mount[:3, :3] += 2 * scalar * cross + 2 * cross @ cross
        mount[:3, 3] = offset_m
        self._parents[child.lstrip("/")] = parent.lstrip("/"), mount

    def of(self, frame: str) -> Mount | None:
        """None unless the frame is the robot's base, or fixed transforms join it to that."""
        frame, mount = frame.lstrip("/"), np.eye(4)
        on_base = mount if frame.rpartition("/")[2] in _BASE_FRAMES else None
        for _ in self._parents:  # at most this many steps, even round a loop
            if frame not in self._parents:
                break
            frame, step = self._parents[frame]
            mount = step @ mount
            if frame.endswith(_BASE_FRAMES):  # the last counts: there is a velodyne_base_link too
                on_base = mount
        return on_base


def level_mount(bearing_deg: float) -> Mount:
    """At the robot's centre, facing that far counter-clockwise from ahead."""
    cos, sin = np.cos(np.radians(bearing_deg)), np.sin(np.radians(bearing_deg))
    mount = np.eye(4)
    mount[:2, :2] = (cos, -sin), (sin, cos)
    return mount


def stated_bearing_deg(frame: str) -> int | None:
    """The bearing at the end of a frame's name, as in `rear_at_180`."""
    match = _BEARING_IN_FRAME.search(frame)
    return int(match[1]) if match else None


def possible_ways(frame: str) -> tuple[int, ...]:
    """Where a `Range` with no known mount may look: 1 is ahead, and -1 behind.

    Unless its name says which, its echo counts for both. A reading with no frame is from ahead.
    """
    name = frame.rpartition("/")[2].lower()
    is_front, is_rear = not name or "front" in name, "rear" in name or "back" in name
    if is_front == is_rear:
        return (1, -1)
    return (1,) if is_front else (-1,)


_MIN_ALIGNMENT = 0.5  # a beam more than 60 degrees off the way of travel sees only what we pass
_MIN_ALIGNMENT_IN_A_TURN = 0.01  # any beam but one that looks straight sideways
_ABEAM_M = 0.01  # an echo that lies less far along the way is being passed, even in a turn
_NO_RETURN_BELOW_M = 0.025  # scanners write 0, or an error code in millimetres


class Obstacles:
    """`sensors` are those that each way had heard before a restart."""

    def __init__(self, settings: PolicySettings, sensors: Sequence[Sequence[str]]) -> None:
        self.settings = settings
        self.mounts = Mounts()
        self.ways = (Direction(1, sensors[0]), Direction(-1, sensors[1]))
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

    def creep_reason(self, now_s: float, way: Direction, speed_mps: float, radius_m: float) -> str:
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
