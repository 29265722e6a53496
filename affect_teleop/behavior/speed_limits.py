"""The ceilings on speed: the behaviour's share of full speed, and one for each way of travel."""

import math

from affect_teleop.behavior.ladder import Ladder
from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.behavior.surroundings import Surroundings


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
        self, settings: PolicySettings, ladder: Ladder, surroundings: Surroundings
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
