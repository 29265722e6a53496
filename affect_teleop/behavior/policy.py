"""The arbiter's decisions. The policy reads no clock: every call is given the monotonic time."""

import math
from dataclasses import dataclass

from affect_teleop.behavior.command import STILL, OperatorCommand, Velocity
from affect_teleop.behavior.emergency_stop import BUTTON, EmergencyStop
from affect_teleop.behavior.latches import NO_LATCHES, Latches
from affect_teleop.behavior.modes import Mode, ModeMachine
from affect_teleop.behavior.narrator import Narrator
from affect_teleop.behavior.obstacles import Direction, Obstacles
from affect_teleop.behavior.operator_state import Engagement, Stress, StressLimits
from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.bumps import Bumps
from affect_teleop.status import BehaviorStatus, JoystickMessage, OperatorStatus, RobotStatus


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


# A living sender repeats each of these several times a second.
_HOLD_TIMEOUT_S = 1.0
_ROBOT_STATUS_TIMEOUT_S = 0.5


@dataclass(frozen=True)
class Decision:
    """What the robot may do at one moment, what it says, and why."""

    linear_mps: float
    angular_radps: float
    gripper: str
    sentence: str  # empty for silence
    shadow_behavior: str  # the behaviour of a robot that adapts, even while this one does not
    status: BehaviorStatus


