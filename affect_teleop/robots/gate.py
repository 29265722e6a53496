"""The bridge's safety rules, which decide what the robot may be told.

The gate trusts no publisher, not even the arbiter. It reads no clock and touches no port.
"""

import math

from affect_teleop.bumps import Bumps
from affect_teleop.robots.driver import Report
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.status import GRIPPER_ACTIONS

STILL = (0.0, 0.0)

_BUMPER_HALF_WIDTH_M = 0.25  # a little more than a Pioneer's
# A stall that begins this early in a push was caused by the push before it.
_STALL_DELAY_S = 0.3
# A Pioneer rests its motors after a stall, and may report the stall until it has moved again. So a
# new push gets this long to move the robot before a report that still stands ends it.
_STALL_RECOVERY_S = 1.5


class SafetyGate:
    """Takes commands and the robot's reports, and holds what the robot may do now.

    After any stop of the gate's own, the wheels wait for a zero command and the gripper for `hold`,
    so that a held stick never restarts the robot. Backing away from a bump needs no zero. A "push"
    is a stretch of commands that drive the robot one way without a pause.

    Attributes
    ----------
    velocity
        The speed in m/s and the turn rate in rad/s that are allowed now.
    gripper_action
        The gripper's action that is allowed now.
    fault
        What is wrong with the link or the robot, or empty. Nothing passes during a fault.
    stall
        The stall that ended the last push, or empty. A zero command clears it.
    owes_stop, owes_brake
        Whether a stop is to be sent, and whether it is an emergency's. The sender clears both.
    """

    def __init__(self, settings: BridgeSettings) -> None:
        self.velocity = STILL
        self.gripper_action = "hold"
        self.fault = ""
        self.stall = ""
        self.owes_stop = False
        self.owes_brake = False
        self._settings = settings
        self._are_wheels_armed = False
        self._is_gripper_armed = False
        self._velocity_expires_s = math.inf
        self._gripper_expires_s = math.inf
        self._bumps = Bumps()
        self._is_held_by_bump = False
        self._push_started_s = -math.inf
        self._last_without_stall_s = -math.inf

    @property
    def next_expiry_s(self) -> float:
        """When `expire` has to be called, unless a command comes first."""
        return min(self._velocity_expires_s, self._gripper_expires_s)

    @property
    def is_idle(self) -> bool:
        """Whether the robot is to stand with its gripper at rest, and no stop is waiting."""
        return self.velocity == STILL and self.gripper_action == "hold" and not self.owes_stop

    def ask_velocity(self, linear_mps: float, angular_radps: float, now_s: float) -> bool:
        """Take a velocity command. NaN or infinity gives False, and does not delay the timeout."""
        if not (math.isfinite(linear_mps) and math.isfinite(angular_radps)):
            return False
        self.expire(now_s)
        self._velocity_expires_s = now_s + self._settings.command_timeout_s
        if (linear_mps, angular_radps) == STILL:
            self._are_wheels_armed = not self.fault
            self.stall = ""
            self._bumps.advance(0.0, is_centred=True)
        if self._are_wheels_armed:
            is_reversing = linear_mps * self.velocity[0] < 0
            if self.velocity == STILL or is_reversing:
                self._push_started_s = now_s
            self._bumps.advance(linear_mps, is_centred=False)
            self._allow(*self._capped(linear_mps, angular_radps))
        return True

    def ask_gripper(self, action: str, now_s: float) -> bool:
        """Take a gripper command. An unknown action gives False, and halts the gripper."""
        self.expire(now_s)
        self._gripper_expires_s = now_s + self._settings.command_timeout_s
        if action == "hold":
            self._is_gripper_armed = not self.fault
        is_known = action in GRIPPER_ACTIONS
        self.gripper_action = action if is_known and self._is_gripper_armed else "hold"
        return is_known

    def observe(self, report: Report, now_s: float) -> None:
        """Stop for a fault, a bump or a stall that the robot reports."""
        self.set_fault(report.fault)
        self._bumps.observe("robot", report.bumper)
        if report.bumper and self.velocity != STILL:
            self._allow(*self.velocity)
        if not report.stall:
            self._last_without_stall_s = now_s
        elif self.velocity != STILL and self._is_stall_of_this_push(now_s):
            self.stall = f"{report.stall}: centre the stick, then back away"
            self._stop_wheels()

    def expire(self, now_s: float) -> None:
        """Stop the wheels or the gripper if their last command is too old."""
        if now_s >= self._velocity_expires_s:
            self._velocity_expires_s = math.inf
            self._stop_wheels()
        if now_s >= self._gripper_expires_s:
            self._gripper_expires_s = math.inf
            self._stop_gripper()

    def set_fault(self, fault: str) -> None:
        """Begin a fault, which stops everything, or end it with empty text."""
        if fault and not self.fault:
            self._stop_wheels()
            self._stop_gripper()
        self.fault = fault

    def brake(self) -> None:
        """Stop everything as hard as the robot can."""
        self._stop_wheels()
        self._stop_gripper()
        self.owes_brake = True

    def note(self) -> str:
        """Why the wheels may not turn, for the operator, or empty text."""
        if self.fault or self.stall:
            return self.fault or self.stall
        pressed = list(self._bumps.pressed)
        if len(pressed) > 1:
            return "both bumpers are pressed: free one of them"
        if pressed:
            return f"the {pressed[0]} bumper is pressed: drive away from it"
        if self._are_wheels_armed and not self._is_held_by_bump:
            return ""
        if self._velocity_expires_s == math.inf:
            return "no cmd_vel is arriving"
        return "centre the stick: after a stop, cmd_vel must be zero once"

    def _capped(self, linear_mps: float, angular_radps: float) -> tuple[float, float]:
        # Dividing both speeds by one factor keeps the path's curvature.
        excess = max(
            1.0,
            abs(linear_mps) / self._settings.max_linear_mps,
            abs(angular_radps) / self._settings.max_angular_radps,
        )
        return linear_mps / excess, angular_radps / excess

    def _allow(self, linear_mps: float, angular_radps: float) -> None:
        """Let through as much of this velocity as the bumps allow."""
        self.velocity = self._bumps.limit(linear_mps, angular_radps, _BUMPER_HALF_WIDTH_M)
        self._is_held_by_bump = self.velocity == STILL and (linear_mps, angular_radps) != STILL

    def _is_stall_of_this_push(self, now_s: float) -> bool:
        began_during_push = self._last_without_stall_s > self._push_started_s + _STALL_DELAY_S
        return began_during_push or now_s > self._push_started_s + _STALL_RECOVERY_S

    def _stop_wheels(self) -> None:
        self.velocity = STILL
        self._are_wheels_armed = False
        self.owes_stop = True

    def _stop_gripper(self) -> None:
        self.gripper_action = "hold"
        self._is_gripper_armed = False
