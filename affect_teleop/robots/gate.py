"""What the bridge lets through to the robot. It trusts no publisher, and reads no clock."""

import math

from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.status import GRIPPER_ACTIONS

STILL = (0.0, 0.0)


class Gate:
    """After any stop of its own, wheels wait for a zero command and the gripper for `hold`."""

    def __init__(self, settings: BridgeSettings) -> None:
        self._settings = settings
        self.fault = ""  # while there is one, nothing passes
        self.velocity = STILL
        self.gripper_action = "hold"
        self.owes_stop = False  # whoever sends the stop clears these two
        self.owes_brake = False
        self.is_armed = False
        self._is_gripper_armed = False
        self.velocity_expires_s = math.inf
        self._gripper_expires_s = math.inf

    @property
    def next_expiry_s(self) -> float:
        return min(self.velocity_expires_s, self._gripper_expires_s)

    def ask_velocity(self, linear_mps: float, angular_radps: float, now_s: float) -> bool:
        """False when the command is no number, which then does not count as a sign of life."""
        settings = self._settings
        if not (math.isfinite(linear_mps) and math.isfinite(angular_radps)):
            return False
        self.expire(now_s)
        self.velocity_expires_s = now_s + settings.command_timeout_s
        if not (linear_mps or angular_radps):
            self.is_armed = not self.fault
        if self.is_armed:
            # One factor for both keeps the path's curvature.
            excess = max(
                1.0,
                abs(linear_mps) / settings.max_linear_mps,
                abs(angular_radps) / settings.max_angular_radps,
            )
            self.velocity = (linear_mps / excess, angular_radps / excess)
        return True

    def ask_gripper(self, action: str, now_s: float) -> bool:
        """False when there is no such action; the gripper then holds."""
        self.expire(now_s)
        self._gripper_expires_s = now_s + self._settings.command_timeout_s
        if action == "hold":
            self._is_gripper_armed = not self.fault
        is_known = action in GRIPPER_ACTIONS
        self.gripper_action = action if is_known and self._is_gripper_armed else "hold"
        return is_known

    def expire(self, now_s: float) -> None:
        if now_s >= self.velocity_expires_s:
            self.velocity_expires_s = math.inf
            self._stop_wheels()
        if now_s >= self._gripper_expires_s:
            self._gripper_expires_s = math.inf
            self._stop_gripper()

    def set_fault(self, fault: str) -> None:
        if fault and not self.fault:
            self._stop_wheels()
            self._stop_gripper()
        self.fault = fault

    def brake(self) -> None:
        self._stop_wheels()
        self._stop_gripper()
        self.owes_brake = True

    def note(self) -> str:
        """Why the wheels may not turn, or empty."""
        if self.fault or self.is_armed:
            return self.fault
        if self.velocity_expires_s == math.inf:
            return "no cmd_vel is arriving"
        return "centre the stick: after a stop, cmd_vel must be zero once"

    def _stop_wheels(self) -> None:
        self.velocity, self.is_armed, self.owes_stop = STILL, False, True

    def _stop_gripper(self) -> None:
        self.gripper_action, self._is_gripper_armed = "hold", False
