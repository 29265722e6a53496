"""Coordinate frames and poses in ROS messages."""

import math
from typing import Any

from affect_teleop.nodes.base import BaseNode
from affect_teleop.robots.driver import Pose

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # PyPI has no wheel of tf2_msgs, so without a ROS installation there is no /tf
    TFMessage = None

__all__ = ["TFMessage", "fill_pose", "frame_name"]


def frame_name(node: BaseNode, name: str) -> str:
    """The frame's name with the node's namespace in front, because all robots share /tf."""
    return f"{node.get_namespace()}/{name}".lstrip("/")


def fill_pose(position: Any, orientation: Any, pose: Pose) -> None:
    """Write a pose in the plane into a message's position and quaternion."""
    position.x = float(pose.x_m)  # a driver may give whole numbers, which ROS refuses
    position.y = float(pose.y_m)
    orientation.z = math.sin(pose.heading_rad / 2)
    orientation.w = math.cos(pose.heading_rad / 2)
