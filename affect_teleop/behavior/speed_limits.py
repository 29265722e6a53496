"""The limits on speed: the mode's share of full speed, and one for obstacles in each direction."""

import math

from affect_teleop.behavior.command import STILL, Velocity
from affect_teleop.behavior.modes import Mode
from affect_teleop.behavior.obstacles import Direction, Obstacles
from affect_teleop.behavior.settings import PolicySettings


class _RampedLimit:
    """A limit that rises along a ramp, so that lifting it never makes the robot lurch."""

    def __init__(self, value: float) -> None:
        self.value = value
        self._target = value
        self._rise_per_s = 0.0

    def move(
        self, target: float, elapsed_s: float, rise_s: float, fall_per_s: float | None = None
    ) -> None:
        """Move towards the target. Without `fall_per_s`, a lower target applies at once."""
        if target != self._target:
            self._target = target
            self._rise_per_s = (target - self.value) / rise_s
            elapsed_s = 0.0  # the time until now belonged to the old target
        if target > self.value:
            self.value = min(self.value + self._rise_per_s * elapsed_s, target)
        elif fall_per_s:
            self.value = max(self.value - fall_per_s * elapsed_s, target)
        else:
            self.value = target


class SpeedLimits:
    """Scales the operator's command down to the lowest of the limits.

    Attributes
    ----------
    obstacle_reason
        Why the robot may only creep in the direction that is asked for, or empty text.
    """

    def __init__(self, settings: PolicySettings, obstacles: Obstacles) -> None:
        self.settings = settings
        self.obstacle_reason = ""
        self._obstacles = obstacles
        self._share = _RampedLimit(0.0)
        self._direction_limits_mps = {
            direction: _RampedLimit(settings.max_linear_mps) for direction in obstacles.directions
        }
        self._top_speeds: dict[str, Velocity] = {}

    @property
    def share(self) -> float:
        """The share of full speed that the mode allows at this point of its ramp."""
        return self._share.value

    def observe_top_speed(
        self, reporter: str, linear_mps: float | None, angular_radps: float | None
    ) -> None:
        """Take in the most that the joystick asks for, or that the robot can do."""
        if linear_mps and angular_radps and linear_mps > 0 and angular_radps > 0:
            self._top_speeds[reporter] = linear_mps, angular_radps

    def drop_to_zero(self) -> None:
        """Allow no speed, so that the next start ramps up from a standstill."""
        self._share = _RampedLimit(0.0)

    def advance(self, now_s: float, elapsed_s: float, mode: Mode, asked: Velocity) -> None:
        """Move each limit along its ramp."""
        settings = self.settings
        # Only `slow` is reached gradually. Every other lower limit applies at once.
        is_slowing = mode.behavior == "slow"
        fall_per_s = (1 - settings.slow_share) / settings.slow_ramp_s if is_slowing else None
        self._share.move(mode.speed_share(settings), elapsed_s, settings.lift_ramp_s, fall_per_s)

        asked_mps, asked_radps = asked
        full_mps, _ = self._full_speed()
        speed_mps = min(abs(asked_mps), self.share * full_mps)
        radius_m = asked_mps / asked_radps if asked_mps and asked_radps else math.inf
        asked_direction = self._direction_of(asked_mps)
        for direction, limit in self._direction_limits_mps.items():
            if direction is asked_direction:
                reason = self._obstacles.creep_reason(now_s, direction, speed_mps, radius_m)
                self.obstacle_reason = reason
            else:
                reason = self._obstacles.creep_reason(now_s, direction, 0.0, math.inf)
            limit.move(settings.creep_mps if reason else full_mps, elapsed_s, settings.lift_ramp_s)

    def allowed(self, linear_mps: float, angular_radps: float) -> Velocity:
        """The command within the limits. Both speeds are scaled alike, which keeps the curve."""
        full_mps, full_radps = self._full_speed()
        scale = 1.0
        if linear_mps:
            direction_mps = self._direction_limits_mps[self._direction_of(linear_mps)].value
            scale = min(scale, min(self.share * full_mps, direction_mps) / abs(linear_mps))
        if angular_radps:
            scale = min(scale, self.share * full_radps / abs(angular_radps))
        return (linear_mps * scale, angular_radps * scale) if scale else STILL

    def _full_speed(self) -> Velocity:
        """The speed that can really be reached. A share of a higher one might limit nothing."""
        linear_mps = self.settings.max_linear_mps
        angular_radps = self.settings.max_angular_radps
        for top_mps, top_radps in self._top_speeds.values():
            linear_mps = min(linear_mps, top_mps)
            angular_radps = min(angular_radps, top_radps)
        return linear_mps, angular_radps

    def _direction_of(self, linear_mps: float) -> Direction:
        return self._obstacles.behind if linear_mps < 0 else self._obstacles.ahead
