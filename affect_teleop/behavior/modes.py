"""The four behaviours, and the steps between them.

The ceilings on speed: the behaviour's share of full speed, and one for each way of travel.
"""

import math
from enum import Enum

from affect_teleop.behavior.obstacles import Obstacles
from affect_teleop.behavior.operator_state import Engagement, Level, Stress
from affect_teleop.behavior.settings import PolicySettings


class Mode(Enum):
    """A behaviour with its cause. Where there is a warning, the phrase has the same name."""

    FOLLOW = "follow", "engagement is high"
    FOLLOW_UNADAPTED = "follow", "adaptation is off"
    ANNOUNCE = "announce", "engagement is medium"
    CAUTION_STRESS = "announce", "stress is high"
    CAUTION_UNKNOWN = "announce", "engagement is unknown"
    SLOW_LOW = "slow", "engagement is low"
    SLOW_UNKNOWN = "slow", "engagement is unknown"
    STOP_START = "stop", "waiting for the operator"
    STOP_LOW = "stop", "engagement stayed low"
    STOP_UNKNOWN = "stop", "engagement stayed unknown"
    STOP_ENDED = "stop", "the recording has ended"
    STOP_EMERGENCY = "stop", "emergency stop"

    def __init__(self, behavior: str, reason: str) -> None:
        self.behavior = behavior
        self.reason = reason


class ModeMachine:
    def __init__(
        self, settings: PolicySettings, engagement: Engagement, stress: Stress, *, adapt: bool
    ) -> None:
        self.settings = settings
        self.adapt = adapt
        self.mode = Mode.STOP_START
        self._engagement = engagement
        self._stress = stress
        self._stop_at_s = 0.0
        self._is_renewable = False

    @property
    def is_stopped(self) -> bool:
        return self.mode.behavior == "stop"

    @property
    def may_leave_slow(self) -> bool:
        return self._engagement.level > Level.LOW and not self._engagement.is_unsure

    @property
    def speed_share(self) -> float:
        if self.mode in (Mode.CAUTION_STRESS, Mode.CAUTION_UNKNOWN):
            return self.settings.caution_share
        return {"stop": 0.0, "slow": self.settings.slow_share}.get(self.mode.behavior, 1.0)

    def stop_in_s(self, now_s: float) -> float | None:
        """When the robot stops if nothing gets better."""
        if self.mode.behavior == "slow":
            return max(self._stop_at_s - now_s, 0.0)
        if self.mode is Mode.CAUTION_UNKNOWN and not self._engagement.is_known:
            return self._engagement.allowance_s + self.settings.stop_after_s
        return None

    def acknowledge(self, now_s: float, *, may_leave_stop: bool) -> None:
        is_renewal = self.mode.behavior == "slow" and self._is_renewable
        if is_renewal or (self.is_stopped and may_leave_stop):
            self._begin_slow(now_s, is_renewable=True)
            self.advance(now_s)

    def advance(self, now_s: float) -> None:
        if self.is_stopped:
            return
        engagement = self._engagement
        is_slow = self.mode.behavior == "slow"
        if not self.adapt:
            self.mode = Mode.FOLLOW_UNADAPTED
        elif engagement.level is Level.LOW or (is_slow and not self.may_leave_slow):
            if not is_slow:
                self._begin_slow(now_s, is_renewable=False)
            if now_s >= self._stop_at_s:
                self.mode = Mode.STOP_UNKNOWN if engagement.is_unsure else Mode.STOP_LOW
            else:
                self.mode = Mode.SLOW_UNKNOWN if engagement.is_unsure else Mode.SLOW_LOW
        elif engagement.is_unsure:
            self.mode = Mode.CAUTION_UNKNOWN
        elif self._stress.is_high:
            self.mode = Mode.CAUTION_STRESS
        else:
            self.mode = Mode.FOLLOW if engagement.level is Level.HIGH else Mode.ANNOUNCE

    def _begin_slow(self, now_s: float, *, is_renewable: bool) -> None:
        self.mode = Mode.SLOW_LOW
        self._stop_at_s = now_s + self.settings.stop_after_s
        self._is_renewable = is_renewable


