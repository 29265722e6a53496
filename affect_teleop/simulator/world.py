"""A room with cans to fetch, the robot in it, and the score. It reads no clock.

The simulated robot's moving parts. An emulator sets their goals, and the world moves them.

Plane geometry, in metres and radians.

The world as simple solids, for RViz.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from affect_teleop.robots.report import SONAR_BEAM_RAD, Pose
from affect_teleop.status import WorldStatus

Point = tuple[float, float]
Segment = tuple[float, float, float, float]


def towards(value: float, goal: float, step: float) -> float:
    return min(max(goal, value - step), value + step)


def polar(pose: Pose, point: Point) -> tuple[float, float]:
    """The point's distance and bearing, as seen from the pose."""
    east_m, north_m = point[0] - pose.x_m, point[1] - pose.y_m
    bearing_rad = math.remainder(math.atan2(north_m, east_m) - pose.heading_rad, math.tau)
    return math.hypot(east_m, north_m), bearing_rad


def nearest_point(segment: Segment, point: Point) -> Point:
    x1, y1, x2, y2 = segment
    run, rise = x2 - x1, y2 - y1
    share = ((point[0] - x1) * run + (point[1] - y1) * rise) / (run * run + rise * rise)
    share = min(max(share, 0.0), 1.0)
    return x1 + share * run, y1 + share * rise


def ray_length(pose: Pose, segments: list[Segment]) -> float:
    """How far the nearest segment is straight ahead; infinite when none is."""
    cos, sin = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    nearest_m = math.inf
    for x1, y1, x2, y2 in segments:
        run, rise, east_m, north_m = x2 - x1, y2 - y1, x1 - pose.x_m, y1 - pose.y_m
        if crossing := cos * rise - sin * run:
            length_m = (east_m * rise - north_m * run) / crossing
            if 0 <= length_m < nearest_m and 0 <= (east_m * sin - north_m * cos) / crossing <= 1:
                nearest_m = length_m
    return nearest_m


RADIUS_M = 0.27
GRIP_REACH_M = 0.36  # from the centre to the middle of the paddles
LIFT_TRAVEL_M = 0.07

_LIFT_MPS = 0.02
_PADDLE_TRAVEL_S = 1.5


@dataclass
class Axis:
    """A speed, in m/s or rad/s, that ramps to its goal."""

    acceleration: float
    deceleration: float
    speed: float = 0.0
    goal: float = 0.0
    travelled: float = 0.0

    def ramp(self, elapsed_s: float) -> None:
        is_slowing = (self.goal - self.speed) * self.speed < 0
        rate = self.deceleration if is_slowing else self.acceleration
        self.speed = towards(self.speed, self.goal, rate * elapsed_s)

    def brake(self) -> None:
        self.speed = self.goal = 0.0


@dataclass
class Gripper:
    opening: float = 1.0  # from 0, shut, to 1
    goal_opening: float = 1.0
    least_opening: float = 0.0  # above 0 with something between the paddles
    height_m: float = 0.0
    goal_height_m: float = 0.0

    @property
    def is_closed(self) -> bool:
        return self.opening <= self.least_opening

    @property
    def are_paddles_moving(self) -> bool:
        return self.opening != self._reachable_opening

    @property
    def _reachable_opening(self) -> float:
        # What has slipped between paddles that are nearly shut does not prise them open.
        return max(self.goal_opening, min(self.least_opening, self.opening))

    def halt_paddles(self) -> None:
        self.goal_opening = self.opening

    def halt_lift(self) -> None:
        self.goal_height_m = self.height_m

    def move(self, elapsed_s: float) -> None:
        self.opening = towards(self.opening, self._reachable_opening, elapsed_s / _PADDLE_TRAVEL_S)
        self.height_m = towards(self.height_m, self.goal_height_m, elapsed_s * _LIFT_MPS)


WALLS: tuple[Segment, ...] = (
    (0.0, 0.0, 6.0, 0.0),
    (6.0, 0.0, 6.0, 4.0),
    (6.0, 4.0, 0.0, 4.0),
    (0.0, 4.0, 0.0, 0.0),
    (1.3, 4.0, 1.3, 3.0),
    (6.0, 2.4, 5.2, 2.4),
)
CAN_PLACES: tuple[Point, ...] = ((3.9, 2.2), (2.9, 3.1), (4.6, 0.95))
DROP_ZONE = (0.6, 0.6, 1.8, 1.8)
START = Pose(2.2, 1.2, 0.0)
CAN_RADIUS_M = 0.033

_STEP_S = 0.025
_TOUCH_M = 0.015  # the bumpers' travel
_CAN_OPENING = 0.3  # of the paddles, around a can
_GRASP_M = 0.08  # closing paddles centre a can that is this near their middle


