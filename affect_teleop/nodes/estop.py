"""Hears `estop` from publishers of any quality of service, and tells them apart."""

import math
import time
from collections.abc import Callable
from typing import Any

from std_msgs.msg import Bool

from affect_teleop.nodes.shell import EVENTS, KEPT, SENSOR, Shell

MISSED_TOPIC = "estop/missed"  # from the witness: true while the missed stop is still held
_PUBLISHER = "publisher "
_REPEATS_WITHIN_S = 1.5


class EstopTopic:
    """Calls `observe` with a source's name and whether it holds the stop."""

    def __init__(self, node: Shell, observe: Callable[[str, bool], None]) -> None:
        self._node, self._observe = node, observe
        self._anonymous_true_at_s = -math.inf
        node.subscribe_with_info(Bool, "estop", self._receive, EVENTS)
        # A reliable subscription would not hear a best-effort publisher at all.
        node.subscribe_with_info(Bool, "estop", self._receive, SENSOR)
        self._search = node.every(0.25, self._look_for_kept)

    @property
    def may_be_held_anonymously(self) -> bool:
        """Before Kilted, rclpy cannot tell publishers apart: one's false hides another's true."""
        return time.monotonic() - self._anonymous_true_at_s < _REPEATS_WITHIN_S

    def departed(self, sources: list[str]) -> list[str]:
        """Those that can no longer release their own stop, as after `ros2 topic pub --once`."""
        present = {source_name(end.endpoint_gid) for end in self._publishers()}
        return [each for each in sources if each.startswith(_PUBLISHER) and each not in present]

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        gid = info.get("publisher_gid")
        if message.data and not gid:
            self._anonymous_true_at_s = time.monotonic()
        self._observe(source_name(gid["data"] if gid else b""), message.data)

    def _publishers(self) -> Any:
        return self._node.get_publishers_info_by_topic(self._node.resolve_topic_name("estop"))

    def _look_for_kept(self) -> None:
        """Hear a stop that was pressed before we started. Asking sooner upsets other publishers."""
        if any(end.qos_profile.durability == KEPT.durability for end in self._publishers()):
            self._node.subscribe_with_info(Bool, "estop", self._receive, KEPT)
            self._search.cancel()


def source_name(gid: bytes = b"") -> str:
    return _PUBLISHER + bytes(gid).hex()
