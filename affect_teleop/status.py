"""What nodes tell each other beyond the standard messages.

Each class travels as one JSON object in a `std_msgs/String` on its `TOPIC`, so that there is no
interface package to compile. Unknown numbers are null.
"""

import functools
import json
from dataclasses import dataclass, field, fields
from types import UnionType
from typing import ClassVar, TypeVar, get_args, get_origin, get_type_hints

GRIPPER_ACTIONS = ("open", "close", "raise", "lower", "hold")

AnyStatus = TypeVar("AnyStatus", bound="Status")


@dataclass(frozen=True)
class Status:
    TOPIC: ClassVar[str]

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls: type[AnyStatus], text: str, *, is_whole: bool = False) -> AnyStatus:
        """Raises ValueError. Unless `is_whole`, a missing field takes its default."""
        values = json.loads(text)
        if not isinstance(values, dict):
            raise ValueError(f"this is no {cls.__name__}")
        kinds = {
            name: kind for name, kind in cls._json_types().items() if is_whole or name in values
        }
        if not all(isinstance(values.get(name, ...), kind) for name, kind in kinds.items()):
            raise ValueError(f"this is no {cls.__name__}")
        return cls(**{name: values[name] for name in kinds})

    @classmethod
    @functools.cache
    def _json_types(cls) -> dict[str, tuple[type, ...]]:
        hints, types = get_type_hints(cls), {}
        for name in (each.name for each in fields(cls)):
            options = get_args(hints[name]) if isinstance(hints[name], UnionType) else [hints[name]]
            kinds = tuple(get_origin(option) or option for option in options)
            types[name] = (*kinds, int) if float in kinds else kinds
        return types


@dataclass(frozen=True)
class Controls(Status):
    """The state of one input device. Axes run from -1 to 1."""

    forward: float = 0.0
    left: float = 0.0
    lift: float = 0.0
    enable: bool = False
    acknowledge: bool = False
    estop: bool = False
    close: bool = False
    open: bool = False


@dataclass(frozen=True)
class KeyControls(Controls):
    TOPIC = "console/controls"


@dataclass(frozen=True)
class ScriptedControls(Controls):
    TOPIC = "simulator/controls"


@dataclass(frozen=True)
class OperatorStatus(Status):
    TOPIC = "operator/status"

    device: str = ""  # gamepad, keys, joy, script, or empty when there is none
    is_centred: bool = False
    is_estop_held: bool = False
    note: str = ""  # why the device cannot drive, or empty
    heartbeat_s: float | None = None  # the arbiter's latest heartbeat, echoed
    sender: str = ""  # changes whenever the emergency button may have gone unread
    max_linear_mps: float | None = None  # what a full stick asks for
    max_angular_radps: float | None = None


@dataclass(frozen=True)
class OperatorCommand(OperatorStatus):
    """All that a launched joystick node tells its arbiter, on a topic of their own run."""

    linear_mps: float = 0.0
    angular_radps: float = 0.0
    gripper: str = ""  # empty leaves the gripper to what it is doing
    acknowledges: bool = False
    resets: bool = False


@dataclass(frozen=True)
class BehaviorStatus(Status):
    TOPIC = "behavior/detail"

    behavior: str = "stop"
    reason: str = ""
    level: str = "unknown"  # low, medium, high or unknown, as the policy holds it
    speed_share: float = 0.0  # of full speed, allowed now
    stop_in_s: float | None = None
    guard: str = ""  # what outranks engagement now, in words, or empty
    is_estopped: bool = False
    needs_acknowledgement: bool = True
    warnings: int = 0  # how many have been spoken
    adapt: bool = True
    low_below: float = 3.5
    high_from: float = 6.5


@dataclass(frozen=True)
class QualityStatus(Status):
    TOPIC = "physiology/quality"

    faults: dict[str, str] = field(default_factory=dict)  # per channel; empty text is good signal


@dataclass(frozen=True)
class RobotStatus(Status):
    TOPIC = "robot/status"

    name: str = ""
    is_connected: bool = False
    note: str = ""  # why it cannot move, or empty
    battery_v: float | None = None
    gripper: str = "unknown"  # open, closed, moving or unknown
    lift: str = "unknown"  # up, down, moving or unknown
    has_load: bool | None = None
    # Per sonar: x_m, y_m and bearing_rad on the robot, then range_m (null for no echo).
    sonar: list[list[float | None]] = field(default_factory=list)
    # Why the robot itself will not move now, with the remedy, or empty. A zero command clears a
    # stall, so that the robot can back away.
    fault: str = ""
    # The speeds that it can really reach: the least of the bridge's caps and the model's own.
    max_linear_mps: float | None = None
    max_angular_radps: float | None = None
    has_sonar: bool = False  # it is known to have working sonar, so `range` is to be expected
    bumper: str = ""  # front, rear, both or empty


@dataclass(frozen=True)
class WorldStatus(Status):
    """The simulator's ground truth, in metres and radians."""

    TOPIC = "simulator/world"

    pose: list[float] = field(default_factory=list)  # x, y, heading
    walls: list[list[float]] = field(default_factory=list)  # x1, y1, x2, y2 each
    cans: list[list[float]] = field(default_factory=list)  # x, y each
    held_can: int | None = None
    drop_zone: list[float] = field(default_factory=list)  # least x and y, greatest x and y
    cans_delivered: int = 0
    collisions: int = 0
    elapsed_s: float = 0.0
