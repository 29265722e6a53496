"""The world as simple solids, which the simulator's node turns into markers for RViz."""

import math
from typing import NamedTuple

from affect_teleop import palette
from affect_teleop.robots.report import Pose
from affect_teleop.simulator.world import (
    CAN_RADIUS_M,
    DROP_ZONE,
    DROP_ZONE_CENTRE,
    GRIP_REACH_M,
    RADIUS_M,
    World,
)


class Shape(NamedTuple):
    """One solid or text. `kind` is the name of a type of `visualization_msgs/Marker`."""

    group: str
    kind: str
    pose: Pose
    size_m: tuple[float, float, float]  # length, width and height
    colour: palette.Colour
    bottom_m: float = 0.0
    text: str = ""


def shapes(world: World) -> list[Shape]:
    """Everything that there is to see in the world, and the score."""
    return [_drop_zone(), _score(world), *_robot(world), *_walls(world), *_cans(world)]


def _drop_zone() -> Shape:
    west_m, south_m, east_m, north_m = DROP_ZONE
    size_m = (east_m - west_m, north_m - south_m, 0.005)
    return Shape("drop zone", "CUBE", DROP_ZONE_CENTRE, size_m, palette.GREEN)


def _score(world: World) -> Shape:
    text = (
        f"{world.cans_delivered} delivered, {world.collisions} collisions, {world.elapsed_s:.0f} s"
    )
    size_m = (0.0, 0.0, 0.2)
    return Shape("score", "TEXT_VIEW_FACING", DROP_ZONE_CENTRE, size_m, palette.FAINT, 1.0, text)


def _robot(world: World) -> list[Shape]:
    body_size_m = (2 * RADIUS_M, 2 * RADIUS_M, 0.24)
    parts = [Shape("robot", "CYLINDER", world.pose, body_size_m, palette.BLUE)]
    half_gap_m = 0.01 + 0.1 * world.gripper.opening
    bottom_m = 0.03 + world.gripper.height_m
    for left_m in (-half_gap_m, half_gap_m):
        paddle = world.pose.ahead(GRIP_REACH_M - 0.02, left_m)
        parts.append(Shape("robot", "CUBE", paddle, (0.16, 0.015, 0.04), palette.BLUE, bottom_m))
    return parts


def _walls(world: World) -> list[Shape]:
    walls = []
    for x1, y1, x2, y2 in world.walls:
        middle = Pose((x1 + x2) / 2, (y1 + y2) / 2, math.atan2(y2 - y1, x2 - x1))
        size_m = (math.hypot(x2 - x1, y2 - y1), 0.04, 0.4)
        walls.append(Shape("walls", "CUBE", middle, size_m, palette.FAINT))
    return walls


def _cans(world: World) -> list[Shape]:
    size_m = (2 * CAN_RADIUS_M, 2 * CAN_RADIUS_M, 0.12)
    cans = []
    for number, position in enumerate(world.cans):
        bottom_m = world.gripper.height_m if number == world.held_can else 0.0
        cans.append(Shape("cans", "CYLINDER", Pose(*position), size_m, palette.AMBER, bottom_m))
    return cans
