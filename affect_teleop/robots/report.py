"""What a robot says about itself, in SI units, whatever its protocol."""

import math
from dataclasses import dataclass
from typing import NamedTuple

SONAR_MIN_RANGE_M = 0.0  # so that no subscriber discards a very near object as out of range
SONAR_MAX_RANGE_M = 5.0
SONAR_BEAM_RAD = math.radians(20)


class Pose(NamedTuple):
    """A position and a heading in the plane. The heading runs counter-clockwise from the x axis."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0

    @property
    def position(self) -> tuple[float, float]:
        return self.x_m, self.y_m

    def ahead(self, forward_m: float, left_m: float = 0.0, turn_rad: float = 0.0) -> "Pose":
        """The pose that lies this far forward and to the left of this one, turned by `turn_rad`."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return Pose(
            self.x_m + forward_m * cos - left_m * sin,
            self.y_m + forward_m * sin + left_m * cos,
            math.remainder(self.heading_rad + turn_rad, math.tau),
        )

    def driven(self, distance_m: float, turn_rad: float) -> "Pose":
        """The pose after driving a short arc of this length, on which the robot turns this far."""
        half_rad = turn_rad / 2
        return self.ahead(
            distance_m * math.cos(half_rad), distance_m * math.sin(half_rad), turn_rad
        )


class Echo(NamedTuple):
    """One reading of one sonar.

    Attributes
    ----------
    sonar
        The sonar's number.
    mount
        Where the sonar sits and faces, with x forwards from the robot's centre.
    range_m
        The distance from the sonar, or infinity if no echo came back.
    """

    sonar: int
    mount: Pose
    range_m: float


@dataclass(frozen=True)
class Report:
    """The robot's state at one moment. A driver fills in what its robot knows.

    Attributes
    ----------
    pose
        The odometry. It should carry on without a jump after a reconnection.
    linear_mps, angular_radps
        The measured speed and turn rate.
    bumper
        Which bumper is pressed: `front`, `rear`, `both` or empty. The robot may only back away.
    echoes
        The sonar readings that are new since the last report.
    battery_v
        The battery's voltage.
    gripper
        `open`, `closed`, `moving` or `unknown`.
    lift
        `up`, `down`, `moving` or `unknown`.
    has_load
        Whether the gripper holds something.
    fault
        Why the robot will not move, with the remedy, or empty. It stops the wheels and the gripper.
    stall
        Which wheels do not turn as they are driven, in words, or empty. It ends the present push,
        and may still be reported afterwards.
    """

    pose: Pose = Pose()
    linear_mps: float = 0.0
    angular_radps: float = 0.0
    bumper: str = ""
    echoes: tuple[Echo, ...] = ()
    battery_v: float | None = None
    gripper: str = "unknown"
    lift: str = "unknown"
    has_load: bool | None = None
    fault: str = ""
    stall: str = ""


def counter_step(new: int, old: int, *, bits: int) -> int:
    """How far a counter that wraps around has moved.

    Parameters
    ----------
    new, old
        Two readings of the counter, signed or unsigned.
    bits
        The counter's width.

    Returns
    -------
    int
        The shortest step from `old` to `new`, which is negative if it leads backwards.
    """
    half = 1 << (bits - 1)
    return (new - old + half) % (2 * half) - half
