"""What a robot says about itself, in SI units, whatever its protocol."""

import math
from dataclasses import dataclass
from typing import NamedTuple

SONAR_MIN_RANGE_M = 0.0  # a nearer object must never be discarded as out of range
SONAR_MAX_RANGE_M = 5.0
SONAR_BEAM_RAD = math.radians(20)


class Pose(NamedTuple):
    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0

    def ahead(self, forward_m: float, left_m: float = 0.0, turn_rad: float = 0.0) -> "Pose":
        """A pose given in this one's frame, in the frame that this one is in."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return Pose(
            self.x_m + forward_m * cos - left_m * sin,
            self.y_m + forward_m * sin + left_m * cos,
            math.remainder(self.heading_rad + turn_rad, math.tau),
        )

    def driven(self, distance_m: float, turn_rad: float) -> "Pose":
        """The pose after a short arc."""
        half_rad = turn_rad / 2
        return self.ahead(
            distance_m * math.cos(half_rad), distance_m * math.sin(half_rad), turn_rad
        )


class Echo(NamedTuple):
    sonar: int
    mount: Pose  # on the robot
    range_m: float  # infinite when nothing answered


@dataclass(frozen=True)
class Report:
    pose: Pose = Pose()
    linear_mps: float = 0.0
    angular_radps: float = 0.0
    bumper: str = ""  # front, rear, both or empty
    echoes: tuple[Echo, ...] = ()  # only the fresh ones
    battery_v: float | None = None
    gripper: str = "unknown"  # open, closed, moving or unknown
    lift: str = "unknown"  # up, down, moving or unknown
    has_load: bool | None = None
    fault: str = ""  # why the robot will not move
    stall: str = ""  # which wheels do not turn as they are driven; it may outlast the push


def counter_step(new: int, old: int, *, bits: int) -> int:
    """How far a counter that wraps has moved, forwards or backwards."""
    half = 1 << (bits - 1)
    return (new - old + half) % (2 * half) - half
