"""The subscription to the topic `estop`, which the arbiter and the witness each have."""

from collections import deque
from collections.abc import Callable
from typing import Any

from std_msgs.msg import Bool

from affect_teleop.behavior.estop_senders import (
    UNKNOWN_SENDER,
    EstopMessage,
    NumberedSenders,
    sender_name,
)
from affect_teleop.nodes.base import EVENTS, KEPT, SENSOR, BaseNode, with_info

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
