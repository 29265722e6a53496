"""What the bridge lets through to the robot. It trusts no publisher, and reads no clock."""

import math

from affect_teleop.robots.report import Report
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.status import GRIPPER_ACTIONS

STILL = (0.0, 0.0)

# On a tighter curve than this, one corner of a Pioneer's bumper would move towards what it touches.
_LEAST_ESCAPE_RADIUS_M = 0.25
# A stall that begins this early in a push was caused by the push before it.
_STALL_DELAY_S = 0.3
# A Pioneer rests its motors after a stall, and may report the stall until it has moved again.
_STALL_RECOVERY_S = 1.5


class Gate:
    """After any stop of its own, wheels wait for a zero command and the gripper for `hold`.

    A bump is the exception: backing away from it needs no zero, and goes on after its release.
    """

    def __init__(self, settings: BridgeSettings) -> None:
        self._settings = settings
        self.fault = ""  # while there is one, nothing passes
        self.stall = ""  # shown until a zero command, so that the robot can then back away
        self.velocity = STILL
        self.gripper_action = "hold"
        self.owes_stop = False  # whoever sends the stop clears these two
        self.owes_brake = False
        self.is_armed = False
        self._is_gripper_armed = False
        self.velocity_expires_s = math.inf
        self._gripper_expires_s = math.inf
        self._bumper = ""
        self._bumped = ""  # outlasts the bumper's release, until a zero command or backing away
        self._is_held_by_bump = False
        self._push_started_s = self._stall_absent_s = -math.inf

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
            self.is_armed, self.stall, self._bumped = not self.fault, "", self._bumper
        if self.is_armed:
            # One factor for both keeps the path's curvature.
            excess = max(
                1.0,
                abs(linear_mps) / settings.max_linear_mps,
                abs(angular_radps) / settings.max_angular_radps,
            )
            if self.velocity == STILL or linear_mps * self.velocity[0] < 0:
                self._push_started_s = now_s
            self._pass(linear_mps / excess, angular_radps / excess)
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

    def observe(self, report: Report, now_s: float) -> None:
        """Stop for whatever the robot itself reports, whoever commands it."""
        self.set_fault(report.fault)
        self._bumper = report.bumper
        if report.bumper and self._bumped not in (report.bumper, "both"):
            self._bumped = "both" if self._bumped else report.bumper
            self._pass(*self.velocity)
        if not report.stall:
            self._stall_absent_s = now_s
        elif self.velocity != STILL and (
            self._stall_absent_s > self._push_started_s + _STALL_DELAY_S
            or now_s > self._push_started_s + _STALL_RECOVERY_S
        ):
            self.stall = f"{report.stall}: centre the stick, then back away"
            self._stop_wheels()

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
        if self.fault or self.stall:
            return self.fault or self.stall
        if self._bumper == "both":
            return "both bumpers are pressed: free one of them"
        if self._bumper:
            return f"the {self._bumper} bumper is pressed: drive away from it"
        if self.is_armed and not self._is_held_by_bump:
            return ""
        if self.velocity_expires_s == math.inf:
            return "no cmd_vel is arriving"
        return "centre the stick: after a stop, cmd_vel must be zero once"

    def _pass(self, linear_mps: float, angular_radps: float) -> None:
        """Let through as much of this velocity as moves the robot away from its bumps."""
        self.velocity, self._is_held_by_bump = (linear_mps, angular_radps), False
        if not self._bumped or self.velocity == STILL:
            return
        away_mps = {"front": -linear_mps, "rear": linear_mps}.get(self._bumped, 0.0)
        if away_mps > 0 and not self._bumper:
            self._bumped = ""  # it has come free, and is being driven away
        elif away_mps > 0:
            most_radps = away_mps / _LEAST_ESCAPE_RADIUS_M
            self.velocity = (linear_mps, min(max(angular_radps, -most_radps), most_radps))
        else:
            self.velocity, self._is_held_by_bump = STILL, True

    def _stop_wheels(self) -> None:
        self.velocity, self.is_armed, self.owes_stop = STILL, False, True

    def _stop_gripper(self) -> None:
        self.gripper_action, self._is_gripper_armed = "hold", False
