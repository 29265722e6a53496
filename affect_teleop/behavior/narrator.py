"""Chooses what to say, and when to keep quiet."""

import math

from affect_teleop.behavior.modes import Mode
from affect_teleop.behavior.settings import PolicySettings

_SETTLE_S = 0.2  # a stick on its way somewhere passes through other movements
_PARKED_AFTER_S = 3.0
# About how long these take to say. An announcement waits, and then names what is true by then.
_WARNING_S = 4.0
_GRIPPER_ANNOUNCEMENT_S = 1.0
_REPEAT_WARNING_AFTER_S = 10.0
_TURN_SHARE = 0.3  # of the larger axis; less is a correction, not a turn
_GRIPPER_PHRASES = {"raise": "raise_gripper", "lower": "lower_gripper"}
_SAID_EVEN_IF_PARKED = (Mode.STOP_EMERGENCY, Mode.STOP_ENDED)


class Narrator:
    def __init__(self, settings: PolicySettings) -> None:
        self.settings = settings
        self.warnings = 0
        self._mode = Mode.STOP_START
        self._is_warning_due = True
        self._warned_at_s = self._asked_at_s = self._movement_since_s = -math.inf
        self._quiet_until_s = -math.inf
        self._movement = self._announced_movement = "halt"
        self._announced_gripper = "hold"

    def sentence(
        self,
        now_s: float,
        mode: Mode,
        *,
        is_asked_to_move: bool,
        velocity: tuple[float, float],
        gripper: str,
    ) -> str:
        """At most one sentence, about this very moment; empty for silence."""
        movement = self._classify(*velocity)
        if movement != self._movement:
            self._movement, self._movement_since_s = movement, now_s
        name = self._warning(now_s, mode, is_asked_to_move)
        if mode.behavior != "announce":
            # So that the movement under way is named on entering announce.
            self._announced_movement, self._announced_gripper = "halt", gripper
        elif not name and now_s >= self._quiet_until_s:
            name = self._announcement(now_s, gripper)
        text: str = getattr(self.settings.phrases, name) if name else ""
        return text

    def _warning(self, now_s: float, mode: Mode, is_asked_to_move: bool) -> str:
        if mode is not self._mode:
            self._mode, self._is_warning_due = mode, True
        if is_asked_to_move:
            # Someone who comes back to a stopped robot and pushes the stick is told again.
            is_back = now_s - self._asked_at_s >= _PARKED_AFTER_S and mode.behavior == "stop"
            if is_back and now_s - self._warned_at_s >= _REPEAT_WARNING_AFTER_S:
                self._is_warning_due = True
            self._asked_at_s = now_s
        is_parked = now_s - self._asked_at_s >= _PARKED_AFTER_S
        if not self._is_warning_due or (is_parked and mode not in _SAID_EVEN_IF_PARKED):
            return ""
        self._is_warning_due = False
        name = mode.name.lower()
        if not hasattr(self.settings.phrases, name):
            return ""
        self._warned_at_s, self._quiet_until_s = now_s, now_s + _WARNING_S
        self.warnings += 1
        return name

    def _announcement(self, now_s: float, gripper: str) -> str:
        if gripper != self._announced_gripper:
            self._announced_gripper = gripper
            if gripper != "hold":
                self._quiet_until_s = now_s + _GRIPPER_ANNOUNCEMENT_S
                return _GRIPPER_PHRASES.get(gripper, gripper)
        is_settled = now_s - self._movement_since_s >= _SETTLE_S
        if is_settled and self._movement != self._announced_movement:
            self._announced_movement = self._movement
            return self._movement
        return ""

    def _classify(self, linear_mps: float, angular_radps: float) -> str:
        drive = abs(linear_mps) / self.settings.max_linear_mps
        turn = abs(angular_radps) / self.settings.max_angular_radps
        if turn > _TURN_SHARE * drive:
            return "left" if angular_radps > 0 else "right"
        if drive > 0:
            return "forward" if linear_mps > 0 else "backward"
        return "halt"
