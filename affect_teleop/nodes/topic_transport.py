"""Subscribes a `TopicTransport` to the samples that other nodes publish."""

import threading
import time
from dataclasses import replace
from functools import partial
from typing import Any

import rclpy
import std_msgs.msg
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace

from affect_teleop.errors import UserError
from affect_teleop.nodes.base import SAMPLES
from affect_teleop.nodes.publishers import SolePublisher
from affect_teleop.nodes.samples import BEST_EFFORT_SAMPLES, SamplePublisher, subscribe_samples
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import SampleBatch
from affect_teleop.sources.streams import Stream
from affect_teleop.sources.topics import PURDUE_STREAMS, TopicTransport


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
