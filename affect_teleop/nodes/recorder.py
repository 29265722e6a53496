"""Writes every topic of the graph to the drive's bag, without deserialising any."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from affect_teleop.nodes.recorded_topics import WITH_PAST, recorded_topics
from affect_teleop.nodes.shell import Shell, run_node
from affect_teleop.nodes.topic_description import describe_topic
from affect_teleop.signals.bag.folder import DriveFolder
from affect_teleop.signals.bag.reading import Message
from affect_teleop.signals.bag.writing import BagWriter
from affect_teleop.study.drives.settings import RecorderSettings

_COMMIT_S = 1.0  # a crash loses no more than this


class RecorderNode(Shell):
    def __init__(self) -> None:
        super().__init__("recorder")
        settings = self.declare_settings(RecorderSettings())
        topics = recorded_topics(settings)
        self._bag = BagWriter(
            DriveFolder(Path(settings.record)),
            lambda role: describe_topic(self, role, topics[role][0]),
        )
        for role, (kind, qos) in topics.items():
            add = self._bag.add_kept if qos is WITH_PAST else self._bag.add
            self.subscribe_with_info(kind, role, partial(_receive, add, role), qos, raw=True)
        self.every(_COMMIT_S, self._commit)

    def close(self) -> None:
        try:
            self._bag.close()
        except OSError as error:
            self.get_logger().error(f"the end of the drive is not recorded: {error.strerror}")

    def _commit(self) -> None:
        try:
            self._bag.commit()
        except OSError as error:
            fault = f"cannot record ({error.strerror}): free some space before the drive ends"
            self.get_logger().error(fault, throttle_duration_sec=30)
            self.diagnose(fault, {}, level=DiagnosticStatus.ERROR)
        else:
            self.diagnose("recording", {}, level=DiagnosticStatus.OK)


def _receive(add: Callable[[Message], None], role: str, data: bytes, info: dict[str, Any]) -> None:
    received_ns = info["received_timestamp"] or time.time_ns()  # not every middleware gives it
    add(Message(role, received_ns, info["source_timestamp"], data))


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
