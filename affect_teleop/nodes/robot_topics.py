"""Publishes a robot's reports as the messages that ROS users expect."""

import math
from typing import Any

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState, Range
from std_msgs.msg import String

from affect_teleop.nodes.frames import TFMessage, fill_pose, frame_name
from affect_teleop.nodes.shell import EVENTS, KEPT, Shell
from affect_teleop.robots.report import (
    SONAR_BEAM_RAD,
    SONAR_MAX_RANGE_M,
    SONAR_MIN_RANGE_M,
    Echo,
    Pose,
    Report,
)

# Of x, y, z, roll, pitch and yaw. Nominal: filters need them above zero, and none was measured.
_VARIANCES = (1e-3, 1e-3, 1e6, 1e6, 1e6, 1e-2)


class RobotTopics:
    """Messages are reused, because building them costs more than publishing them."""

    def __init__(self, node: Shell) -> None:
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
