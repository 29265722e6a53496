"""Subscribes a `TopicTransport` to what other nodes publish."""

import threading
import time
from functools import partial
from typing import Any

import rclpy
import std_msgs.msg
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace

from affect_teleop.errors import UserError
from affect_teleop.nodes.publishers import SolePublisher
from affect_teleop.nodes.samples import BEST_EFFORT_SAMPLES, SamplePublisher, subscribe_samples
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.streams import Delivery, Stream
from affect_teleop.sources.topics import PURDUE_STREAMS, TopicTransport


class NodeFeed(TopicTransport):
    def __init__(self, node: Any, settings: SourceSettings) -> None:
        super().__init__(settings, SamplePublisher(node).publish)
        # Stamps look like Unix time, but a step of the wall clock does not move them.
        self._unix_minus_steady_s = time.time() - time.monotonic()
        self._channels_heard: set[str] = set()
        self._topics = subscribe_samples(node, self.add_stamped)
        for stream in PURDUE_STREAMS:
            kind, receive = getattr(std_msgs.msg, stream.type), partial(self._receive, stream)
            sole = SolePublisher(node, stream.id)
            node.create_subscription(kind, stream.id, sole.watching(receive), BEST_EFFORT_SAMPLES)
            self._topics.append(sole)

    def poll(self, now_s: float) -> Delivery:
        delivery = super().poll(now_s)
        self._channels_heard.update(channel for channel, *_ in delivery.chunks)
        if conflict := next((each.conflict for each in self._topics if each.conflict), ""):
            # Two people may be publishing, and nothing says whose the other channels are.
            delivery.chunks = []
            delivery.faults = delivery.faults | dict.fromkeys(self._channels_heard, conflict)
        return delivery

    def _receive(self, stream: Stream, message: Any) -> None:
        self.add_bare(stream, message.data, time.monotonic() + self._unix_minus_steady_s)


class CommandFeed(NodeFeed):
    """For a command, which has no node: brings its own, and spins it in a thread."""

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
