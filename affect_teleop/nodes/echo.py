"""The echo node, which answers the arbiter's heartbeat from a host that has no joystick node."""

from typing import Any

from std_msgs.msg import Float64

from affect_teleop.nodes.base import LATEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.status import OperatorStatus


class EchoNode(BaseNode):
    """Lets the arbiter measure the delay of commands that a user's node sends from this host."""

    def __init__(self) -> None:
        super().__init__("echo")
        self._send_status = self.status_publisher(OperatorStatus)
        self.create_subscription(Float64, "heartbeat", self._heartbeat_callback, LATEST)

    def _heartbeat_callback(self, message: Any) -> None:
        # Beside another publisher, we would vouch for a link and a stick that we know nothing of.
        if self.count_publishers(self.resolve_topic_name(OperatorStatus.TOPIC)) > 1:
            return
        # We see no stick, so the commands alone say whether it is centred.
        self._send_status(OperatorStatus(is_centred=True, heartbeat_s=message.data))


def main() -> None:
    """Run the echo node alone."""
    run_node(EchoNode)


if __name__ == "__main__":
    main()
