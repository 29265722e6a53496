"""The world as simple solids, for RViz."""

import math
from typing import NamedTuple

from affect_teleop.robots.report import Pose
from affect_teleop.simulator.body import GRIP_REACH_M, RADIUS_M
from affect_teleop.simulator.world import CAN_RADIUS_M, DROP_ZONE, World

_GREY, _BLUE, _ORANGE, _GREEN = (0.6, 0.6, 0.6), (0.0, 0.45, 0.7), (0.9, 0.6, 0.0), (0.0, 0.6, 0.5)


class Shape(NamedTuple):
    group: str
    kind: str  # as visualization_msgs/Marker names it
    pose: Pose
    size_m: tuple[float, float, float]
    colour: tuple[float, float, float]
    bottom_m: float = 0.0
    text: str = ""


def shapes(world: World) -> list[Shape]:
    west_m, south_m, east_m, north_m = DROP_ZONE
    zone = Pose((west_m + east_m) / 2, (south_m + north_m) / 2)
    score = (
        f"{world.cans_delivered} delivered, {world.collisions} collisions, {world.elapsed_s:.0f} s"
    )
    found = [
        Shape("drop zone", "CUBE", zone, (east_m - west_m, north_m - south_m, 0.005), _GREEN),
        Shape("robot", "CYLINDER", world.pose, (2 * RADIUS_M, 2 * RADIUS_M, 0.24), _BLUE),
        Shape("score", "TEXT_VIEW_FACING", zone, (0.0, 0.0, 0.2), _GREY, 1.0, score),
    ]
    height_m = world.gripper.height_m
    for side in (-1, 1):
        paddle = world.pose.ahead(GRIP_REACH_M - 0.02, side * (0.01 + 0.1 * world.gripper.opening))
        found.append(Shape("robot", "CUBE", paddle, (0.16, 0.015, 0.04), _BLUE, 0.03 + height_m))
    for x1, y1, x2, y2 in world.walls:
        middle = Pose((x1 + x2) / 2, (y1 + y2) / 2, math.atan2(y2 - y1, x2 - x1))
        found.append(
            Shape("walls", "CUBE", middle, (math.hypot(x2 - x1, y2 - y1), 0.04, 0.4), _GREY)
        )
    for number, can in enumerate(world.cans):
        size_m = (2 * CAN_RADIUS_M, 2 * CAN_RADIUS_M, 0.12)
        bottom_m = height_m if number == world.held_can else 0.0
        found.append(Shape("cans", "CYLINDER", Pose(*can), size_m, _ORANGE, bottom_m))
    return found
