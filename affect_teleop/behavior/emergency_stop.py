"""The emergency stop: what latches it, who holds it, and what may clear it.

The publishers of `estop` are told apart, so that none can release another's stop. From Kilted on,
rclpy gives each message's publisher. On Jazzy it must be inferred, and a sender's name then
lists all the publishers that it may be.
"""

import math
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from affect_teleop.errors import require

_PREFIX = "publisher"
UNKNOWN_SENDER = f"{_PREFIX} unknown"


class EstopMessage(NamedTuple):
    """One message on `estop`. Its sender is certain if ROS named it, and else inferred."""

    sender: str
    is_held: bool
    is_sender_certain: bool


def sender_name(*publisher_ids: str) -> str:
    """The name of a sender that is one of these publishers."""
    return " ".join([_PREFIX, *sorted(publisher_ids)])


def may_have_left(sender: str, present_ids: Collection[str]) -> bool:
    """Whether a sender may be gone, as after `ros2 topic pub --once`, and so unable to release."""
    prefix, *publisher_ids = sender.partition(" #")[0].split(" ")
    return prefix == _PREFIX and any(each not in present_ids for each in publisher_ids)


class _LatestMessage(NamedTuple):
    number: int
    is_held: bool


class NumberedSenders:
    """Infers who sent a message from its sequence number, which each publisher counts up alone.

    Where two publishers have counted equally far, the stop stays until both have repeated `false`.
    One can still be taken for another after a lost message, an exit or a restart of the arbiter.
    """

    def __init__(self) -> None:
        self._latest: dict[str, _LatestMessage] = {}  # by sender

    def name(self, number: int, is_held: bool, present_ids: Collection[str]) -> str:
        """The sender of the message with this number, given the topic's present publishers."""
        self._latest = {
            sender: message
            for sender, message in self._latest.items()
            if not may_have_left(sender, present_ids)
        }
        sender = self._nearest_below(number)
        is_in_turn = sender is not None and self._latest[sender].number == number - 1
        if not is_in_turn and len(self._latest) < len(present_ids):
            sender = self._new_sender(present_ids)
        sender = sender or UNKNOWN_SENDER
        self._latest[sender] = _LatestMessage(number, is_held)
        return sender

    def _nearest_below(self, number: int) -> str | None:
        """Of two that have counted equally far, this is the one without a stop, so none is lost."""
        latest = self._latest
        return max(
            (sender for sender in latest if latest[sender].number < number),
            key=lambda sender: (latest[sender].number, not latest[sender].is_held),
            default=None,
        )

    def _new_sender(self, present_ids: Collection[str]) -> str:
        """An unused name for one of the publishers that have not been identified."""
        unidentified = [each for each in present_ids if sender_name(each) not in self._latest]
        name = sender_name(*unidentified)
        sender = name
        count = 1
        while sender in self._latest:
            count += 1
            sender = f"{name} #{count}"
        return sender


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
