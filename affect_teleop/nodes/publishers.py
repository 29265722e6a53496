"""Topics on which it matters who publishes: those that only one node may feed, and `estop`."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from std_msgs.msg import Bool

from affect_teleop.behavior.emergency_stop import (
    UNKNOWN_SENDER,
    EstopMessage,
    NumberedSenders,
    sender_name,
)
from affect_teleop.nodes.base import EVENTS, KEPT, SENSOR, BaseNode, with_info

_MIXED_FOR_S = 3.0  # after two publishers last took turns
_REMEMBERED_S = 30.0
_MOST_REMEMBERED = 16
_NAME_NOT_YET_KNOWN = "_NODE_NAME_UNKNOWN_"
_NAME_AGAIN_AFTER_S = 1.0


def publishers_of(node: BaseNode, topic: str) -> list[str]:
    """The full name of the node behind each of a topic's publishers."""
    publishers = node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
    return sorted(
        f"{each.node_namespace.rstrip('/')}/{each.node_name}"
        for each in publishers
        if each.node_name != _NAME_NOT_YET_KNOWN
    )


def strangers_on(node: BaseNode, topic: str, ours: tuple[str, ...]) -> str:
    """The names of a topic's publishers other than these nodes of our namespace, or empty text."""
    own_names = {f"{node.get_namespace().rstrip('/')}/{name}" for name in ours}
    return ", ".join(name for name in publishers_of(node, topic) if name not in own_names)


class Turns:
    """Tells from a topic's messages whether two publishers are taking turns.

    A publisher that replaces another is not taking turns, but one that is heard again after another
    is. ROS's list of publishers cannot tell this, as it holds idle ones, and killed ones for 20 s.

    A publisher is known by its ID. Jazzy gives none, so there it is known by the sequence number
    that it will use next.
    """

    def __init__(self) -> None:
        self._current: bytes | int | None = None
        self._interrupted_at_s: dict[bytes | int, float] = {}
        self._mixed_until_s = -math.inf

    def is_mixed(self, now_s: float) -> bool:
        """Whether two publishers have taken turns lately."""
        return now_s < self._mixed_until_s

    def observe(self, now_s: float, publisher_id: bytes | None, number: int | None) -> bool:
        """Take in a message, and give whether another publisher sent the one before."""
        sender = publisher_id or number
        if sender is None:
            return False
        expected = self._current
        self._current = sender + 1 if isinstance(sender, int) else sender
        if expected is None or sender == expected:
            return False
        if now_s - self._interrupted_at_s.pop(sender, -math.inf) < _REMEMBERED_S:
            self._mixed_until_s = now_s + _MIXED_FOR_S
        self._remember(now_s, expected)
        if isinstance(sender, int) and isinstance(expected, int):
            return sender < expected  # a higher number may only mean that messages were lost
        return True

    def _remember(self, now_s: float, sender: bytes | int) -> None:
        self._interrupted_at_s[sender] = now_s
        if len(self._interrupted_at_s) > _MOST_REMEMBERED:
            oldest = next(iter(self._interrupted_at_s))
            del self._interrupted_at_s[oldest]


class SolePublisher:
    """Watches that a topic is fed by only one publisher at a time.

    `on_change` is called before each message that has another publisher than the one before.
    """

    def __init__(
        self, node: BaseNode, topic: str, on_change: Callable[[], None] = lambda: None
    ) -> None:
        self._node = node
        self._topic = topic
        self._on_change = on_change
        self._turns = Turns()
        self._conflict = ""
        self._named_at_s = -math.inf

    @property
    def conflict(self) -> str:
        """Why the topic cannot be believed now, or empty text."""
        now_s = time.monotonic()
        if not self._turns.is_mixed(now_s):
            return ""
        if now_s - self._named_at_s >= _NAME_AGAIN_AFTER_S:
            names = " and ".join(publishers_of(self._node, self._topic))
            self._conflict = f"{self._topic} has more than one publisher ({names}): leave one"
            self._named_at_s = now_s
        return self._conflict

    def watching(self, callback: Callable[[Any], None]) -> Callable[..., None]:
        """Wrap a subscription's callback so that its messages are watched."""

        def receive(message: Any, info: dict[str, Any]) -> None:
            gid = info.get("publisher_gid")
            publisher_id = bytes(gid["data"]) if gid else None
            number = info["publication_sequence_number"]
            if self._turns.observe(time.monotonic(), publisher_id, number):
                self._on_change()
            callback(message)

        return with_info(receive)


# On this topic the witness reports a press that the arbiter missed: true while it is still held.
MISSED_TOPIC = "estop/missed"


class EstopTopic:
    """Hears publishers of any quality of service, and calls back with each message and its sender.

    The node must call `look_for_kept_messages` several times a second.
    """

    def __init__(self, node: BaseNode, callback: Callable[[EstopMessage], None]) -> None:
        self._node = node
        self._callback = callback
        self._topic = node.resolve_topic_name("estop")
        self._numbered_senders = NumberedSenders()
        self._heard: deque[tuple[int, int | None, bool]] = deque(maxlen=4 * EVENTS.depth)
        self._hears_kept_messages = False
        self._subscribe(EVENTS)
        # The reliable subscription would not hear a best-effort publisher at all.
        self._best_effort = self._subscribe(SENSOR)

    def publisher_ids(self) -> set[str]:
        """The IDs of the topic's present publishers."""
        return {bytes(each.endpoint_gid).hex() for each in self._publishers()}

    def look_for_kept_messages(self) -> None:
        """Hear a stop that a transient-local publisher sent before this node found it.

        The subscription is made only once there is such a publisher, because all others would warn
        that it is incompatible with them.
        """
        # Counting the publishers is much cheaper than listing them, and usually there are none.
        if self._hears_kept_messages or not self._best_effort.get_publisher_count():
            return
        if any(each.qos_profile.durability == KEPT.durability for each in self._publishers()):
            self._subscribe(KEPT)
            self._hears_kept_messages = True

    def _subscribe(self, qos: Any) -> Any:
        return self._node.create_subscription(Bool, "estop", with_info(self._receive), qos)

    def _publishers(self) -> Any:
        return self._node.get_publishers_info_by_topic(self._topic)

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        is_held = message.data
        if publisher_id := info.get("publisher_gid"):
            sender = sender_name(bytes(publisher_id["data"]).hex())
            self._callback(EstopMessage(sender, is_held, is_sender_certain=True))
            return
        number = info["publication_sequence_number"]
        identity = (info["source_timestamp"], number, is_held)
        if identity in self._heard:
            return  # it came through another of our subscriptions, and must not be counted twice
        self._heard.append(identity)
        if number is None:  # Cyclone DDS does not number its messages
            sender = UNKNOWN_SENDER
        else:
            sender = self._numbered_senders.name(number, is_held, self.publisher_ids())
        self._callback(EstopMessage(sender, is_held, is_sender_certain=False))
