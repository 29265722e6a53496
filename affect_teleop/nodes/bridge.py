"""`cmd_vel` and `gripper` go down a serial line, and the robot's senses come back."""

import os
import sys
from dataclasses import replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Bool, String

from affect_teleop.graph import BRIDGE_PREFIX_VARIABLE
from affect_teleop.graph.state_dir import device_of, note_start
from affect_teleop.nodes.robot_topics import RobotTopics
from affect_teleop.nodes.shell import EVENTS, LATEST, Shell, run_node
from affect_teleop.nodes.velocity import subscribe_velocity, type_mismatch
from affect_teleop.robots.link import Link
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import require
from affect_teleop.status import GRIPPER_ACTIONS, BehaviorStatus, RobotStatus

_SWITCH_INTERVAL_S = 1e-4  # how long the link's threads may keep a command from the interpreter


class BridgeNode(Shell):
    def __init__(self) -> None:
        super().__init__("bridge")
        self._settings = settings = self.declare_settings(BridgeSettings())
        require(bool(settings.port), "the bridge needs a port: set `port` to a serial device")
        self._link = Link(
            replace(settings, port=device_of(settings.port)),
            RobotTopics(self).publish,
            is_restart=note_start("bridge"),
        )
        self._publish_status = self.status_publisher(RobotStatus)
        self._is_estopped = False
        self._logged = self._mismatch = ""
        # In a launched graph only its own arbiter knows the prefix. Alone, it obeys anybody.
        prefix = os.environ.get(BRIDGE_PREFIX_VARIABLE, "")
        self._velocity_topic = f"{prefix}cmd_vel"
        subscribe_velocity(
            self, self._velocity_topic, self._drive, self._report, stamped=settings.stamped
        )
        self.create_subscription(String, f"{prefix}gripper", self._grip, LATEST)
        self.create_subscription(Bool, "estop", self._brake, EVENTS)
        self.subscribe_status(BehaviorStatus, self._follow_latch, LATEST)
        self.every(0.1, lambda: self._publish_status(self._status()))
        self.every(1.0, self._check_health)

    def close(self) -> None:
        self._link.close()

    def _drive(self, linear_mps: float, angular_radps: float) -> None:
        if self._is_estopped:
            linear_mps = angular_radps = 0.0
        if not self._link.drive(linear_mps, angular_radps):
            self.get_logger().warning("ignoring cmd_vel that is NaN or infinite", once=True)

    def _report(self, mistake: str) -> None:
        self.get_logger().warning(mistake, once=True)

    def _grip(self, message: Any) -> None:
        if not self._link.grip("hold" if self._is_estopped else message.data):
            self.get_logger().warning(f"gripper takes only {', '.join(GRIPPER_ACTIONS)}", once=True)

    def _brake(self, message: Any) -> None:
        if message.data:
            self._link.brake()

    def _follow_latch(self, status: BehaviorStatus) -> None:
        """An emergency stop brakes harder than a zero command does."""
        if status.is_estopped and not self._is_estopped:
            self._link.brake()
        self._is_estopped = status.is_estopped

    def _status(self) -> RobotStatus:
        status = self._link.status()
        return (
            replace(status, note=self._mismatch)
            if self._mismatch and status.is_connected
            else status
        )

    def _check_health(self) -> None:
        if not self._link.is_alive:
            raise RuntimeError("a thread of the serial link has died")
        if mismatch := type_mismatch(self, self._velocity_topic, stamped=self._settings.stamped):
            self.get_logger().error(mismatch, once=True)
        self._mismatch = mismatch
        status = self._status()
        link = f"connected to {status.name}" if status.is_connected else status.note
        if link != self._logged:
            self._logged = link
            self.get_logger().info(link)
        level = DiagnosticStatus.WARN if status.note else DiagnosticStatus.OK
        self.diagnose(
            status.note or link,
            {"port": self._settings.port}
            | {name: getattr(status, name) for name in ("name", "battery_v", "gripper", "lift")},
            level=level if status.is_connected else DiagnosticStatus.ERROR,
        )


def main() -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    run_node(BridgeNode)


if __name__ == "__main__":
    main()
