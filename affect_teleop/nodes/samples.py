"""Samples as `Float64MultiArray` messages, with a row of time and value for each sample."""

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
from affect_teleop.sources.source import SLICE_SAMPLES, ChannelSamples
from affect_teleop.status import sample_topic

# Our publishers keep a replay's opening burst, or the last minute, for a node that joins late.
RECENT = QoSProfile(depth=600, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# A subscription that asks for what they have kept. It matches no ordinary publisher.
KEPT_SAMPLES = QoSProfile(depth=SAMPLES.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BEST_EFFORT_SAMPLES = QoSProfile(depth=SAMPLES.depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class SamplePublisher:
    """Publishes each channel on its `sample_topic`. `source` is the setting of that name."""

    def __init__(self, node: Any, source: str = "") -> None:
        self._node = node
        self._source = source
        self._publishers: dict[str, Any] = {}
        # One message is filled again and again, which is cheaper than making new ones.
        self._message = Float64MultiArray()
        self._rows = MultiArrayDimension(label="sample")
        columns = MultiArrayDimension(label="time_s,value", size=2, stride=2)
        self._message.layout.dim = [self._rows, columns]

    def advertise(self, channel: str) -> Any:
        """Give the channel's publisher. Call this early, so that subscribers find it in time."""
        if channel not in self._publishers:
            topic = sample_topic(channel, self._source)
            self._publishers[channel] = self._node.create_publisher(
                Float64MultiArray, topic, RECENT
            )
        return self._publishers[channel]

    def publish(self, samples: ChannelSamples) -> None:
        """Publish a message for each channel that has samples, or several for a large backlog."""
        for channel, (times_s, values) in samples.items():
            for first in range(0, len(times_s), SLICE_SAMPLES):
                part = slice(first, first + SLICE_SAMPLES)
                self._publish_rows(channel, times_s[part], values[part])

    def _publish_rows(self, channel: str, times_s: Floats, values: Floats) -> None:
        rows = np.empty((len(times_s), 2))
        rows[:, 0] = times_s
        rows[:, 1] = values
        self._rows.size = len(rows)
        self._rows.stride = rows.size
        self._message.data = array("d", rows.tobytes())
        self.advertise(channel).publish(self._message)


def subscribe_samples(
    node: Any, receive: Callable[[str, Floats, Floats], None], source: str = "", qos: Any = SAMPLES
) -> list[SolePublisher]:
    """Call `receive(channel, times_s, values)` with each message of any channel.

    Gives a watch over each topic, which tells when two publishers take turns on it.
    """
    return [
        _subscribe(node, sample_topic(channel, source), partial(receive, channel), qos)
        for channel in CHANNELS
    ]


def _subscribe(
    node: Any, topic: str, receive: Callable[[Floats, Floats], None], qos: Any
) -> SolePublisher:
    may_fall_back = qos is SAMPLES

    def unpack(message: Any) -> None:
        numbers = np.frombuffer(message.data)
        if len(numbers) % 2:
            warning = f"ignoring {topic}: its data must be pairs of time and value"
            node.get_logger().warning(warning, throttle_duration_sec=60)
        else:
            receive(numbers[::2], numbers[1::2])

    def add_best_effort_subscription(_event: Any) -> None:
        # Sensor drivers often publish best effort, which a reliable subscription does not match.
        # The event's counts cannot tell whether it is the first, if it came before the node spun.
        nonlocal may_fall_back
        if may_fall_back:
            may_fall_back = False
            node.create_subscription(Float64MultiArray, topic, callback, BEST_EFFORT_SAMPLES)

    watch = SolePublisher(node, topic)
    callback = watch.watching(unpack)
    events = SubscriptionEventCallbacks(incompatible_qos=add_best_effort_subscription)
    node.create_subscription(Float64MultiArray, topic, callback, qos, event_callbacks=events)
    return watch