class _Ceiling:
    """It is lifted along a ramp."""

    def __init__(self, value: float) -> None:
        self.value = self._target = value
        self._rise_per_s = 0.0

    def move(self, target: float, step_s: float, lift_s: float, fall_per_s: float | None) -> None:
        if target != self._target:
            self._target, self._rise_per_s = target, (target - self.value) / lift_s
            step_s = 0.0  # the time before now belonged to the old target
        if target > self.value:
            self.value = min(self.value + self._rise_per_s * step_s, target)
        else:
            self.value = max(self.value - fall_per_s * step_s, target) if fall_per_s else target


class SpeedLimits:
    def __init__(
        self, settings: PolicySettings, ladder: ModeMachine, surroundings: Obstacles
    ) -> None:
        self.settings = settings
        self.obstacle = ""  # what limits the way that is asked for, in words
        self._ladder, self._surroundings = ladder, surroundings
        self._share = _Ceiling(0.0)
        self._ways_mps = [_Ceiling(settings.max_linear_mps) for _ in surroundings.ways]
        self._caps: dict[str, tuple[float, float]] = {}  # in m/s and rad/s, by who sets them

    @property
    def share(self) -> float:
        return self._share.value

    @property
    def full_speed(self) -> tuple[float, float]:
        """What the robot can reach, in m/s and rad/s. A share of more would limit nothing."""
        linear_mps, angular_radps = self.settings.max_linear_mps, self.settings.max_angular_radps
        for cap_mps, cap_radps in self._caps.values():
            linear_mps, angular_radps = min(linear_mps, cap_mps), min(angular_radps, cap_radps)
        return linear_mps, angular_radps

    def observe_cap(
        self, owner: str, linear_mps: float | None, angular_radps: float | None
    ) -> None:
        """The most that the joystick asks for, or that the robot does."""
        if linear_mps and angular_radps and linear_mps > 0 and angular_radps > 0:
            self._caps[owner] = linear_mps, angular_radps

    def drop_to_zero(self) -> None:
        self._share = _Ceiling(0.0)

    def advance(self, now_s: float, step_s: float, asked_mps: float, asked_radps: float) -> None:
        settings, ladder, surroundings = self.settings, self._ladder, self._surroundings
        is_slowing = ladder.mode.behavior == "slow"
        fall_per_s = (1 - settings.slow_share) / settings.slow_ramp_s if is_slowing else None
        self._share.move(ladder.speed_share, step_s, settings.lift_ramp_s, fall_per_s)

        full_mps = self.full_speed[0]
        speed_mps = min(abs(asked_mps), self.share * full_mps)
        radius_m = asked_mps / asked_radps if asked_mps and asked_radps else math.inf
        for way, ceiling in zip(surroundings.ways, self._ways_mps, strict=True):
            if (way.sign < 0) == (asked_mps < 0):
                why = self.obstacle = surroundings.creep_reason(now_s, way, speed_mps, radius_m)
            else:
                why = surroundings.creep_reason(now_s, way, 0.0, math.inf)
            target_mps = settings.creep_mps if why else full_mps
            ceiling.move(target_mps, step_s, settings.lift_ramp_s, None)

    def allowed(self, linear_mps: float, angular_radps: float) -> tuple[float, float]:
        """The request, scaled as a whole so that its curvature is kept."""
        full_mps, full_radps = self.full_speed
        scale = 1.0
        if linear_mps:
            way_mps = self._ways_mps[linear_mps < 0].value
            scale = min(1.0, min(self.share * full_mps, way_mps) / abs(linear_mps))
        if angular_radps:
            scale = min(scale, self.share * full_radps / abs(angular_radps))
        return (linear_mps * scale, angular_radps * scale) if scale else (0.0, 0.0)
