"""The physiology node: publishes the operator's signals, from the source that its settings name."""

import time
from collections.abc import Callable
from functools import partial

from affect_teleop.models.baseline import OPENING_STRETCH_S
from affect_teleop.nodes.base import BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.samples import RECENT, SamplePublisher, SensorTopicsTransport
from affect_teleop.sources.opening import open_source
from affect_teleop.sources.settings import SourceSettings, resolved
from affect_teleop.sources.source import (
    BaselineProgress,
    SampleBatch,
    StatusThrottle,
    source_status,
)
from affect_teleop.status import SourceStatus

READ_PERIOD_S = 0.1
# A source that is behind is read this often. Any faster, and a subscriber's socket would overflow,
# after which DDS takes seconds to send the samples again.
_CATCH_UP_PERIOD_S = 0.01

# Takes a batch and the monotonic time at which it was read, and tells how far the baseline has got.
BatchConsumer = Callable[[SampleBatch, float], BaselineProgress]


class PhysiologyNode(BaseNode):
    """Publishes the samples on `physiology/<channel>`, and their state on `physiology/status`."""

    def __init__(self) -> None:
        super().__init__("physiology")
        settings = resolved(self.declare_settings(SourceSettings()))
        self._kind = settings.source
        self.source = open_source(
            settings,
            default_baseline_s=OPENING_STRETCH_S,
            open_topics=partial(SensorTopicsTransport, self),
        )
        self.get_logger().info(self.source.label)
        self._consumer: BatchConsumer | None = None
        self._samples = SamplePublisher(self, settings.source)
        for channel in self.source.channels:
            self._samples.advertise(channel)
        self._publish_status = self.status_publisher(SourceStatus, RECENT)
        self._status_throttle = StatusThrottle()
        self.every(READ_PERIOD_S, self._read)
        self._catch_up_timer = self.every(_CATCH_UP_PERIOD_S, self._read)
        self._catch_up_timer.cancel()

    def hand_over_to(self, consumer: BatchConsumer) -> None:
        """Also give each batch directly to a node of this process, so that it can miss none."""
        self._consumer = consumer

    def _read(self) -> None:
        now_s = time.monotonic()
        batch = self.source.read(now_s)
        for note in batch.notes:
            self.get_logger().info(note)
        self._samples.publish(batch.samples)
        baseline = self._consumer(batch, now_s) if self._consumer else None
        status = source_status(self._kind, self.source, batch, baseline)
        if self._status_throttle.is_due(status, now_s):
            self._publish_status(status)
        if batch.is_behind:
            self._catch_up_timer.reset()
        elif not self._catch_up_timer.is_canceled():
            self._catch_up_timer.cancel()

    def close(self) -> None:
        self.source.close()


def main() -> None:
    run_node(PhysiologyNode)


if __name__ == "__main__":
    main()
