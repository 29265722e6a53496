"""The emergency stop: what latches it, and what may clear it."""

import math
from collections.abc import Callable, Collection, Iterable

from affect_teleop.behavior.estop_senders import UNKNOWN_SENDER, EstopMessage, may_have_left
from affect_teleop.errors import require

BUTTON = "operator"  # the name under which the joystick node holds the stop

# A publisher that repeats its state at 1 Hz or more is heard again within this time.
_REPEATS_WITHIN_S = 1.5


class EmergencyStop:
    """The arbiter's latch, and every rule about it.

    1. Any press latches it: the gamepad's button, the console's key, `true` on the topic `estop`,
       or a press that the witness heard and the arbiter missed.
    2. While it is latched, wheels and gripper halt and an acknowledgement does nothing.
    3. Whoever presses holds it until they release it. Nobody can release another's hold, except
       that any `false` on `estop` releases the publishers that have left.
    4. Releasing does not clear the latch. Only a reset does.
    5. A reset is refused while anybody holds the stop, and while we cannot tell: when the
       operator's commands are late, or just after a `true` whose publisher ROS did not name.
    6. A reset that does not come from the operator's own hand is also refused while their stick
       is pushed, since they may not expect it.
    7. A reset never moves the robot. It stays stopped until an acknowledgement.
    8. The latch and its holders outlive a restart. A saved state that is unreadable means latched.

    `Policy` carries out rules 2 and 7, and `LatchFile` rule 8. Other nodes only see to it that a
    press arrives and acts: the joystick and the witness repeat one until the arbiter reports the
    latch, and the bridge brakes when it hears of one.
    """

    def __init__(self, *, is_latched: bool = False, holders: Iterable[str] = ()) -> None:
        self.holders = set(holders)
        self.is_latched = is_latched or bool(self.holders)
        self._unnamed_press_at_s = -math.inf

    @property
    def advice(self) -> str:
        """What the operator must do to clear the stop, or empty text if it is not latched."""
        if self.holders - {BUTTON}:
            return "held on the topic estop: each publisher must send false, then hold acknowledge"
        if self.holders:
            return "release the stop button, then hold acknowledge"
        return "hold acknowledge to reset" if self.is_latched else ""

    def observe(self, holder: str, is_held: bool) -> None:
        """Take in one holder's press or release."""
        if is_held:
            self.is_latched = True
            self.holders.add(holder)
        else:
            self.holders.discard(holder)

    def observe_key(self) -> None:
        """Take in a press of the console's key, which holds nothing afterwards."""
        self.is_latched = True

    def observe_topic(
        self, now_s: float, message: EstopMessage, publisher_ids: Callable[[], Collection[str]]
    ) -> None:
        """Take in a message on `estop`. `publisher_ids` gives the topic's present publishers."""
        self.observe(message.sender, message.is_held)
        if message.is_held and not message.is_sender_certain:
            self._unnamed_press_at_s = now_s
        if not message.is_held and self.holders:
            present = publisher_ids()
            self.holders = {each for each in self.holders if not may_have_left(each, present)}

    def observe_missed(self, is_still_held: bool) -> None:
        """Take in the witness's report of a press that the arbiter did not hear."""
        self.is_latched = True
        self.observe(UNKNOWN_SENDER, is_still_held)

    def reset(self, now_s: float, *, is_link_late: bool, is_unexpected: bool) -> None:
        """Clear the latch, or raise a `UserError` that says why not. See rules 5 and 6."""
        require(
            self.holders <= {BUTTON},
            "the stop is held on the topic estop: each publisher must send false",
        )
        require(not self.holders, "the stop button is held: release it")
        require(
            not is_link_late,
            "the operator's commands are late or missing, so the stop button may be held",
        )
        require(
            now_s - self._unnamed_press_at_s >= _REPEATS_WITHIN_S,
            f"estop was true less than {_REPEATS_WITHIN_S} s ago and may be held: try again",
        )
        require(not is_unexpected, "the operator's stick is not centred: centre it first")
        self.is_latched = False
