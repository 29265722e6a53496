"""The interface between the bridge and a robot's wire protocol.

To add a robot, subclass `Driver` and register the class in the entry point group
`affect_teleop.robots`. Everything that a driver needs can be imported from this module.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from affect_teleop.errors import UserError
from affect_teleop.robots.port import Port
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import Settings, setting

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


__all__ = [
    "BridgeSettings",
    "Driver",
    "Echo",
    "LinkError",
    "Port",
    "Pose",
    "Report",
    "Settings",
    "UserError",
    "counter_step",
    "setting",
]


class LinkError(Exception):
    """The port works, but the robot does not answer as it should.

    The bridge shows the message to the operator, forgets all commands, and connects again.
    """


class Driver(ABC):
    """A robot's wire protocol, which turns commands into bytes and bytes into reports.

    The bridge supplies the timeouts, the speed caps, the pacing of the line, reconnection, and the
    stops for a report's `bumper`, `stall` and `fault`. Only `connect` uses the port. The other
    methods must return at once, because a stop may be waiting for them. No two run at one time.

    The robot's firmware must stop the wheels by itself when commands cease. Otherwise a killed
    bridge or a pulled cable would leave it driving.

    Parameters
    ----------
    settings
        The bridge's settings.

    Attributes
    ----------
    STOP : bytes
        Stops the wheels. It must be safe to send as the first bytes after any silence.
    BRAKE : bytes
        The hardest stop that the robot has, for an emergency.
    FAREWELL : tuple of bytes
        Leaves the robot at rest when the bridge exits. The items are sent 0.1 s apart.
    Settings : type, optional
        A frozen dataclass that subclasses `Settings`, with a default for every field. Its fields
        become the bridge's parameters `<robot>.<field>`.
    EMULATOR : str, optional
        A subclass of `affect_teleop.simulator.emulator.Emulator`, written as ``"module:Class"``.
        The simulator can then play this robot, with ``protocol:=<robot>``.
    settings : BridgeSettings
        The bridge's settings, such as `baud` and `max_linear_mps`.
    own_settings : Settings or None
        The instance of this driver's `Settings`, with the user's values.
    top_linear_mps, top_angular_radps : float
        The robot's own top speeds, which `connect` may set. They are published, not enforced.
    may_be_moving : bool
        True before the first `connect` if an earlier bridge of this run has died, and so may have
        left the robot moving.
    """

    STOP: ClassVar[bytes]
    BRAKE: ClassVar[bytes]
    FAREWELL: ClassVar[tuple[bytes, ...]]
    EMULATOR: ClassVar[str] = ""

    top_linear_mps = math.inf
    top_angular_radps = math.inf
    may_be_moving = False

    def __init__(self, settings: BridgeSettings) -> None:
        self.settings = settings
        self.own_settings: Any = settings.robots.get(settings.robot)

    @classmethod  # noqa: B027 (most drivers have nothing to check)
    def check_settings(cls, settings: BridgeSettings) -> None:
        """Refuse settings with which this robot must not be driven.

        This is called before anything starts, and only if this robot is the chosen one. It is the
        place to demand a setting that has no safe default.

        Parameters
        ----------
        settings
            The bridge's settings. The driver's own are ``settings.robots[settings.robot]``.

        Raises
        ------
        UserError
            With one line that gives the cause and the remedy.
        """

    @abstractmethod
    def connect(self, port: Port) -> str:
        """Make one short attempt to connect, which first of all stops the robot.

        After a failure the bridge calls this again, on the same open port. It cannot exit during
        a call, so a call should end within about a second.

        Parameters
        ----------
        port
            The open port. Its rate is 9600 baud until `Port.set_baud` changes it.

        Returns
        -------
        str
            The robot's name, which the operator is shown.

        Raises
        ------
        LinkError
            If the robot does not answer as it should.
        """

    @abstractmethod
    def motion(self, linear_mps: float, angular_radps: float) -> bytes:
        """Encode both speeds, rounded towards zero so that the robot never outruns a limit.

        The bridge sends the result when it changes, and ten times a second as the keep-alive.

        Parameters
        ----------
        linear_mps
            The speed in m/s, positive forwards.
        angular_radps
            The turn rate in rad/s, positive to the left.

        Returns
        -------
        bytes
            The whole command, also if the speeds are the same as last time.
        """

    @abstractmethod
    def upkeep(self, gripper_action: str, now_s: float) -> bytes:
        """Encode whatever else is due, such as a gripper command or a request for odometry.

        This is called at least ten times a second, and more often while the robot moves.

        Parameters
        ----------
        gripper_action
            What the gripper should be doing now: `open`, `close`, `raise`, `lower` or `hold`.
        now_s
            The monotonic clock, in seconds.

        Returns
        -------
        bytes
            What to send, which is often nothing.
        """

    @abstractmethod
    def feed(self, data: bytes, now_s: float) -> list[Report]:
        """Decode bytes from the robot.

        Parameters
        ----------
        data
            What has arrived since the last call. It may be empty, or end in mid-message.
        now_s
            The monotonic clock, in seconds.

        Returns
        -------
        list of Report
            The reports that these bytes complete. A robot that gives none for 0.5 s counts as lost.

        Raises
        ------
        LinkError
            If the bytes show that the link cannot be trusted. Any other error ends the bridge.
        """
