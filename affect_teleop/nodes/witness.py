"""The witness node, which stands in for an arbiter that has died or frozen."""

import math
import os
import time
from typing import Any

from std_msgs.msg import Bool, Float64

from affect_teleop.behavior.emergency_stop import EstopMessage
from affect_teleop.behavior.settings import WitnessSettings
from affect_teleop.graph import BRIDGE_PREFIX_VARIABLE
from affect_teleop.nodes.base import LATEST, NEWEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.publishers import MISSED_TOPIC, EstopTopic
from affect_teleop.nodes.velocity import VelocityPublisher
from affect_teleop.status import BehaviorStatus
from affect_teleop.terminal import never_wait_for_terminal

_CONFIRMED_WITHIN_S = 0.3  # a living arbiter reports a press as latched within this time
_HEARTBEAT_TIMEOUT_S = 0.25
_CHECK_S = 0.05
_KEPT_ESTOP_CHECK_S = 0.25


class WitnessNode(BaseNode):
    """A watchdog on the arbiter, with two jobs.

    It remembers a press on `estop` that the arbiter has not confirmed, and reports it until the
    arbiter has. And it sends zeros on `cmd_vel` while the arbiter's heartbeat is missing, because
    many bases keep their last command for ever. Our own bridge needs no such help.
    """

    def __init__(self) -> None:
        never_wait_for_terminal()
        super().__init__("witness")
        settings = self.declare_settings(WitnessSettings())
        self._estop_holders: set[str] = set()
        self._unconfirmed_since_s: float | None = None
        self._heartbeat_at_s = math.inf  # an arbiter that was never heard has moved nothing
        self._missed_estop = self.create_publisher(Bool, MISSED_TOPIC, NEWEST)
        self._missed_estop_timer = self.every(_CHECK_S, self._report_missed_estop)
        self._missed_estop_timer.cancel()  # until there is a press
        estop_topic = EstopTopic(self, self._estop_callback)
        self.every(_KEPT_ESTOP_CHECK_S, estop_topic.look_for_kept_messages)
        self.subscribe_status(BehaviorStatus, self._behavior_callback, LATEST)
        if not os.environ.get(BRIDGE_PREFIX_VARIABLE):
            self._velocity = VelocityPublisher(self, "cmd_vel", stamped=settings.stamped)
            self.create_subscription(Float64, "heartbeat", self._heartbeat_callback, LATEST)
            self.every(_CHECK_S, self._stop_base_if_arbiter_is_silent)

    def _estop_callback(self, message: EstopMessage) -> None:
        if not message.is_held:
            self._estop_holders.discard(message.sender)
            return
        self._estop_holders.add(message.sender)
        if self._unconfirmed_since_s is None:
            self._unconfirmed_since_s = time.monotonic()
            self._missed_estop_timer.reset()

    def _behavior_callback(self, status: BehaviorStatus) -> None:
        if status.confirms_estop and self._unconfirmed_since_s is not None:
            self._estop_holders.clear()
            self._unconfirmed_since_s = None
            self._missed_estop_timer.cancel()

    def _report_missed_estop(self) -> None:
        since_s = self._unconfirmed_since_s
        if since_s is not None and time.monotonic() - since_s > _CONFIRMED_WITHIN_S:
            self._missed_estop.publish(Bool(data=bool(self._estop_holders)))

    def _heartbeat_callback(self, _: Any) -> None:
        self._heartbeat_at_s = time.monotonic()

    def _stop_base_if_arbiter_is_silent(self) -> None:
        if time.monotonic() - self._heartbeat_at_s >= _HEARTBEAT_TIMEOUT_S:
            self._velocity.send(0.0, 0.0)


def main() -> None:
    """Run the witness alone."""
    run_node(WitnessNode)


if __name__ == "__main__":
    main()
