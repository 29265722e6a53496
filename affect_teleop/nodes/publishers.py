"""Who publishes a topic, for the topics that only one node may feed."""

import time
from collections.abc import Callable
from typing import Any

from affect_teleop.nodes.shell import with_info
from affect_teleop.turns import Turns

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
