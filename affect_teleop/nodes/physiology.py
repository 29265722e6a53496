"""Publishes the operator's signals, from whichever source the parameters name."""

import time
from functools import partial

from affect_teleop.models.live.check import open_replay
from affect_teleop.nodes.base import EVENTS, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.samples import RECENT, SamplePublisher
from affect_teleop.nodes.topic_feed import NodeFeed
from affect_teleop.sources.handover import Dispatch, Sender
from affect_teleop.sources.opening import open_source
from affect_teleop.sources.settings import SourceSettings, resolved
from affect_teleop.status import ListenerStatus, SourceStatus

_PERIOD_S = 0.1


class PhysiologyNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("physiology")
        settings = resolved(self.declare_settings(SourceSettings()))
        self._source = open_source(
            settings, open_replay=open_replay, open_topics=partial(NodeFeed, self)
        )
        self.get_logger().info(self._source.label)
        self._samples = SamplePublisher(self, settings.source)
        for channel in self._source.channels:
            self._samples.advertise(channel)
        self._publish_status = self.status_publisher(SourceStatus, RECENT)
        self._sender = Sender(self._source, time.monotonic())
        self.subscribe_status(ListenerStatus, self._receive_answer, EVENTS)
        self.every(_PERIOD_S, lambda: self._publish(self._sender.tick(time.monotonic())))

    def _receive_answer(self, listener: ListenerStatus) -> None:
        if dispatch := self._sender.answer(listener, time.monotonic()):
            self._publish(dispatch)

    def _publish(self, dispatch: Dispatch) -> None:
        for channel, (times_s, values) in dispatch.samples.items():
            self._samples.publish(channel, times_s, values)
        self._publish_status(dispatch.status)
        for note in dispatch.notes:
            self.get_logger().info(note)

    def close(self) -> None:
        self._source.close()


def main() -> None:
    run_node(PhysiologyNode)


if __name__ == "__main__":
    main()
