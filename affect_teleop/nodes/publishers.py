"""Who publishes a topic, for the topics that only one node may feed.

Notices two publishers that take turns on a topic which only one may feed.
"""

import math
import time
from collections.abc import Callable
from typing import Any

from affect_teleop.nodes.base import with_info

_MIXED_FOR_S = 3.0  # after the last turn
_REMEMBERED_S = 30.0
_MOST_REMEMBERED = 16


class Turns:
    """A publisher that replaces another is no mix. One that is heard again after another is.

    The list of a topic's publishers cannot tell this: it holds idle ones, and for 20 s killed ones.
    """

    def __init__(self) -> None:
        self._current: bytes | int | None = None
        self._earlier: dict[bytes | int, float] = {}  # each with the time when it was interrupted
        self._mixed_until_s = -math.inf

    def is_mixed(self, now_s: float) -> bool:
        return now_s < self._mixed_until_s

    def observe(self, now_s: float, publisher_id: bytes | None, number: int | None) -> bool:
        """Gives whether the publisher is another than the last message's.

        Jazzy gives no ID. A publisher is then known by the number that it will use next, and a
        higher one may only mean that messages were lost.
        """
        sender = publisher_id or number
        if sender is None:
            return False
        if sender != self._current and self._current is not None:
            if now_s - self._earlier.pop(sender, -math.inf) < _REMEMBERED_S:
                self._mixed_until_s = now_s + _MIXED_FOR_S
            self._earlier[self._current] = now_s
            if len(self._earlier) > _MOST_REMEMBERED:
                del self._earlier[next(iter(self._earlier))]
        before, self._current = self._current, sender + 1 if isinstance(sender, int) else sender
        if isinstance(sender, int) and isinstance(before, int):
            return sender < before
        return before not in (None, sender)


_NAME_NOT_YET_KNOWN = "_NODE_NAME_UNKNOWN_"
_NAME_AGAIN_AFTER_S = 1.0


def publishers_of(node: Any, topic: str) -> list[str]:
    """The full name of each publisher's node."""
    ends = node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
    return sorted(
        f"{end.node_namespace.rstrip('/')}/{end.node_name}"
        for end in ends
        if end.node_name != _NAME_NOT_YET_KNOWN
    )


def strangers_on(node: Any, topic: str, ours: tuple[str, ...]) -> str:
    """A topic's publishers other than these nodes of our namespace; empty if there are none."""
    own = {f"{node.get_namespace().rstrip('/')}/{name}" for name in ours}
    return ", ".join(name for name in publishers_of(node, topic) if name not in own)


class SolePublisher:
    """Watches a topic's messages for two publishers that take turns.

    `on_change` is called before each message whose publisher is another than the last one's.
    """

    def __init__(self, node: Any, topic: str, on_change: Callable[[], None] = lambda: None) -> None:
        self._node, self._topic, self._on_change = node, topic, on_change
        self._turns = Turns()
        self._conflict, self._named_at_s = "", 0.0

    @property
    def conflict(self) -> str:
        """Why the topic cannot be believed now, or empty."""
        now_s = time.monotonic()
        if not self._turns.is_mixed(now_s):
            return ""
        if now_s - self._named_at_s >= _NAME_AGAIN_AFTER_S:
            names = " and ".join(publishers_of(self._node, self._topic))
            self._conflict = f"{self._topic} has more than one publisher ({names}): leave one"
            self._named_at_s = now_s
        return self._conflict

    def watching(self, callback: Callable[[Any], None]) -> Callable[..., None]:
        """The callback to subscribe with."""

        def receive(message: Any, info: dict[str, Any]) -> None:
            gid = info.get("publisher_gid")
            publisher_id = bytes(gid["data"]) if gid else None
            number = info["publication_sequence_number"]
            if self._turns.observe(time.monotonic(), publisher_id, number):
                self._on_change()
            callback(message)

        return with_info(receive)
