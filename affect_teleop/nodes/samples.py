"""Samples as `Float64MultiArray` messages, with a row of time and value for each sample."""

import threading
import time
from array import array
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import rclpy
import std_msgs.msg
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from affect_teleop.errors import UserError
from affect_teleop.nodes.base import SAMPLES
from affect_teleop.nodes.publishers import SolePublisher
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import SLICE_SAMPLES, ChannelSamples, SampleBatch
from affect_teleop.sources.streams import Stream
from affect_teleop.sources.topics import PURDUE_STREAMS, TopicTransport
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


class SubscribedTransport(TopicTransport):
    """Receives `physiology/*` through a node, or with `source` the topics of that source."""

    def __init__(
        self, node: Any, settings: SourceSettings, *, source: str = "", qos: Any = SAMPLES
    ) -> None:
        super().__init__(settings, SamplePublisher(node).publish)
        self._watches = subscribe_samples(node, self.add_stamped, source, qos)
        self._channels_heard: set[str] = set()

    def poll(self, now_s: float) -> SampleBatch:
        batch = super().poll(now_s)
        self._channels_heard.update(batch.samples)
        conflict = next((watch.conflict for watch in self._watches if watch.conflict), "")
        if not conflict:
            return batch
        # Two people's signals may be on the topic, and nothing says whose the other channels are.
        faults = batch.faults | dict.fromkeys(self._channels_heard, conflict)
        return replace(batch, samples={}, faults=faults)


class SensorTopicsTransport(SubscribedTransport):
    """The source `topics`: it receives `physiology/*`, and the Purdue drivers' `biosensors/*`."""

    def __init__(self, node: Any, settings: SourceSettings) -> None:
        super().__init__(node, settings)
        # Our stamps look like Unix time, but a step of the wall clock does not move them.
        self._unix_minus_monotonic_s = time.time() - time.monotonic()
        for stream in PURDUE_STREAMS:
            watch = SolePublisher(node, stream.id)
            callback = watch.watching(partial(self._receive_bare, stream))
            message_type = getattr(std_msgs.msg, stream.type)
            node.create_subscription(message_type, stream.id, callback, BEST_EFFORT_SAMPLES)
            self._watches.append(watch)

    def _receive_bare(self, stream: Stream, message: Any) -> None:
        self.add_bare(stream, message.data, time.monotonic() + self._unix_minus_monotonic_s)


class StandaloneTopicsTransport(SensorTopicsTransport):
    """The source `topics` for a command such as `doctor`. It spins its own node in a thread."""

    def __init__(self, settings: SourceSettings, namespace: str) -> None:
        try:
            validate_namespace("/" + namespace.removeprefix("/"))
        except InvalidNamespaceException as error:
            raise UserError(
                f"{namespace!r} is no ROS namespace: use letters, digits and _, as in robot_1"
            ) from error
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node("sensor_reader", namespace=namespace, context=self._context)
        super().__init__(self._node, settings)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self._node)
        while not self._closing.is_set():
            executor.spin_once(timeout_sec=0.1)
        executor.shutdown()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._node.destroy_node()
        self._context.try_shutdown()
