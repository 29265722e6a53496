"""Stands in for an arbiter that has died or frozen: keeps an emergency stop, and stops the base."""

import math
import os
import time
from typing import Any

from std_msgs.msg import Bool, Float64

from affect_teleop.behavior.settings import WitnessSettings
from affect_teleop.graph import BRIDGE_PREFIX_VARIABLE
from affect_teleop.nodes.base import LATEST, NEWEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.estop import MISSED_TOPIC, EstopTopic
from affect_teleop.nodes.velocity import velocity_publisher
from affect_teleop.status import BehaviorStatus

_CONFIRMED_WITHIN_S = 0.3  # by a living arbiter
_SILENT_AFTER_S = 0.25
_CHECK_S = 0.05


class WitnessNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("witness")
        settings = self.declare_settings(WitnessSettings())
        self._holders: set[str] = set()
        self._pressed_at_s: float | None = None
        self._heartbeat_at_s = math.inf
        self._missed = self.create_publisher(Bool, MISSED_TOPIC, NEWEST)
        EstopTopic(self, self._estop_callback)
        self.subscribe_status(BehaviorStatus, self._behavior_callback, LATEST)
        # Our bridge stops by itself, but many other bases keep their last command for ever.
        if not os.environ.get(BRIDGE_PREFIX_VARIABLE):
            self._send_velocity = velocity_publisher(self, "cmd_vel", stamped=settings.stamped)
            self.create_subscription(Float64, "heartbeat", self._heartbeat_callback, LATEST)
            self.every(_CHECK_S, self._stop_base_if_silent)

    def _heartbeat_callback(self, _: Any) -> None:
        self._heartbeat_at_s = time.monotonic()

    def _stop_base_if_silent(self) -> None:
        if time.monotonic() - self._heartbeat_at_s >= _SILENT_AFTER_S:
            self._send_velocity(0.0, 0.0)

    def _estop_callback(self, source: str, is_held: bool) -> None:
        if is_held:
            self._holders.add(source)
            self._pressed_at_s = self._pressed_at_s or time.monotonic()
        else:
            self._holders.discard(source)

    def _behavior_callback(self, status: BehaviorStatus) -> None:
        if status.is_estopped:
            self._holders, self._pressed_at_s = set(), None
        elif self._pressed_at_s and time.monotonic() - self._pressed_at_s > _CONFIRMED_WITHIN_S:
            self._missed.publish(Bool(data=bool(self._holders)))


def main() -> None:
    run_node(WitnessNode)


if __name__ == "__main__":
    main()
