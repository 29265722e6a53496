"""The demo's driver: a script that fetches cans for ever.

It sees the true world, but has only a person's controls, so all the robot's rules apply to it.
"""

import itertools
import math
from collections.abc import Callable, Iterator

from affect_teleop.simulator.world import DROP_ZONE_CENTRE, GRIP_REACH_M, Point, World, clamp, polar
from affect_teleop.status import BehaviorStatus, ScriptedControls

PERIOD_S = 0.05

_CENTRED = ScriptedControls(enable=True)
_REACTION_S = 1.0
_PATIENCE_S = 6.0  # in a stop, it waits this long for engagement to come back
_FIRST_ESTIMATE_S = 15.0  # and this much longer while there is no estimate at all
_PRESS_S = 0.25  # far short of the hold that resets an emergency stop
_STUCK_S = 3.0
_GIVE_UP_S = 6.0  # it waits this long for the gripper to open or close
_LIFT_S = 1.0
_ARRIVED_M = 0.03
_AIMED_RAD = 0.35
_DROP_POINT = (DROP_ZONE_CENTRE.x_m + 0.15, DROP_ZONE_CENTRE.y_m + 0.15)

Moves = Iterator[ScriptedControls]


class ScriptedDriver:
    """Gives the controls of someone who fetches cans, and who acknowledges after a stop.

    It reads no clock, and counts on `step` being called every `PERIOD_S`. Each errand is written as
    a generator that yields the controls for one step at a time.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._errands = self._fetch_cans()
        self._interruption: Moves = iter(())
        self._behavior = BehaviorStatus()
        self._stuck_s = 0.0

    def step(self, behavior: BehaviorStatus) -> ScriptedControls:
        """The controls for the next period, given what the robot last said of its behaviour."""
        self._behavior = behavior
        if controls := next(self._interruption, None):
            return controls
        if behavior.needs_acknowledgement:
            self._interruption = self._acknowledge()
            return _CENTRED
        controls = next(self._errands)
        is_moving = self._world.ahead.speed or self._world.turn.speed
        is_stuck = (controls.forward or controls.left) and not is_moving
        self._stuck_s = self._stuck_s + PERIOD_S if is_stuck else 0.0
        if self._stuck_s > _STUCK_S:  # after a fault, the robot waits for a centred stick
            self._interruption = _hold(_CENTRED, _REACTION_S)
            self._stuck_s = 0.0
        return controls

    def _acknowledge(self) -> Moves:
        def may_go_on() -> bool:
            behavior = self._behavior
            return behavior.level in ("medium", "high") or not behavior.needs_acknowledgement

        yield from _hold(
            _CENTRED,
            _FIRST_ESTIMATE_S,
            until=lambda: self._behavior.level != "unknown" or may_go_on(),
        )
        yield from _hold(_CENTRED, _PATIENCE_S - _REACTION_S, until=may_go_on)
        yield from _hold(_CENTRED, _REACTION_S)
        if self._behavior.needs_acknowledgement and not self._behavior.is_estopped:
            yield from _hold(ScriptedControls(enable=True, acknowledge=True), _PRESS_S)
        yield from _hold(_CENTRED, _PRESS_S)

    def _fetch_cans(self) -> Moves:
        for can in itertools.cycle(range(len(self._world.cans))):
            yield from self._fetch(can)

    def _fetch(self, can: int) -> Moves:
        world = self._world
        yield from self._open_gripper()
        yield from self._bring_gripper_to(lambda: world.cans[can])
        yield from _hold(
            ScriptedControls(enable=True, close=True),
            _GIVE_UP_S,
            until=lambda: world.gripper.is_closed,
        )
        if world.held_can is not None:
            yield from _hold(ScriptedControls(enable=True, lift=1.0), _LIFT_S)
            yield from self._bring_gripper_to(lambda: _DROP_POINT)
            yield from _hold(ScriptedControls(enable=True, lift=-1.0), _LIFT_S * 1.2)
            yield from self._open_gripper()
        yield from _hold(ScriptedControls(enable=True, forward=-0.5), 1.5)

    def _open_gripper(self) -> Moves:
        return _hold(
            ScriptedControls(enable=True, open=True),
            _GIVE_UP_S,
            until=lambda: self._world.gripper.opening > 0.95,
        )

    def _bring_gripper_to(self, place: Callable[[], Point]) -> Moves:
        while True:
            distance_m, bearing_rad = polar(self._world.pose, place())
            gap_m = distance_m - GRIP_REACH_M
            is_aimed = abs(bearing_rad) < _AIMED_RAD
            if gap_m < _ARRIVED_M and is_aimed:
                break
            forward = min(0.9, 0.2 + 1.2 * gap_m) if is_aimed else 0.0
            left = 0.0
            if abs(bearing_rad) > 0.04:  # the 0.15 gets past a stick's dead zone
                left = clamp(1.5 * bearing_rad + math.copysign(0.15, bearing_rad), 0.9)
            yield ScriptedControls(enable=True, forward=forward, left=left)
        yield from _hold(_CENTRED, _PRESS_S)


def _hold(
    controls: ScriptedControls, duration_s: float, until: Callable[[], bool] = lambda: False
) -> Moves:
    """Hold these controls for this long, or until the condition is met."""
    for _ in range(round(duration_s / PERIOD_S)):
        if until():
            return
        yield controls
