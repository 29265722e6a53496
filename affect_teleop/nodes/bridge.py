"""`cmd_vel` and `gripper` go down a serial line, and the robot's senses come back.

Publishes a robot's reports as the messages that ROS users expect.
"""

import math
import os
import sys
from dataclasses import replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState, Range
from std_msgs.msg import Bool, String

from affect_teleop.errors import require
from affect_teleop.graph import BRIDGE_PREFIX_VARIABLE
from affect_teleop.graph.state_dir import device_of, note_start
from affect_teleop.nodes.base import EVENTS, KEPT, LATEST, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.frames import TFMessage, fill_pose, frame_name
from affect_teleop.nodes.velocity import subscribe_velocity, type_mismatch
from affect_teleop.robots.link import Link
from affect_teleop.robots.report import (
    SONAR_BEAM_RAD,
    SONAR_MAX_RANGE_M,
    SONAR_MIN_RANGE_M,
    Echo,
    Pose,
    Report,
)
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.status import GRIPPER_ACTIONS, BehaviorStatus, RobotStatus

# Of x, y, z, roll, pitch and yaw. Nominal: filters need them above zero, and none was measured.
_VARIANCES = (1e-3, 1e-3, 1e6, 1e6, 1e6, 1e-2)


class RobotTopics:
    """Messages are reused, because building them costs more than publishing them."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._bumper = node.create_publisher(String, "bumper", EVENTS)
        self._range = node.create_publisher(Range, "range", EVENTS)
        self._odom = node.create_publisher(Odometry, "odom", EVENTS)
        self._battery = node.create_publisher(BatteryState, "battery", EVENTS)
        if TFMessage:
            self._tf = node.create_publisher(TFMessage, "/tf", EVENTS)
            self._tf_static = node.create_publisher(TFMessage, "/tf_static", KEPT)
        self._base_frame = frame_name(node, "base_link")
        self._ranges: dict[Any, Any] = {}
        self._mounts: list[Any] = []
        self._odometry = Odometry(child_frame_id=self._base_frame)
        self._odometry.header.frame_id = frame_name(node, "odom")
        self._odometry.pose.covariance[::7] = self._odometry.twist.covariance[::7] = _VARIANCES
        unmeasured = (
            "temperature",
            "current",
            "charge",
            "capacity",
            "design_capacity",
            "percentage",
        )
        self._battery_state = BatteryState(present=True, **dict.fromkeys(unmeasured, math.nan))

    def publish(self, report: Report) -> None:
        self._bumper.publish(String(data=report.bumper))
        stamp = self._node.get_clock().now().to_msg()
        for echo in report.echoes:
            message = self._ranges.get(echo[:2]) or self._add_sonar(echo, stamp)
            message.header.stamp, message.range = stamp, echo.range_m
            self._range.publish(message)
        odometry = self._odometry
        odometry.header.stamp = stamp
        fill_pose(odometry.pose.pose.position, odometry.pose.pose.orientation, report.pose)
        twist = odometry.twist.twist
        twist.linear.x, twist.angular.z = report.linear_mps, report.angular_radps
        self._odom.publish(odometry)
        if TFMessage:
            base = _transform(odometry.header.frame_id, self._base_frame, report.pose, stamp)
            self._tf.publish(TFMessage(transforms=[base]))
        if report.battery_v is not None:
            self._battery_state.header.stamp, self._battery_state.voltage = stamp, report.battery_v
            self._battery.publish(self._battery_state)

    def _add_sonar(self, echo: Echo, stamp: Any) -> Any:
        message = self._ranges[echo[:2]] = Range(
            radiation_type=Range.ULTRASOUND,
            field_of_view=SONAR_BEAM_RAD,
            min_range=SONAR_MIN_RANGE_M,
            max_range=SONAR_MAX_RANGE_M,
        )
        bearing_deg = round(math.degrees(echo.mount.heading_rad)) % 360
        frame = frame_name(self._node, f"sonar_{echo.sonar}_at_{bearing_deg}")
        message.header.frame_id = frame
        if TFMessage:
            self._mounts.append(_transform(self._base_frame, frame, echo.mount, stamp))
            self._tf_static.publish(TFMessage(transforms=self._mounts))
        return message


def _transform(parent: str, child: str, pose: Pose, stamp: Any) -> Any:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp
    fill_pose(message.transform.translation, message.transform.rotation, pose)
    return message


_SWITCH_INTERVAL_S = 1e-4  # how long the link's threads may keep a command from the interpreter


class BridgeNode(BaseNode):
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