class World:
    def __init__(self) -> None:
        self.ahead = Axis(acceleration=0.3, deceleration=0.3)
        self.turn = Axis(acceleration=1.75, deceleration=1.75)
        self.odometry = Pose()  # what the wheels have counted: a reset of the world leaves it
        self.gripper = Gripper()
        self.pressed_bumper = ""  # by someone's foot, say, rather than by a wall
        # front, rear or both: something too low for any sense, such as a kerb, holds the wheels.
        self.blocked_side = ""
        self._now_s: float | None = None
        self.reset()

    def reset(self) -> None:
        """Everything back to its place, and the score to zero."""
        self.pose = START
        self.walls = list(WALLS)
        self.cans = list(CAN_PLACES)
        self.held_can: int | None = None
        self.cans_delivered = self.collisions = 0
        self.elapsed_s = 0.0
        self.gripper = Gripper()
        self.ahead.speed = self.turn.speed = 0.0
        self._touching = ""

    @property
    def bumper(self) -> str:
        return self.pressed_bumper or self._touching

    @property
    def can_in_reach(self) -> int | None:
        middle = self.pose.ahead(GRIP_REACH_M)[:2]
        near = (number for number, can in enumerate(self.cans) if math.dist(can, middle) < _GRASP_M)
        return next(near, None)

    def advance(self, now_s: float) -> None:
        elapsed_s = 0.0 if self._now_s is None else now_s - self._now_s
        self._now_s = now_s
        self.elapsed_s += elapsed_s
        steps = math.ceil(elapsed_s / _STEP_S)
        for _ in range(steps):
            self._drive(elapsed_s / steps)
            self._grip(elapsed_s / steps)

    def sonar_range_m(self, mount: Pose) -> float:
        sonar = self.pose.ahead(*mount)
        nearest_m = ray_length(sonar, self.walls)
        for number, can in enumerate(self.cans):
            distance_m, bearing_rad = polar(sonar, can)
            edge_rad = abs(bearing_rad) - math.atan2(CAN_RADIUS_M, distance_m)
            if number != self.held_can and edge_rad <= SONAR_BEAM_RAD / 2:
                nearest_m = min(nearest_m, max(distance_m - CAN_RADIUS_M, 0.0))
        return nearest_m

    def status(self) -> WorldStatus:
        return WorldStatus(
            pose=list(self.pose),
            walls=[list(wall) for wall in self.walls],
            cans=[list(can) for can in self.cans],
            held_can=self.held_can,
            drop_zone=list(DROP_ZONE),
            cans_delivered=self.cans_delivered,
            collisions=self.collisions,
            elapsed_s=self.elapsed_s,
        )

    def _nearest_wall(self, pose: Pose) -> tuple[float, float]:
        return min(polar(pose, nearest_point(wall, pose[:2])) for wall in self.walls)

    def _drive(self, elapsed_s: float) -> None:
        self.ahead.ramp(elapsed_s)
        self.turn.ramp(elapsed_s)
        way_out = {"front": -1, "rear": 1}.get(self.blocked_side, 0)
        if self.blocked_side and self.ahead.speed * way_out <= 0:
            self.ahead.speed = self.turn.speed = 0.0
        distance_m, turn_rad = self.ahead.speed * elapsed_s, self.turn.speed * elapsed_s
        if not (distance_m or turn_rad):
            return
        clearance_m, bearing_rad = self._nearest_wall(self.pose.driven(distance_m, turn_rad))
        if clearance_m < RADIUS_M and distance_m * math.cos(bearing_rad) > 0:
            distance_m = self.ahead.speed = 0.0
        was_touching = self._touching
        side = "front" if abs(bearing_rad) < math.pi / 2 else "rear"
        self._touching = side if clearance_m < RADIUS_M + _TOUCH_M else ""
        self.collisions += bool(self._touching and not was_touching)
        self.pose = self.pose.driven(distance_m, turn_rad)
        self.odometry = self.odometry.driven(distance_m, turn_rad)
        self.ahead.travelled += distance_m
        self.turn.travelled += turn_rad
        self.cans = [self._moved_can(number) for number in range(len(self.cans))]

    def _moved_can(self, number: int) -> Point:
        if number == self.held_can:
            return self.pose.ahead(GRIP_REACH_M)[:2]
        distance_m, bearing_rad = polar(self.pose, self.cans[number])
        if distance_m >= RADIUS_M + CAN_RADIUS_M:
            return self.cans[number]
        pushed = self.pose.ahead(0, 0, bearing_rad).ahead(RADIUS_M + CAN_RADIUS_M)
        is_crushed = self._nearest_wall(pushed)[0] < CAN_RADIUS_M
        return CAN_PLACES[number] if is_crushed else pushed[:2]

    def _grip(self, elapsed_s: float) -> None:
        gripper = self.gripper
        if not gripper.are_paddles_moving:
            gripper.move(elapsed_s)
            return
        can = self.can_in_reach if gripper.opening >= _CAN_OPENING else None
        gripper.least_opening = 0.0 if can is None else _CAN_OPENING
        gripper.move(elapsed_s)
        if gripper.is_closed:
            self.held_can = can
        elif self.held_can is not None:
            self._release(self.held_can)

    def _release(self, can: int) -> None:
        self.held_can = None
        x_m, y_m = self.cans[can]
        if DROP_ZONE[0] <= x_m <= DROP_ZONE[2] and DROP_ZONE[1] <= y_m <= DROP_ZONE[3]:
            self.cans_delivered += 1
            self.cans[can] = CAN_PLACES[can]  # a new one takes its place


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
