"""The arbiter's decisions. It reads no clock: every call is given the monotonic time."""

import math
from dataclasses import dataclass

from affect_teleop.behavior.bumps import Bumps
from affect_teleop.behavior.command import OperatorCommand
from affect_teleop.behavior.latches import Latches
from affect_teleop.behavior.modes import Mode, ModeMachine, SpeedLimits
from affect_teleop.behavior.narrator import Narrator
from affect_teleop.behavior.obstacles import Obstacles
from affect_teleop.behavior.operator_state import Engagement, Stress, StressLimits
from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.status import BehaviorStatus, JoystickMessage, OperatorStatus, RobotStatus

_OPERATOR = "operator"
# Both are repeated several times a second by a living sender.
_HOLD_LAPSES_S = 1.0
_ROBOT_SILENT_S = 0.5


@dataclass(frozen=True)
class Decision:
    linear_mps: float
    angular_radps: float
    gripper: str
    sentence: str  # empty for silence
    shadow_behavior: str  # what a robot that adapts would do
    status: BehaviorStatus


class Policy:
    """Inputs are the `observe_` methods and `surroundings`; `step` decides.

    With `has_bridge`, nothing moves until the bridge has reported. Without, a bridge counts from
    its first report.
    """

    def __init__(
        self,
        settings: PolicySettings,
        now_s: float,
        latches: Latches = Latches(),
        *,
        has_bridge: bool = False,
    ) -> None:
        self._settings = settings
        self._now_s = now_s
        self._driving_s = 0.0  # the clock of engagement and stress; a hold pauses it
        self._held_until_s = -math.inf
        self._robot_trusted_until_s = -math.inf if has_bridge else math.inf
        self._robot_fault = ""
        self._operator_sender: str | None = None
        self._has_ended = False
        self._estop_sources = set(latches.estop_sources)
        self._engagement = Engagement(settings, self._driving_s)
        self._stress = Stress(settings, is_high=latches.is_stressed)
        self._ladder = ModeMachine(settings, self._engagement, self._stress, adapt=settings.adapt)
        self._shadow = ModeMachine(settings, self._engagement, self._stress, adapt=True)
        self._request = OperatorCommand(settings)
        self._bumps = Bumps()
        self._narrator = Narrator(settings)
        self.surroundings = Obstacles(settings, latches.range_sensors)
        self._limits = SpeedLimits(settings, self._ladder, self.surroundings)
        if latches.is_estopped:
            self._stop(Mode.STOP_EMERGENCY)
        self.observe_bumper(now_s, latches.bumper)

    @property
    def latches(self) -> Latches:
        return Latches(
            self._is_estopped,
            sorted(self._estop_sources),
            self._stress.is_high,
            self._bumper,
            [way.sensors for way in self.surroundings.ways],
        )

    def configure(self, settings: PolicySettings) -> None:
        if settings.adapt != self._settings.adapt:
            self._ladder.adapt = settings.adapt
        self._settings = settings
        parts = (self._engagement, self._stress, self._ladder, self._shadow, self._request)
        for part in (*parts, self._narrator, self.surroundings, self._limits):
            part.settings = settings

    def observe_adapt(self, now_s: float, adapt: bool) -> None:
        self._advance(now_s)
        self._ladder.adapt = adapt

    def observe_bumper(self, now_s: float, sides: str) -> None:
        self._bumper = sides
        self._bumps.observe("bumper", sides)
        self._advance(now_s)

    def observe_engagement(self, now_s: float, index: float) -> None:
        self._advance(now_s)
        self._engagement.observe(self._driving_s, index)
        self._advance(now_s)  # a fall counts even if the next estimate comes before the next step

    def observe_stress(self, now_s: float, probability: float) -> None:
        self._advance(now_s)
        self._stress.observe(self._driving_s, probability)

    def observe_stress_limits(self, now_s: float, limits: StressLimits) -> None:
        self._advance(now_s)
        self._stress.observe_limits(self._driving_s, limits)

    def observe_ended(self, now_s: float, has_ended: bool) -> None:
        if has_ended and not self._has_ended:
            self.observe_engagement(now_s, math.nan)
            for ladder in (self._ladder, self._shadow):
                if ladder.adapt and not self._is_estopped:
                    ladder.mode = Mode.STOP_ENDED
        self._has_ended = has_ended

    def observe_velocity(self, now_s: float, linear_mps: float, angular_radps: float) -> None:
        self._request.observe_velocity(now_s, linear_mps, angular_radps)

    def observe_gripper(self, now_s: float, action: str) -> None:
        self._request.observe_gripper(now_s, action)

    def observe_operator(self, now_s: float, status: OperatorStatus) -> None:
        # The emergency button may have been pressed while nothing was there to read it.
        if self._operator_sender not in (None, status.sender) and not self._is_estopped:
            self._stop(Mode.STOP_START)
        self._operator_sender = status.sender
        self._limits.observe_cap(_OPERATOR, status.max_linear_mps, status.max_angular_radps)
        self._request.observe_operator(now_s, status)
        self.observe_estop(_OPERATOR, status.is_estop_held)

    def observe_command(self, now_s: float, command: JoystickMessage) -> None:
        """The stick and its status. The caller passes on the presses."""
        self.observe_operator(now_s, command)
        self.observe_velocity(now_s, command.linear_mps, command.angular_radps)
        if command.gripper:
            self.observe_gripper(now_s, command.gripper)

    def observe_robot(self, now_s: float, status: RobotStatus) -> None:
        self._advance(now_s)
        self._robot_trusted_until_s = now_s + _ROBOT_SILENT_S if status.is_connected else -math.inf
        self._robot_fault = status.fault
        self.surroundings.has_sonar = status.has_sonar
        self._limits.observe_cap("robot", status.max_linear_mps, status.max_angular_radps)
        self._bumps.observe("robot", status.bumper)
        self._advance(now_s)

    def observe_hold(self, now_s: float, is_held: bool) -> None:
        self._advance(now_s)
        self._held_until_s = now_s + _HOLD_LAPSES_S if is_held else -math.inf
        self._advance(now_s)

    def observe_estop(self, source: str, is_held: bool) -> None:
        if is_held:
            self._estop_sources.add(source)
            self._stop(Mode.STOP_EMERGENCY)
        else:
            self._estop_sources.discard(source)

    def reset(self, now_s: float) -> None:
        self._advance(now_s)
        if self._is_estopped and not (self._estop_sources or self._request.is_link_late):
            self._stop(Mode.STOP_START)

    def acknowledge(self, now_s: float) -> None:
        self._advance(now_s)
        if not self._is_estopped:
            for ladder in (self._ladder, self._shadow):
                ladder.acknowledge(self._driving_s, may_leave_stop=self._request.is_centred)

    def velocity(self, now_s: float) -> tuple[float, float]:
        """What is allowed now."""
        self._advance(now_s)
        if self._bump_objection():
            return 0.0, 0.0
        return self._limits.allowed(*self._request.velocity)

    def step(self, now_s: float) -> Decision:
        velocity = self.velocity(now_s)
        ladder, request, engagement = self._ladder, self._request, self._engagement
        sentence = self._narrator.sentence(
            now_s,
            ladder.mode,
            is_asked_to_move=any(request.asked) and now_s >= self._held_until_s,
            velocity=velocity,
            gripper=request.gripper,
        )
        guard = self._estop_advice() or self._pause_reason() or request.fault
        status = BehaviorStatus(
            behavior=ladder.mode.behavior,
            reason=ladder.mode.reason,
            level="unknown" if engagement.is_unsure else engagement.level.name.lower(),
            speed_share=self._limits.share,
            stop_in_s=ladder.stop_in_s(self._driving_s),
            guard=guard or self._bump_objection() or self._limits.obstacle,
            is_estopped=self._is_estopped,
            needs_acknowledgement=ladder.is_stopped,
            warnings=self._narrator.warnings,
            adapt=ladder.adapt,
            low_below=self._settings.low_below,
            high_from=self._settings.high_from,
        )
        shadow = ladder if ladder.adapt else self._shadow
        return Decision(*velocity, request.gripper, sentence, shadow.mode.behavior, status)

    @property
    def _is_estopped(self) -> bool:
        return self._ladder.mode is Mode.STOP_EMERGENCY

    def _stop(self, mode: Mode) -> None:
        self._ladder.mode = self._shadow.mode = mode
        self._limits.drop_to_zero()
        self._request.hold_gripper()

    def _estop_advice(self) -> str:
        if self._estop_sources - {_OPERATOR}:
            return "held on the topic estop: each publisher must send false, then hold acknowledge"
        if self._estop_sources:
            return "release the stop button, then hold acknowledge"
        return "hold acknowledge to reset" if self._is_estopped else ""

    def _pause_reason(self) -> str:
        if self._now_s < self._held_until_s:
            return "held still for a rating"
        if self._now_s > self._robot_trusted_until_s:
            return "the robot is not connected"
        if unheard := self.surroundings.unheard_topics:
            return f"the robot's range sensor has not been heard on {min(unheard)}"
        return self._robot_fault

    def _bump_objection(self) -> str:
        return self._bumps.objection(*self._request.asked, self._settings.half_width_m)

    def _advance(self, now_s: float) -> None:
        step_s = now_s - self._now_s
        self._driving_s += max(now_s - max(self._now_s, self._held_until_s), 0.0)
        self._now_s = now_s
        self._request.advance(now_s)
        self._engagement.advance(self._driving_s)
        ladder, shadow = self._ladder, self._shadow
        ladder.advance(self._driving_s)
        # Nobody hears a robot that only would have stopped, so it goes on once it could.
        if shadow.is_stopped and not ladder.is_stopped and shadow.may_leave_slow:
            shadow.acknowledge(self._driving_s, may_leave_stop=True)
        shadow.advance(self._driving_s)
        if self._pause_reason():
            self._request.interrupt(self._robot_fault.partition(": ")[0])  # without its remedy
        if ladder.is_stopped:
            self._request.hold_gripper()
        self._bumps.advance(self._request.asked[0], is_centred=self._request.is_centred)
        self._limits.advance(now_s, step_s, *self._request.asked)
