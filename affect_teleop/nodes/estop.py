"""Hears `estop` from publishers of any quality of service, and tells them apart."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from std_msgs.msg import Bool

from affect_teleop.behavior.estop import UNKNOWN_SENDER, NumberedSenders, may_have_left, sender_name
from affect_teleop.nodes.base import EVENTS, KEPT, SENSOR, BaseNode, with_info

MISSED_TOPIC = "estop/missed"  # from the witness: true while the missed stop is still held
_REPEATS_WITHIN_S = 1.5


class EstopTopic:
    """Calls `observe` with a source's name and whether it holds the stop."""

    def __init__(self, node: BaseNode, observe: Callable[[str, bool], None]) -> None:
        self._node, self._observe = node, observe
        self._numbered = NumberedSenders()
        self._heard: deque[tuple[int, int | None, bool]] = deque(maxlen=4 * EVENTS.depth)
        self._anonymous_true_at_s = -math.inf
        node.create_subscription(Bool, "estop", with_info(self._receive), EVENTS)
        # A reliable subscription would not hear a best-effort publisher at all.
        node.create_subscription(Bool, "estop", with_info(self._receive), SENSOR)
        self._search = node.every(0.25, self._look_for_kept)

    @property
    def may_be_held_anonymously(self) -> bool:
        """Where publishers are not named, one's false might have been taken for another's."""
        return time.monotonic() - self._anonymous_true_at_s < _REPEATS_WITHIN_S

    def departed(self, sources: list[str]) -> list[str]:
        present = self._publisher_ids()
        return [each for each in sources if may_have_left(each, present)]

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        is_held, number = message.data, info["publication_sequence_number"]
        if gid := info.get("publisher_gid"):
            self._observe(sender_name(bytes(gid["data"]).hex()), is_held)
            return
        if (identity := (info["source_timestamp"], number, is_held)) in self._heard:
            return  # through another of our subscriptions
        self._heard.append(identity)
        if is_held:
            self._anonymous_true_at_s = time.monotonic()
        if number is None:  # not every middleware numbers its messages
            self._observe(UNKNOWN_SENDER, is_held)
        else:
            self._observe(self._numbered.name(number, is_held, self._publisher_ids()), is_held)

    def _publishers(self) -> Any:
        return self._node.get_publishers_info_by_topic(self._node.resolve_topic_name("estop"))

    def _publisher_ids(self) -> set[str]:
        return {bytes(end.endpoint_gid).hex() for end in self._publishers()}

    def _look_for_kept(self) -> None:
        """Hear a stop that was pressed before we started. Asking sooner upsets other publishers."""
        if any(end.qos_profile.durability == KEPT.durability for end in self._publishers()):
            self._node.create_subscription(Bool, "estop", with_info(self._receive), KEPT)
            self._search.cancel()
