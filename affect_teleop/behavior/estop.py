"""Names the publisher behind each `estop` message, so that none can release another's stop."""

from collections.abc import Collection
from typing import NamedTuple

_PREFIX = "publisher"
UNKNOWN_SENDER = f"{_PREFIX} unknown"


def sender_name(*candidates: str) -> str:
    """The candidates are the IDs of the publishers that it may be."""
    return " ".join([_PREFIX, *sorted(candidates)])


def may_have_left(name: str, present: Collection[str]) -> bool:
    """Then it cannot release its own stop any more, as after `ros2 topic pub --once`."""
    prefix, *candidates = name.partition(" #")[0].split()
    return prefix == _PREFIX and any(each not in present for each in candidates)


class _Message(NamedTuple):
    number: int
    is_held: bool


class NumberedSenders:
    """Jazzy's rclpy does not say who sent a message, but each publisher numbers its own in turn."""

    def __init__(self) -> None:
        self._latest: dict[str, _Message] = {}

    def name(self, number: int, is_held: bool, present: Collection[str]) -> str:
        """`present` are the IDs of the topic's publishers now."""
        latest = {name: it for name, it in self._latest.items() if not may_have_left(name, present)}
        # Of two that have counted equally far it is the one without a stop, so no stop is lost.
        name = max(
            (name for name in latest if latest[name].number < number),
            key=lambda name: (latest[name].number, not latest[name].is_held),
            default="",
        )
        is_in_turn = bool(name) and latest[name].number == number - 1
        if not is_in_turn and len(latest) < len(present):
            unheard = sender_name(*(each for each in present if sender_name(each) not in latest))
            names = [unheard, *(f"{unheard} #{count}" for count in range(2, len(latest) + 2))]
            name = next(each for each in names if each not in latest)
        name = name or UNKNOWN_SENDER
        self._latest = latest | {name: _Message(number, is_held)}
        return name
