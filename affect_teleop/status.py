"""What nodes tell each other beyond the standard messages.

Each class travels as one JSON object in a `std_msgs/String` on its `TOPIC`, so that there is no
interface package to compile. Unknown numbers are null.
"""

import json
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from affect_teleop.json_data import from_json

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
        return from_json(cls, json.loads(text), needs_all_fields=is_whole)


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
class JoystickMessage(OperatorStatus):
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


@dataclass(frozen=True)
class TrialStatus(Status):
    """Sent on each change, and at least twice a second."""

    TOPIC = "trial/status"

    person: str = ""
    condition: str = ""  # never shown to the participant
    trial: int = 0  # the one running, or else the last one; 0 before this drive's first
    trial_count: int | None = None  # where the study plans a number of them
    is_running: bool = False
    left_s: float | None = None  # until the time limit
    note: str = ""  # for the experimenter: the last marker, or what comes next
    prompt: int = 0  # counts the rating prompts
    questions: list[str] = field(default_factory=list)  # still unanswered; empty with no prompt up


@dataclass(frozen=True)
class TrialCommand(Status):
    """One key press of the experimenter."""

    TOPIC = "trial/command"

    action: str = ""  # start, end, marker, or rate (ask for ratings now)
    text: str = ""  # a marker's note, as typed


@dataclass(frozen=True)
class RatingAnswer(Status):
    """Sent as each answer is given. Two windows that hear one gamepad both send it."""

    TOPIC = "trial/answer"

    prompt: int = 0
    question: str = ""
    value: int | None = None  # 1 to 9; null when skipped


def sample_topic(channel: str, source: str = "") -> str:
    """Where samples travel on the clock that estimates and baselines are timed by.

    With the source `topics`, `physiology/<channel>` belongs to other publishers and their clocks.
    """
    return f"physiology/aligned/{channel}" if source == "topics" else f"physiology/{channel}"


@dataclass(frozen=True)
class SourceStatus(Status):
    """Follows each batch of samples. DDS orders nothing between topics, hence `marks`."""

    TOPIC = "physiology/status"

    label: str = ""
    synthetic: bool = False
    phase: str = "waiting"  # waiting, baseline, running or ended
    baseline_s: list[float] | None = None
    prompt: str = ""  # what the operator should do now, or empty
    is_live: bool = False  # there is an operator, who can be asked to rest
    is_guided: bool = False  # the source has no baseline, so `baseline_s` is the listener's
    until_s: float = 0.0  # all samples before this time have been sent
    marks: dict[str, list[float]] = field(default_factory=dict)  # each message's first, last time
    is_behind: bool = False  # the next batch waits for an answer to this one
    current_from_s: float = 0.0  # what lies before it is being caught up with
    unbroken_from_s: float = 0.0
    faults: dict[str, str] = field(default_factory=dict)
    sent_s: float = 0.0  # on the monotonic clock, which the two nodes share
    listener_id: str = ""  # the engagement node that the batch is meant for


@dataclass(frozen=True)
class ListenerStatus(Status):
    """The engagement node's answer, which paces a burst and brings the guided baseline's prompt."""

    TOPIC = "engagement/progress"

    id: str = ""  # tells a restarted node from the one before
    until_s: float | None = 0.0  # how far it has taken samples in; None when any start will do
    baseline_s: list[float] | None = None
    prompt: str = ""
    lead_s: float = 0.0  # from the baseline's end to the first estimate that can be known
