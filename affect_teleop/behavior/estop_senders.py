"""Tells the publishers of `estop` apart, so that none can release another's emergency stop.

From Kilted on, rclpy gives each message's publisher. On Jazzy it must be inferred, and a sender's
name then lists all the publishers that it may be.
"""

from collections.abc import Collection
from typing import NamedTuple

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
