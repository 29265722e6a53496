"""The arbiter's decisions. It reads no clock: every call is given the monotonic time."""

import math
from dataclasses import dataclass

from affect_teleop.behavior.ladder import Ladder, Mode
from affect_teleop.behavior.latches import Latches
from affect_teleop.behavior.narrator import Narrator
from affect_teleop.behavior.operator_state import Engagement, Stress
from affect_teleop.behavior.request import Request
from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.behavior.surroundings import Way
from affect_teleop.status import BehaviorStatus, OperatorStatus

_OPERATOR = "operator"
# Both are repeated several times a second by a living sender.
_HOLD_LAPSES_S = 1.0
_ROBOT_SILENT_S = 0.5


class _Limit:
    """A ceiling that is lifted along a ramp."""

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


@dataclass(frozen=True)
class Decision:
    linear_mps: float
    angular_radps: float
    gripper: str
    sentence: str  # empty for silence
    shadow_behavior: str  # what a robot that adapts would do
    status: BehaviorStatus


class Policy:
    """Inputs are the `observe_` methods and `ways`; `step` decides."""

    def __init__(self, settings: PolicySettings, now_s: float, latches: Latches = Latches()):
        self._settings = settings
        self._now_s = now_s
        self._driving_s = 0.0  # the clock of engagement and stress; a hold pauses it
        self._held_until_s = -math.inf
        self._robot_trusted_until_s = math.inf  # for ever, where no bridge reports
        self._has_ended = False
        self._estop_sources = set(latches.estop_sources)
        self._engagement = Engagement(settings, self._driving_s)
        self._stress = Stress(settings, is_high=latches.is_stressed)
        self._ladder = Ladder(settings, self._engagement, self._stress, adapt=settings.adapt)
        self._shadow = Ladder(settings, self._engagement, self._stress, adapt=True)
        self._request = Request(settings)
        self._narrator = Narrator(settings)
        ahead, behind = latches.range_sensors
        self.ways = (Way(settings, 1, ahead), Way(settings, -1, behind))
        self._way_limits = [_Limit(settings.max_linear_mps) for _ in self.ways]
        self._share = _Limit(0.0)
        self._obstacle = ""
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
            [way.sensors for way in self.ways],
        )

    def configure(self, settings: PolicySettings) -> None:
        if settings.adapt != self._settings.adapt:
            self._ladder.adapt = settings.adapt
        self._settings = settings
        parts = (self._engagement, self._stress, self._ladder, self._shadow, self._request)
        for part in (*parts, self._narrator, *self.ways):
            part.settings = settings

    def observe_adapt(self, now_s: float, adapt: bool) -> None:
        self._advance(now_s)
        self._ladder.adapt = adapt

    def observe_bumper(self, now_s: float, sides: str) -> None:
        self._bumper = sides
        for way in self.ways:
            way.observe_bumper(sides)
        self._advance(now_s)

    def observe_engagement(self, now_s: float, index: float) -> None:
        self._advance(now_s)
        self._engagement.observe(self._driving_s, index)
        self._advance(now_s)  # a fall counts even if the next estimate comes before the next step

    def observe_stress(self, now_s: float, probability: float) -> None:
        self._advance(now_s)
        self._stress.observe(self._driving_s, probability)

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
        self._request.observe_operator(now_s, status)
        self.observe_estop(_OPERATOR, status.is_estop_held)

    def observe_robot(self, now_s: float, is_connected: bool) -> None:
        self._advance(now_s)
        self._robot_trusted_until_s = now_s + _ROBOT_SILENT_S if is_connected else -math.inf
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
        """What is allowed now: the request, scaled as a whole so that its curvature is kept."""
        self._advance(now_s)
        linear_mps, angular_radps = self._request.velocity
        settings, share = self._settings, self._share.value
        scale = 1.0
        if linear_mps:
            way_limit_mps = self._way_limits[linear_mps < 0].value
            scale = min(1.0, min(share * settings.max_linear_mps, way_limit_mps) / abs(linear_mps))
        if angular_radps:
            scale = min(scale, share * settings.max_angular_radps / abs(angular_radps))
        return (linear_mps * scale, angular_radps * scale) if scale else (0.0, 0.0)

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
        status = BehaviorStatus(
            behavior=ladder.mode.behavior,
            reason=ladder.mode.reason,
            level="unknown" if engagement.is_unsure else engagement.level.name.lower(),
            speed_share=self._share.value,
            stop_in_s=ladder.stop_in_s(self._driving_s),
            guard=self._estop_advice() or self._pause_reason() or request.fault or self._obstacle,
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
        self._share = _Limit(0.0)
        self._request.hold_gripper()

    def _estop_advice(self) -> str:
        if self._estop_sources - {_OPERATOR}:
            return "held on the topic estop: publish false there, then hold acknowledge"
        if self._estop_sources:
            return "release the stop button, then hold acknowledge"
        return "hold acknowledge to reset" if self._is_estopped else ""

    def _pause_reason(self) -> str:
        if self._now_s < self._held_until_s:
            return "held still for a rating"
        return "the robot is not connected" if self._now_s > self._robot_trusted_until_s else ""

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
            self._request.interrupt()
        if ladder.is_stopped:
            self._request.hold_gripper()
        self._move_limits(step_s)

    def _move_limits(self, step_s: float) -> None:
        settings, ladder = self._settings, self._ladder
        is_slowing = ladder.mode.behavior == "slow"
        fall_per_s = (1 - settings.slow_share) / settings.slow_ramp_s if is_slowing else None
        self._share.move(ladder.speed_share, step_s, settings.lift_ramp_s, fall_per_s)

        linear_mps = self._request.asked[0]
        speed_mps = min(abs(linear_mps), self._share.value * settings.max_linear_mps)
        for index, (way, limit) in enumerate(zip(self.ways, self._way_limits, strict=True)):
            is_our_way = index == (linear_mps < 0)
            target_mps, why = way.limit(self._now_s, speed_mps if is_our_way else 0.0)
            limit.move(target_mps, step_s, settings.lift_ramp_s, None)
            if is_our_way:
                self._obstacle = why
