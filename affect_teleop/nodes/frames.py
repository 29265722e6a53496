"""Coordinate frames and poses in messages."""

import math
from typing import Any

from affect_teleop.nodes.base import BaseNode
from affect_teleop.robots.report import Pose

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # there is no wheel of it
    TFMessage = None

__all__ = ["TFMessage", "fill_pose", "frame_name"]


def frame_name(node: BaseNode, name: str) -> str:
    """All robots share /tf, so a frame carries its robot's namespace."""
    return f"{node.get_namespace()}/{name}".lstrip("/")


def fill_pose(position: Any, orientation: Any, pose: Pose) -> None:
    position.x, position.y = pose.x_m, pose.y_m
    orientation.z, orientation.w = math.sin(pose.heading_rad / 2), math.cos(pose.heading_rad / 2)
