"""What the console has heard, and when: nothing is shown as current unless it is."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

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
Pose = tuple[float, float, float]  # x_m, y_m, heading_rad

ESTIMATE_LIFE_S = 3.0  # as the arbiter judges it
_TRAIL_STEP_M = 0.05
_TRAIL_POINTS = 300
_JUMP_M = 1.0  # farther than any robot moves between two poses: the world was reset
_HISTORY_STEPS = 600  # across the timeline


class Latest(Generic[Value]):
    def __init__(self, life_s: float) -> None:
        self.life_s = life_s
        self.last: Value | None = None
        self.received_s = -math.inf

    def put(self, value: Value, now_s: float) -> None:
        self.last, self.received_s = value, now_s

    def fresh(self, now_s: float) -> Value | None:
        return self.last if now_s - self.received_s <= self.life_s else None


class History(Latest[Value]):
    """Also keeps the values of the last `span_s`, thinned to what a timeline can show."""

    def __init__(self, life_s: float, span_s: float, least_step_s: float = 0.0) -> None:
        super().__init__(life_s)
        self._step_s = max(span_s / _HISTORY_STEPS, least_step_s)
        self.max_gap_s = life_s + self._step_s
        self.points: deque[tuple[float, Value]] = deque(maxlen=round(span_s / self._step_s) + 1)

    def put(self, value: Value, now_s: float) -> None:
        if self.points and self.received_s // self._step_s == now_s // self._step_s:
            self.points.pop()
        self.points.append((now_s, value))
        super().put(value, now_s)


@dataclass(frozen=True)
class EstimateDetail:
    confidence: float = math.nan
    reason: str = ""
    drivers: str = ""
    caveat: str = ""
    source: str = ""
    is_synthetic: bool = False

    @classmethod
    def from_keys(cls, keys: Mapping[str, str]) -> "EstimateDetail":
        words = {name: keys.get(name, "") for name in ("reason", "drivers", "caveat", "source")}
        try:
            confidence = float(keys.get("confidence", "nan"))
        except ValueError:  # any program may publish estimates
            confidence = math.nan
        return cls(confidence, is_synthetic=keys.get("synthetic") == "True", **words)


class ConsoleState:
    def __init__(self, timeline_s: float) -> None:
        self.timeline_s = timeline_s
        self.index = History[float](ESTIMATE_LIFE_S, timeline_s, least_step_s=1.0)
        self.detail = History[EstimateDetail](ESTIMATE_LIFE_S, timeline_s, least_step_s=1.0)
        self.behavior = History[BehaviorStatus](1.0, timeline_s)
        self.stress = Latest[float](ESTIMATE_LIFE_S)
        self.quality = Latest[QualityStatus](3.0)
        self.own_faults: Mapping[str, str] = {}  # judged here, for channels that no model uses
        self.physiology = Latest[SourceStatus](3.0)
        self.operator = Latest[OperatorStatus](1.0)
        self.robot = Latest[RobotStatus](1.0)
        self.world = Latest[WorldStatus](1.0)
        self.pose = Latest[Pose](1.0)
        self.trial = Latest[TrialStatus](2.0)
        self.is_recording = Latest[bool](5.0)
        self.caption = Latest[str](5.0)
        self.traces = ChannelTraces()
        self.trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL_POINTS)

    def put_index(self, index: float, now_s: float) -> None:
        self.index.put(index if 1 <= index <= 9 else math.nan, now_s)

    def put_world(self, world: WorldStatus, now_s: float) -> None:
        if self.world.last is None or world.elapsed_s < self.world.last.elapsed_s:
            self.trail.clear()
        self.world.put(world, now_s)
        if len(world.pose) == 3:
            self._move((world.pose[0], world.pose[1], world.pose[2]), now_s)

    def put_odometry(self, pose: Pose, now_s: float) -> None:
        if self.world.last is None:  # the simulator's truth has another origin, and no drift
            self._move(pose, now_s)

    def _move(self, pose: Pose, now_s: float) -> None:
        if not all(map(math.isfinite, pose)):
            return
        self.pose.put(pose, now_s)
        moved_m = math.dist(self.trail[-1], pose[:2]) if self.trail else math.inf
        if moved_m > _JUMP_M:
            self.trail.clear()
        if moved_m >= _TRAIL_STEP_M:
            self.trail.append(pose[:2])
