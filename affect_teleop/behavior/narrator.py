"""Chooses what the robot says, and when it keeps quiet."""

import math

from affect_teleop.behavior.command import Velocity
from affect_teleop.behavior.modes import Mode
from affect_teleop.behavior.settings import PolicySettings

_SETTLE_S = 0.2  # a stick on its way somewhere passes through other movements
_PARKED_AFTER_S = 3.0  # of asking for no motion
_REPEAT_WARNING_AFTER_S = 10.0
# About how long these take to say. An announcement waits, and then names what is true by then.
_WARNING_S = 4.0
_GRIPPER_ANNOUNCEMENT_S = 1.0
_LEAST_TURN_RATIO = 0.3  # of turning to driving, both as shares of full; less is only a correction
_SAID_EVEN_IF_PARKED = (Mode.STOP_EMERGENCY, Mode.STOP_ENDED)


class Narrator:
    """Speaks a mode's warning once, and names each new movement while the behaviour is `announce`.

    A parked robot does not nag: its warning waits until the operator asks for motion again.
    """

    def __init__(self, settings: PolicySettings) -> None:
        self.settings = settings
        self.warning_count = 0
        self._mode = Mode.STOP_START
        self._is_warning_due = True
        self._warned_at_s = -math.inf
        self._asked_at_s = -math.inf
        self._quiet_until_s = -math.inf
        self._movement = "halt"
        self._movement_since_s = -math.inf
        self._announced_movement = "halt"
        self._announced_gripper = "hold"

    def sentence(
        self, now_s: float, mode: Mode, *, is_asked_to_move: bool, velocity: Velocity, gripper: str
    ) -> str:
        """What to say at this moment, or empty text. Nothing is queued, so nothing is stale."""
        movement = self._name_movement(*velocity)
        if movement != self._movement:
            self._movement = movement
            self._movement_since_s = now_s
        warning = self._warning(now_s, mode, is_asked_to_move)
        if mode.behavior != "announce":
            # On entering `announce`, the movement that is under way then counts as new.
            self._announced_movement = "halt"
            self._announced_gripper = gripper
        elif not warning and now_s >= self._quiet_until_s:
            return self._announcement(now_s, gripper)
        return warning

    def _warning(self, now_s: float, mode: Mode, is_asked_to_move: bool) -> str:
        if mode is not self._mode:
            self._mode = mode
            self._is_warning_due = True
        if is_asked_to_move:
            # Someone who comes back to a stopped robot and pushes the stick is told again.
            is_back = self._is_parked(now_s) and mode.behavior == "stop"
            if is_back and now_s - self._warned_at_s >= _REPEAT_WARNING_AFTER_S:
                self._is_warning_due = True
            self._asked_at_s = now_s
        must_wait = self._is_parked(now_s) and mode not in _SAID_EVEN_IF_PARKED
        if must_wait or not self._is_warning_due:
            return ""
        self._is_warning_due = False
        warning = mode.phrase(self.settings.phrases)
        if warning:
            self._warned_at_s = now_s
            self._quiet_until_s = now_s + _WARNING_S
            self.warning_count += 1
        return warning

    def _announcement(self, now_s: float, gripper: str) -> str:
        phrases = self.settings.phrases
        if gripper != self._announced_gripper:
            self._announced_gripper = gripper
            if gripper != "hold":
                self._quiet_until_s = now_s + _GRIPPER_ANNOUNCEMENT_S
                return {
                    "open": phrases.open,
                    "close": phrases.close,
                    "raise": phrases.raise_gripper,
                    "lower": phrases.lower_gripper,
                }[gripper]
        is_settled = now_s - self._movement_since_s >= _SETTLE_S
        if is_settled and self._movement != self._announced_movement:
            self._announced_movement = self._movement
            return {
                "forward": phrases.forward,
                "backward": phrases.backward,
                "left": phrases.left,
                "right": phrases.right,
                "halt": phrases.halt,
            }[self._movement]
        return ""

    def _is_parked(self, now_s: float) -> bool:
        return now_s - self._asked_at_s >= _PARKED_AFTER_S

    def _name_movement(self, linear_mps: float, angular_radps: float) -> str:
        drive_share = abs(linear_mps) / self.settings.max_linear_mps
        turn_share = abs(angular_radps) / self.settings.max_angular_radps
        if turn_share > _LEAST_TURN_RATIO * drive_share:
            return "left" if angular_radps > 0 else "right"
        if drive_share > 0:
            return "forward" if linear_mps > 0 else "backward"
        return "halt"
