"""What the operator asks for, and whether that can still be believed."""

import math

from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.status import GRIPPER_ACTIONS, OperatorStatus

Velocity = tuple[float, float]  # linear in m/s, and angular in rad/s
STILL: Velocity = (0.0, 0.0)


class OperatorCommand:
    """The operator's latest velocity and gripper action.

    A command that is old, late or not a number counts as zero. After any such interruption, the
    stick must be centred before it drives again, so that the robot never sets off by itself.

    Attributes
    ----------
    asked
        The latest velocity, even while it may not be acted on.
    is_link_late
        Whether the joystick node's echo of the arbiter's heartbeat is overdue.
    """

    def __init__(self, settings: PolicySettings) -> None:
        self.settings = settings
        self.asked = STILL
        self.is_link_late = False
        self._now_s = -math.inf
        self._asked_at_s = -math.inf
        self._needs_centring = False
        self._robot_fault = ""
        self._gripper = "hold"
        self._gripper_at_s = -math.inf
        self._status: OperatorStatus | None = None  # a user's own node may send none

    @property
    def velocity(self) -> Velocity:
        """The velocity to act on."""
        return STILL if self._needs_centring or self.is_link_late else self.asked

    @property
    def gripper(self) -> str:
        """The gripper action to act on."""
        is_fresh = self._now_s - self._gripper_at_s < self.settings.gripper_run_s
        return self._gripper if is_fresh and not self.is_link_late else "hold"

    @property
    def is_stick_pushed(self) -> bool:
        """Whether a joystick node reports a stick off centre, dead-man's switch held or not."""
        return self._status is not None and not self._status.is_centred

    @property
    def is_centred(self) -> bool:
        """Whether the operator is known to ask for no motion."""
        return self.asked == STILL and not self.is_stick_pushed and not self.is_link_late

    @property
    def reason(self) -> str:
        """Why the operator's commands have no effect, or empty text."""
        if self.is_link_late:
            return "the operator's commands are late or missing"
        if self._needs_centring and self._robot_fault:
            return f"centre the stick to go on (the robot had reported: {self._robot_fault})"
        if self._needs_centring:
            return "centre the stick to go on"
        return self._status.note if self._status else ""

    def observe_velocity(self, now_s: float, linear_mps: float, angular_radps: float) -> None:
        """Take in a velocity command."""
        self.advance(now_s)
        if not (math.isfinite(linear_mps) and math.isfinite(angular_radps)):
            self._drop_velocity()
            return
        self.asked = (linear_mps, angular_radps)
        self._asked_at_s = now_s
        if self._needs_centring and self.is_centred:
            self._needs_centring = False
            self._robot_fault = ""

    def observe_gripper(self, now_s: float, action: str) -> None:
        """Take in a gripper command. An unknown action means `hold`."""
        action = action.strip().lower()
        self._gripper = action if action in GRIPPER_ACTIONS else "hold"
        self._gripper_at_s = now_s

    def observe_status(self, now_s: float, status: OperatorStatus) -> None:
        """Take in the joystick node's status."""
        self.advance(now_s)  # a new echo must not hide that the last one had run out
        self._status = status
        self.advance(now_s)

    def advance(self, now_s: float) -> None:
        """Apply the timeouts."""
        self._now_s = now_s
        timeout_s = self.settings.command_timeout_s
        if self._status is not None:
            # The heartbeat left on our own clock, so the age of its echo bounds the delay of the
            # commands that travel with it, and the two hosts need no common time.
            echo_s = self._status.heartbeat_s
            self.is_link_late = echo_s is None or not 0 <= now_s - echo_s <= timeout_s
            if self.is_link_late:
                self.interrupt()
        if self.asked != STILL and now_s - self._asked_at_s >= timeout_s:
            self._drop_velocity()

    def interrupt(self, robot_fault: str = "") -> None:
        """Halt the gripper, and ignore the stick until it has been centred.

        `robot_fault` is shown until then, because a stall can be over before anyone has read of it.
        """
        self._needs_centring = True
        self._robot_fault = robot_fault or self._robot_fault
        self.hold_gripper()

    def hold_gripper(self) -> None:
        """Drop the gripper's action, so that it does not resume later."""
        self._gripper = "hold"

    def _drop_velocity(self) -> None:
        self.asked = STILL
        self.interrupt()
