"""Remembers an emergency stop until the arbiter has it, in case the arbiter was restarting."""

import time

from std_msgs.msg import Bool

from affect_teleop.nodes.estop import MISSED_TOPIC, EstopTopic
from affect_teleop.nodes.shell import LATEST, NEWEST, Shell, run_node
from affect_teleop.status import BehaviorStatus

_CONFIRMED_WITHIN_S = 0.3  # by a living arbiter


class WitnessNode(Shell):
    def __init__(self) -> None:
        super().__init__("witness")
        self._holders: set[str] = set()
        self._pressed_at_s: float | None = None
        self._missed = self.create_publisher(Bool, MISSED_TOPIC, NEWEST)
        EstopTopic(self, self._estop_callback)
        self.subscribe_status(BehaviorStatus, self._behavior_callback, LATEST)

    def _estop_callback(self, source: str, is_held: bool) -> None:
        if is_held:
            self._holders.add(source)
            self._pressed_at_s = self._pressed_at_s or time.monotonic()
        else:
            self._holders.discard(source)

    def _behavior_callback(self, status: BehaviorStatus) -> None:
        if status.is_estopped:
            self._holders, self._pressed_at_s = set(), None
        elif self._pressed_at_s and time.monotonic() - self._pressed_at_s > _CONFIRMED_WITHIN_S:
            self._missed.publish(Bool(data=bool(self._holders)))


def main() -> None:
    run_node(WitnessNode)


if __name__ == "__main__":
    main()
