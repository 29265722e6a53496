"""Prints what happens. It is a process of its own, so that a blocked terminal holds up nothing."""

import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String

from affect_teleop.nodes.base import LATEST, SENSOR, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.process import discard_output
from affect_teleop.speech.story import Story
from affect_teleop.status import BehaviorStatus, OperatorStatus, RobotStatus, SourceStatus


class StoryNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("story")
        self._story = story = Story()
        self._started_at_s = time.monotonic()
        self.subscribe_status(BehaviorStatus, lambda it: self._tell(story.behavior(it)), LATEST)
        self.subscribe_status(OperatorStatus, lambda it: self._tell(story.operator(it)), LATEST)
        self.subscribe_status(RobotStatus, self._robot_callback, LATEST)
        self.subscribe_status(SourceStatus, lambda it: self._tell(story.prompt(it.prompt)), LATEST)
        self.create_subscription(String, "speech", lambda it: self._tell(f'"{it.data}"'), SENSOR)
        self.create_subscription(
            DiagnosticArray, "engagement/detail", self._detail_callback, LATEST
        )

    def _robot_callback(self, status: RobotStatus) -> None:
        self._tell(self._story.robot(status))
        self._tell(self._story.load(status))

    def _detail_callback(self, message: Any) -> None:
        for status in message.status:
            values = {each.key: each.value for each in status.values}
            line = self._story.source(
                values.get("source", ""),
                is_synthetic=values.get("synthetic") == "True",
                target=values.get("target", ""),
                caveat=values.get("caveat", ""),
            )
            self._tell(line)

    def _tell(self, line: str) -> None:
        try:
            if line:
                print(f"{time.monotonic() - self._started_at_s:6.1f} s  {line}", flush=True)
        except OSError:  # nobody reads any more
            discard_output()


def main() -> None:
    run_node(StoryNode)


if __name__ == "__main__":
    main()
