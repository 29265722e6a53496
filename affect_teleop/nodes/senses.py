"""Hears the robot's range sensors, and where they are mounted."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile
from sensor_msgs.msg import LaserScan, Range

from affect_teleop.behavior.obstacles import Obstacles
from affect_teleop.nodes.base import KEPT, LATEST, SENSOR, BaseNode
from affect_teleop.nodes.frames import TFMessage

_FIXED_TRANSFORMS = QoSProfile(depth=100, durability=KEPT.durability)  # as tf2's own listener


def subscribe_senses(node: BaseNode, surroundings: Obstacles, on_news: Callable[[], None]) -> None:
    def receive_range(beam: Any) -> None:
        frame = beam.header.frame_id
        surroundings.observe_range(time.monotonic(), frame, beam.range, beam.max_range)
        on_news()

    def receive_scan(scan: Any) -> None:
        surroundings.observe_scan(
            time.monotonic(),
            scan.header.frame_id,
            scan.ranges,
            first_rad=scan.angle_min,
            step_rad=scan.angle_increment,
            min_range_m=scan.range_min,
        )
        on_news()

    def receive_transforms(message: Any) -> None:
        for each in message.transforms:
            offset, turn = each.transform.translation, each.transform.rotation
            surroundings.mounts.observe(
                each.header.frame_id,
                each.child_frame_id,
                (offset.x, offset.y, offset.z),
                (turn.x, turn.y, turn.z, turn.w),
            )

    node.create_subscription(Range, "range", receive_range, SENSOR)
    node.create_subscription(LaserScan, "scan", receive_scan, LATEST)
    if TFMessage:
        node.create_subscription(TFMessage, "/tf_static", receive_transforms, _FIXED_TRANSFORMS)
