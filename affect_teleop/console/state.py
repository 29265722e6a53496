"""What the console has heard and when, so that nothing old is ever shown as current."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from affect_teleop.levels import INDEX_SCALE
from affect_teleop.robots.driver import Pose
from affect_teleop.status import (
    BehaviorStatus,
    OperatorStatus,
    QualityStatus,
    RobotStatus,
    SourceStatus,
    TrialStatus,
    WorldStatus,
)
from affect_teleop.ui.traces import ChannelTraces

Value = TypeVar("Value")

_ESTIMATE_LIFE_S = 3.0  # the arbiter's default for an estimate's timeout
_TRAIL_STEP_M = 0.05
_TRAIL_POINTS = 300
_JUMP_M = 1.0  # no robot moves this far between two poses, unless the world was reset
_HISTORY_STEPS = 600  # a history keeps at most this many values across the timeline


class Latest(Generic[Value]):
    """The last value of a topic, which counts as current for `life_s` after it has arrived."""

    def __init__(self, life_s: float) -> None:
        self.life_s = life_s
        self.last: Value | None = None
        self.received_s = -math.inf

    def put(self, value: Value, now_s: float) -> None:
        """Take in a value that has just arrived."""
        self.last = value
        self.received_s = now_s

    def fresh(self, now_s: float) -> Value | None:
        """The last value if it is still current, and otherwise None."""
        return self.last if now_s - self.received_s <= self.life_s else None


class History(Latest[Value]):
    """A `Latest` that also keeps the last `span_s` of values, thinned for the timeline.

    `points` holds the times and the values. Points more than `max_gap_s` apart have a gap between.
    """

    def __init__(self, life_s: float, span_s: float, least_step_s: float = 0.0) -> None:
        super().__init__(life_s)
        self._step_s = max(span_s / _HISTORY_STEPS, least_step_s)
        self.max_gap_s = life_s + self._step_s
        self.points: deque[tuple[float, Value]] = deque(maxlen=round(span_s / self._step_s) + 1)

    def put(self, value: Value, now_s: float) -> None:
        is_same_step = self.received_s // self._step_s == now_s // self._step_s
        if self.points and is_same_step:
            self.points.pop()
        self.points.append((now_s, value))
        super().put(value, now_s)


@dataclass(frozen=True)
class EstimateDetail:
    """What `engagement/detail` says about an estimate."""

    confidence: float = math.nan
    reason: str = ""
    drivers: str = ""
    caveat: str = ""
    source: str = ""
    is_synthetic: bool = False

    @classmethod
    def from_keys(cls, keys: Mapping[str, str]) -> "EstimateDetail":
        """Read a diagnostic's keys and values, any of which may be missing."""
        try:
            confidence = float(keys.get("confidence", "nan"))
        except ValueError:  # any program may publish estimates
            confidence = math.nan
        return cls(
            confidence=confidence,
            reason=keys.get("reason", ""),
            drivers=keys.get("drivers", ""),
            caveat=keys.get("caveat", ""),
            source=keys.get("source", ""),
            is_synthetic=keys.get("synthetic") == "True",
        )


class ConsoleState:
    """The last word of each topic that the console shows.

    Attributes
    ----------
    own_quality
        The console's own checks of the channels, which count where no model checks them.
    trail
        The robot's recent positions.
    """

    def __init__(self, timeline_s: float) -> None:
        self.timeline_s = timeline_s
        self.index = History[float](_ESTIMATE_LIFE_S, timeline_s, least_step_s=1.0)
        self.detail = History[EstimateDetail](_ESTIMATE_LIFE_S, timeline_s, least_step_s=1.0)
        self.behavior = History[BehaviorStatus](life_s=1.0, span_s=timeline_s)
        self.stress = Latest[float](_ESTIMATE_LIFE_S)
        self.quality = Latest[QualityStatus](life_s=3.0)
        self.own_quality: Mapping[str, str] = {}
        self.physiology = Latest[SourceStatus](life_s=3.0)
        self.operator = Latest[OperatorStatus](life_s=1.0)
        self.robot = Latest[RobotStatus](life_s=1.0)
        self.world = Latest[WorldStatus](life_s=1.0)
        self.pose = Latest[Pose](life_s=1.0)
        self.trial = Latest[TrialStatus](life_s=2.0)
        self.is_recording = Latest[bool](life_s=5.0)
        self.caption = Latest[str](life_s=5.0)
        self.traces = ChannelTraces()
        self.trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL_POINTS)

    def put_index(self, index: float, now_s: float) -> None:
        """Take in an engagement index. One that is off the scale counts as unknown."""
        lowest, highest = INDEX_SCALE
        self.index.put(index if lowest <= index <= highest else math.nan, now_s)

    def put_world(self, world: WorldStatus, now_s: float) -> None:
        """Take in the simulator's ground truth. A reset of the world clears the trail."""
        if self.world.last is None or world.elapsed_s < self.world.last.elapsed_s:
            self.trail.clear()
        self.world.put(world, now_s)
        if len(world.pose) == 3:
            self._move(Pose(*world.pose), now_s)

    def put_odometry(self, pose: Pose, now_s: float) -> None:
        """Take in the robot's own idea of its pose, unless a simulator tells the true one."""
        if self.world.last is None:
            self._move(pose, now_s)

    def _move(self, pose: Pose, now_s: float) -> None:
        if not all(map(math.isfinite, pose)):
            return
        self.pose.put(pose, now_s)
        moved_m = math.dist(self.trail[-1], pose.position) if self.trail else math.inf
        if moved_m > _JUMP_M:
            self.trail.clear()
        if moved_m >= _TRAIL_STEP_M:
            self.trail.append(pose.position)
