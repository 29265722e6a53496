"""What the operator asks for, and whether it can still be believed."""

import math

from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.status import GRIPPER_ACTIONS, OperatorStatus

_STILL = (0.0, 0.0)


class OperatorCommand:
    def __init__(self, settings: PolicySettings) -> None:
        self.settings = settings
        self.asked = _STILL  # linear m/s and angular rad/s, even if they may not be acted on
        self._asked_at_s = -math.inf
        self._needs_centring = False
        self._cause = ""  # of the need to centre, where it may be over before it can be read
        self._gripper = "hold"
        self._gripper_at_s = -math.inf
        self._operator: OperatorStatus | None = None  # none where other nodes send the commands
        self._now_s = -math.inf
        self.is_link_late = False

    @property
    def velocity(self) -> tuple[float, float]:
        return _STILL if self._needs_centring or self.is_link_late else self.asked

    @property
    def gripper(self) -> str:
        is_fresh = self._now_s - self._gripper_at_s < self.settings.gripper_run_s
        return self._gripper if is_fresh and not self.is_link_late else "hold"

    @property
    def is_centred(self) -> bool:
        """The stick itself, where we can know it: a released dead-man's switch is not enough."""
        if self._operator is not None and (self.is_link_late or not self._operator.is_centred):
            return False
        return self.asked == _STILL

    @property
    def fault(self) -> str:
        if self.is_link_late:
            return "the operator's commands are late or missing"
        if self._needs_centring:
            cause = f" (the robot had reported: {self._cause})" if self._cause else ""
            return f"centre the stick to go on{cause}"
        return self._operator.note if self._operator else ""

    def advance(self, now_s: float) -> None:
        self._now_s = now_s
        timeout_s = self.settings.command_timeout_s
        if self._operator is not None:
            # The echo left here on our own clock, so its age bounds the delay of the commands
            # that travel with it.
            echo_s = self._operator.heartbeat_s
            self.is_link_late = echo_s is None or not 0 <= now_s - echo_s <= timeout_s
            if self.is_link_late:
                self.interrupt()
        if self.asked != _STILL and now_s - self._asked_at_s >= timeout_s:
            self._drop_velocity()

    def interrupt(self, cause: str = "") -> None:
        """After a fault nothing old comes back, and motion needs a centred stick."""
        self._needs_centring, self._cause = True, cause or self._cause
        self.hold_gripper()

    def hold_gripper(self) -> None:
        self._gripper = "hold"

    def observe_velocity(self, now_s: float, linear_mps: float, angular_radps: float) -> None:
        self.advance(now_s)
        if not (math.isfinite(linear_mps) and math.isfinite(angular_radps)):
            self._drop_velocity()
            return
        self.asked, self._asked_at_s = (linear_mps, angular_radps), now_s
        if self._needs_centring and self.is_centred:
            self._needs_centring, self._cause = False, ""

    def observe_gripper(self, now_s: float, action: str) -> None:
        action = action.strip().lower()
        self._gripper = action if action in GRIPPER_ACTIONS else "hold"
        self._gripper_at_s = now_s

    def observe_operator(self, now_s: float, status: OperatorStatus) -> None:
        self.advance(now_s)
        self._operator = status
        self.advance(now_s)

    def _drop_velocity(self) -> None:
        self.asked = _STILL
        self.interrupt()
