"""Samples as `Float64MultiArray` messages: a row of time and value for each."""

from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from affect_teleop.nodes.base import SAMPLES
from affect_teleop.nodes.publishers import SolePublisher
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats
from affect_teleop.status import sample_topic

# For publishers: a recorder that joins late can ask for the opening burst, or the last minute.
RECENT = QoSProfile(depth=600, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BEST_EFFORT_SAMPLES = QoSProfile(depth=SAMPLES.depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class SamplePublisher:
    def __init__(self, node: Any, source: str = "") -> None:
        self._node, self._source = node, source
        self._publishers: dict[str, Any] = {}
        self._message = Float64MultiArray()
        self._rows = MultiArrayDimension(label="sample")
        columns = MultiArrayDimension(label="time_s,value", size=2, stride=2)
        self._message.layout.dim = [self._rows, columns]

    def advertise(self, channel: str) -> Any:
        if channel not in self._publishers:
            topic = sample_topic(channel, self._source)
            self._publishers[channel] = self._node.create_publisher(
                Float64MultiArray, topic, RECENT
            )
        return self._publishers[channel]

    def publish(self, channel: str, times_s: Floats, values: Floats) -> None:
        rows = np.empty((len(times_s), 2))
        rows[:, 0], rows[:, 1] = times_s, values
        self._rows.size, self._rows.stride = len(rows), rows.size
        self._message.data = array("d", rows.tobytes())
        self.advertise(channel).publish(self._message)


def subscribe_samples(
    node: Any, receive: Callable[[str, Floats, Floats], None], source: str = ""
) -> list[SolePublisher]:
    """Gives the watch over each channel's topic."""
    return [
        _subscribe(node, sample_topic(channel, source), partial(receive, channel))
        for channel in CHANNELS
    ]


def _subscribe(node: Any, topic: str, receive: Callable[[Floats, Floats], None]) -> SolePublisher:
    sole = SolePublisher(node, topic)

    def unpack(message: Any) -> None:
        numbers = np.frombuffer(message.data)
        if len(numbers) % 2:
            warning = f"ignoring {topic}: its data must be pairs of time and value"
            node.get_logger().warning(warning, throttle_duration_sec=60)
        else:
            receive(numbers[::2], numbers[1::2])

    def settle_for_best_effort(event: Any) -> None:
        """Sensor drivers often offer no more."""
        if event.total_count == event.total_count_change:
            node.create_subscription(Float64MultiArray, topic, callback, BEST_EFFORT_SAMPLES)

    callback = sole.watching(unpack)
    events = SubscriptionEventCallbacks(incompatible_qos=settle_for_best_effort)
    node.create_subscription(Float64MultiArray, topic, callback, SAMPLES, event_callbacks=events)
    return sole