class Policy:
    """Decides how much of the operator's command reaches the robot.

    Give it each input as it arrives, through the `observe_` methods, `obstacles` and
    `emergency_stop`. Then `velocity` gives what is allowed, and `step` the whole decision.

    Parameters
    ----------
    settings
        The limits, times and phrases. `configure` replaces them.
    now_s
        The present time, on the clock that all later calls use.
    latches
        The restrictions that were in force before a restart.
    has_bridge
        Whether nothing may move until a bridge has reported. Otherwise a bridge counts from its
        first report.
    """

    def __init__(
        self,
        settings: PolicySettings,
        now_s: float,
        latches: Latches = NO_LATCHES,
        *,
        has_bridge: bool = False,
    ) -> None:
        self._settings = settings
        self._now_s = now_s
        self._driving_s = 0.0  # the clock of engagement and stress, which a rating's hold pauses
        self._held_until_s = -math.inf
        self._robot_trusted_until_s = -math.inf if has_bridge else math.inf
        self._robot_fault = ""
        self._bumper = ""
        self._joystick_id: str | None = None
        self._has_replay_ended = False

        self.emergency_stop = EmergencyStop(
            is_latched=latches.is_estopped, holders=latches.estop_sources
        )
        self.obstacles = Obstacles(settings, *latches.range_sensors)
        self._engagement = Engagement(settings, self._driving_s)
        self._stress = Stress(settings, is_high=latches.is_stressed)
        self._modes = ModeMachine(settings, self._engagement, self._stress, adapt=settings.adapt)
        self._shadow_modes = ModeMachine(settings, self._engagement, self._stress, adapt=True)
        self._command = OperatorCommand(settings)
        self._bumps = Bumps()
        self._limits = SpeedLimits(settings, self.obstacles)
        self._narrator = Narrator(settings)
        self.observe_bumper(now_s, latches.bumper)

    @property
    def latches(self) -> Latches:
        """The restrictions to hand to the next policy if the arbiter restarts."""
        return Latches(
            is_estopped=self.emergency_stop.is_latched,
            estop_sources=tuple(sorted(self.emergency_stop.holders)),
            is_stressed=self._stress.is_high,
            bumper=self._bumper,
            range_sensors=(self.obstacles.ahead.sensors, self.obstacles.behind.sensors),
        )

    @property
    def is_idle(self) -> bool:
        """Whether the operator asks for no motion of the wheels or the gripper."""
        return self._command.asked == STILL and self._command.gripper == "hold"

    def configure(self, settings: PolicySettings) -> None:
        """Change the settings during a drive."""
        if settings.adapt != self._settings.adapt:  # or it would undo `observe_adapt`
            self._modes.adapt = settings.adapt
        self._settings = settings
        for part in (
            self.obstacles,
            self._engagement,
            self._stress,
            self._modes,
            self._shadow_modes,
            self._command,
            self._limits,
            self._narrator,
        ):
            part.settings = settings

    # Most inputs advance the policy twice. The first applies what became due before the input, such
    # as a timeout that it would hide. The second makes the input count even if another replaces it
    # before the next step.

    def observe_engagement(self, now_s: float, index: float) -> None:
        """Take in the engagement index, from 1 to 9, or NaN for unknown."""
        self._advance(now_s)
        self._engagement.observe(self._driving_s, index)
        self._advance(now_s)

    def observe_stress(self, now_s: float, probability: float) -> None:
        """Take in the probability of stress, or NaN for unknown."""
        self._advance(now_s)
        self._stress.observe(self._driving_s, probability)

    def observe_stress_limits(self, now_s: float, limits: StressLimits) -> None:
        """Take in the stress model's own limits."""
        self._advance(now_s)
        self._stress.observe_limits(self._driving_s, limits)

    def observe_ended(self, now_s: float, has_ended: bool) -> None:
        """Take in whether the replay has ended, which stops a robot that adapts."""
        if has_ended and not self._has_replay_ended:
            self.observe_engagement(now_s, math.nan)
            for modes in (self._modes, self._shadow_modes):
                if modes.adapt and not self.emergency_stop.is_latched:
                    modes.stop(Mode.STOP_ENDED)
        self._has_replay_ended = has_ended

    def observe_adapt(self, now_s: float, adapt: bool) -> None:
        """Switch the effect of engagement and stress on or off."""
        self._advance(now_s)
        self._modes.adapt = adapt

    def observe_hold(self, now_s: float, is_held: bool) -> None:
        """Take in whether a rating prompt holds the robot."""
        self._advance(now_s)
        self._held_until_s = now_s + _HOLD_TIMEOUT_S if is_held else -math.inf
        self._advance(now_s)

    def observe_velocity(self, now_s: float, linear_mps: float, angular_radps: float) -> None:
        """Take in the velocity that the operator asks for."""
        self._command.observe_velocity(now_s, linear_mps, angular_radps)

    def observe_gripper(self, now_s: float, action: str) -> None:
        """Take in the gripper action that the operator asks for."""
        self._command.observe_gripper(now_s, action)

    def observe_operator(self, now_s: float, status: OperatorStatus) -> None:
        """Take in the joystick node's status, which includes the emergency button."""
        # A new sender may have missed a press of the emergency button.
        is_new_sender = self._joystick_id not in (None, status.sender)
        if is_new_sender and not self.emergency_stop.is_latched:
            self._stop(Mode.STOP_START)
        self._joystick_id = status.sender
        self._limits.observe_top_speed("joystick", status.max_linear_mps, status.max_angular_radps)
        self._command.observe_status(now_s, status)
        self.emergency_stop.observe(BUTTON, status.is_estop_held)

    def observe_joystick(self, now_s: float, message: JoystickMessage) -> None:
        """Take in a launched joystick node's message, apart from its acknowledge and reset."""
        self.observe_operator(now_s, message)
        self.observe_velocity(now_s, message.linear_mps, message.angular_radps)
        if message.gripper:
            self.observe_gripper(now_s, message.gripper)

    def observe_robot(self, now_s: float, status: RobotStatus) -> None:
        """Take in the bridge's status."""
        self._advance(now_s)
        trusted_until_s = now_s + _ROBOT_STATUS_TIMEOUT_S
        self._robot_trusted_until_s = trusted_until_s if status.is_connected else -math.inf
        self._robot_fault = status.fault
        self.obstacles.has_sonar = status.has_sonar
        self._limits.observe_top_speed("robot", status.max_linear_mps, status.max_angular_radps)
        self._bumps.observe("robot", status.bumper)
        self._advance(now_s)

    def observe_bumper(self, now_s: float, sides: str) -> None:
        """Take in the topic `bumper`: front, rear, both or empty text."""
        self._bumper = sides
        self._bumps.observe("bumper", sides)
        self._advance(now_s)

    def acknowledge(self, now_s: float) -> None:
        """Take in a press of acknowledge, which is the only way out of a stop."""
        self._advance(now_s)
        if not self.emergency_stop.is_latched:
            for modes in (self._modes, self._shadow_modes):
                modes.acknowledge(self._driving_s, is_centred=self._command.is_centred)

    def reset(self, now_s: float, *, is_by_operator: bool = True) -> None:
        """Clear a latched emergency stop, or raise a `UserError` that says why not."""
        self._advance(now_s)
        if self.emergency_stop.is_latched:
            self.emergency_stop.reset(
                now_s,
                is_link_late=self._command.is_link_late,
                is_unexpected=self._command.is_stick_pushed and not is_by_operator,
            )
            self._stop(Mode.STOP_START)

    def velocity(self, now_s: float) -> Velocity:
        """The velocity that is allowed now."""
        self._advance(now_s)
        if self._bump_reason():
            return STILL
        return self._limits.allowed(*self._command.velocity)

    def step(self, now_s: float) -> Decision:
        """The whole decision. A sentence is given only once, so the caller must pass it on."""
        linear_mps, angular_radps = self.velocity(now_s)
        gripper = self._command.gripper
        sentence = self._narrator.sentence(
            now_s,
            self._modes.mode,
            is_asked_to_move=any(self._command.asked) and not self._is_held,
            velocity=(linear_mps, angular_radps),
            gripper=gripper,
        )
        shadow = self._modes.mode if self._modes.adapt else self._shadow_modes.mode
        status = self._status()
        return Decision(linear_mps, angular_radps, gripper, sentence, shadow.behavior, status)

    def _advance(self, now_s: float) -> None:
        elapsed_s = now_s - self._now_s
        self._driving_s += max(now_s - max(self._now_s, self._held_until_s), 0.0)
        self._now_s = now_s
        command = self._command
        command.advance(now_s)
        self._engagement.advance(self._driving_s)
        self._advance_modes()
        if self._pause_reason():
            fault_without_remedy = self._robot_fault.partition(": ")[0]
            command.interrupt(fault_without_remedy)
        if self._modes.is_stopped:
            command.hold_gripper()
        self._bumps.advance(command.asked[0], is_centred=command.is_centred)
        self._limits.advance(now_s, elapsed_s, self._modes.mode, command.asked)

    def _advance_modes(self) -> None:
        if self.emergency_stop.is_latched:
            self._stop(Mode.STOP_EMERGENCY)
        self._modes.advance(self._driving_s)
        # Nobody acknowledges a stop that only would have happened, so it ends as soon as it could.
        shadow = self._shadow_modes
        if shadow.is_stopped and not self._modes.is_stopped and shadow.has_engagement_recovered:
            shadow.acknowledge(self._driving_s, is_centred=True)
        shadow.advance(self._driving_s)

    def _stop(self, mode: Mode) -> None:
        self._modes.stop(mode)
        self._shadow_modes.stop(mode)
        self._limits.drop_to_zero()
        self._command.hold_gripper()

    def _status(self) -> BehaviorStatus:
        guard = (
            self.emergency_stop.advice
            or self._pause_reason()
            or self._command.reason
            or self._bump_reason()
            or self._limits.obstacle_reason
        )
        return BehaviorStatus(
            behavior=self._modes.mode.behavior,
            reason=self._modes.mode.reason,
            level=self._engagement.level_name,
            speed_share=self._limits.share,
            stop_in_s=self._modes.stop_in_s(self._driving_s),
            guard=guard,
            is_estopped=self.emergency_stop.is_latched,
            needs_acknowledgement=self._modes.is_stopped,
            warnings=self._narrator.warning_count,
            adapt=self._modes.adapt,
            low_below=self._settings.low_below,
            high_from=self._settings.high_from,
        )

    @property
    def _is_held(self) -> bool:
        return self._now_s < self._held_until_s

    def _pause_reason(self) -> str:
        """Why nothing may move, where a centred stick will be enough to go on afterwards."""
        if self._is_held:
            return "held still for a rating"
        if self._now_s > self._robot_trusted_until_s:
            return "the robot is not connected"
        if unheard := self.obstacles.unheard_topics:
            return f"the robot's range sensor has not been heard on {min(unheard)}"
        return self._robot_fault

    def _bump_reason(self) -> str:
        return self._bumps.objection(*self._command.asked, self._settings.half_width_m)
