"""The simulated world: a room with cans to fetch, the robot in it, and the score.

Lengths are in metres and angles in radians. Wheels never slip, and sonar has neither noise nor
reflections. The world reads no clock: an emulator sets goals, and `World.advance` moves things.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from affect_teleop import palette
from affect_teleop.robots.driver import SONAR_BEAM_RAD, Pose
from affect_teleop.status import WorldStatus

Point = tuple[float, float]
Segment = tuple[float, float, float, float]  # x and y of one end, then of the other

# The room.
WALLS: tuple[Segment, ...] = (
    (0.0, 0.0, 6.0, 0.0),
    (6.0, 0.0, 6.0, 4.0),
    (6.0, 4.0, 0.0, 4.0),
    (0.0, 4.0, 0.0, 0.0),
    (1.3, 4.0, 1.3, 3.0),
    (6.0, 2.4, 5.2, 2.4),
)
CAN_PLACES: tuple[Point, ...] = ((3.9, 2.2), (2.9, 3.1), (4.6, 0.95))
DROP_ZONE = (0.6, 0.6, 1.8, 1.8)  # the least x and y, then the greatest
DROP_ZONE_CENTRE = Pose((DROP_ZONE[0] + DROP_ZONE[2]) / 2, (DROP_ZONE[1] + DROP_ZONE[3]) / 2)
START = Pose(2.2, 1.2, 0.0)
CAN_RADIUS_M = 0.033

# The robot.
RADIUS_M = 0.27
GRIP_REACH_M = 0.36  # from the centre to the middle of the paddles
LIFT_TRAVEL_M = 0.07
_LIFT_MPS = 0.02
_PADDLE_TRAVEL_S = 1.5
_TOUCH_M = 0.015  # the bumpers' travel
_CAN_OPENING = 0.3  # of the paddles, around a can
_GRASP_M = 0.08  # closing paddles centre a can that is this near their middle

_STEP_S = 0.025


def clamp(value: float, limit: float) -> float:
    """The value, kept between minus and plus the limit."""
    return min(max(value, -limit), limit)


def _towards(value: float, goal: float, step: float) -> float:
    return min(max(goal, value - step), value + step)


def polar(pose: Pose, point: Point) -> tuple[float, float]:
    """The point's distance and bearing, as seen from the pose."""
    east_m, north_m = point[0] - pose.x_m, point[1] - pose.y_m
    bearing_rad = math.remainder(math.atan2(north_m, east_m) - pose.heading_rad, math.tau)
    return math.hypot(east_m, north_m), bearing_rad


def _nearest_point(segment: Segment, point: Point) -> Point:
    x1, y1, x2, y2 = segment
    run, rise = x2 - x1, y2 - y1
    share = ((point[0] - x1) * run + (point[1] - y1) * rise) / (run * run + rise * rise)
    share = min(max(share, 0.0), 1.0)
    return x1 + share * run, y1 + share * rise


def _ray_length(pose: Pose, segments: list[Segment]) -> float:
    """The distance to the nearest segment straight ahead, or infinity if there is none."""
    cos, sin = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    nearest_m = math.inf
    for x1, y1, x2, y2 in segments:
        run, rise = x2 - x1, y2 - y1
        east_m, north_m = x1 - pose.x_m, y1 - pose.y_m
        cross_product = cos * rise - sin * run
        if not cross_product:  # the ray is parallel to the segment
            continue
        length_m = (east_m * rise - north_m * run) / cross_product
        share_of_segment = (east_m * sin - north_m * cos) / cross_product
        if 0 <= length_m < nearest_m and 0 <= share_of_segment <= 1:
            nearest_m = length_m
    return nearest_m


@dataclass
class Axis:
    """A speed, in m/s or rad/s, that ramps to its goal."""

    acceleration: float
    deceleration: float
    speed: float = 0.0
    goal: float = 0.0
    travelled: float = 0.0

    def ramp(self, elapsed_s: float) -> None:
        """Bring the speed as much nearer to its goal as this time allows."""
        is_slowing = (self.goal - self.speed) * self.speed < 0
        rate = self.deceleration if is_slowing else self.acceleration
        self.speed = _towards(self.speed, self.goal, rate * elapsed_s)

    def brake(self) -> None:
        """Stop without a ramp."""
        self.speed = self.goal = 0.0


@dataclass
class Gripper:
    """Two paddles on a lift. Both move towards their goals."""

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
    def is_lift_moving(self) -> bool:
        return self.height_m != self.goal_height_m

    @property
    def _reachable_opening(self) -> float:
        # What has slipped between paddles that are nearly shut does not prise them open.
        return max(self.goal_opening, min(self.least_opening, self.opening))

    def halt_paddles(self) -> None:
        self.goal_opening = self.opening

    def halt_lift(self) -> None:
        self.goal_height_m = self.height_m

    def move(self, elapsed_s: float) -> None:
        """Bring the paddles and the lift as much nearer to their goals as this time allows."""
        self.opening = _towards(self.opening, self._reachable_opening, elapsed_s / _PADDLE_TRAVEL_S)
        self.height_m = _towards(self.height_m, self.goal_height_m, elapsed_s * _LIFT_MPS)


class World:
    """The room, the robot and the score.

    A can counts as delivered when it is let go inside the drop zone, and a new one then appears
    where it had stood. Each new touch of a wall counts as a collision.

    Attributes
    ----------
    ahead, turn
        The robot's speed in m/s, and its turn rate in rad/s.
    pose
        Where the robot really is.
    odometry
        What its wheels have counted, which a reset of the world leaves alone.
    pressed_bumper
        `front`, `rear` or `both`: a bumper that somebody presses, whatever the walls do.
    blocked_side
        `front`, `rear` or `both`: something too low to be sensed, such as a kerb, holds the wheels.
    """

    def __init__(self) -> None:
        self.ahead = Axis(acceleration=0.3, deceleration=0.3)
        self.turn = Axis(acceleration=1.75, deceleration=1.75)
        self.odometry = Pose()
        self.gripper = Gripper()
        self.pressed_bumper = ""
        self.blocked_side = ""
        self._now_s: float | None = None
        self.reset()

    def reset(self) -> None:
        """Put everything back in its place, and the score to zero."""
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
        """Which bumper is pressed: `front`, `rear`, `both` or none."""
        return self.pressed_bumper or self._touching

    @property
    def can_in_reach(self) -> int | None:
        """The number of the can between the paddles, if there is one."""
        middle = self.pose.ahead(GRIP_REACH_M).position
        for number, can in enumerate(self.cans):
            if math.dist(can, middle) < _GRASP_M:
                return number
        return None

    def brake(self) -> None:
        """Stop the robot's wheels without a ramp."""
        self.ahead.brake()
        self.turn.brake()

    def advance(self, now_s: float) -> None:
        """Let time pass until this moment."""
        elapsed_s = 0.0 if self._now_s is None else now_s - self._now_s
        self._now_s = now_s
        self.elapsed_s += elapsed_s
        if self._is_at_rest():
            return
        steps = math.ceil(elapsed_s / _STEP_S)
        for _ in range(steps):
            self._drive(elapsed_s / steps)
            self._grip(elapsed_s / steps)

    def sonar_range_m(self, mount: Pose) -> float:
        """What a sonar at this place on the robot measures. It does not see a held can."""
        sonar = self.pose.ahead(*mount)
        nearest_m = _ray_length(sonar, self.walls)
        for number, can in enumerate(self.cans):
            distance_m, bearing_rad = polar(sonar, can)
            edge_rad = abs(bearing_rad) - math.atan2(CAN_RADIUS_M, distance_m)
            if number != self.held_can and edge_rad <= SONAR_BEAM_RAD / 2:
                nearest_m = min(nearest_m, max(distance_m - CAN_RADIUS_M, 0.0))
        return nearest_m

    def status(self) -> WorldStatus:
        """The ground truth and the score, for `simulator/world`."""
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

    def _is_at_rest(self) -> bool:
        is_driving = self.ahead.speed or self.ahead.goal or self.turn.speed or self.turn.goal
        return not (is_driving or self.gripper.are_paddles_moving or self.gripper.is_lift_moving)

    def _nearest_wall(self, pose: Pose) -> tuple[float, float]:
        """The distance and the bearing of the nearest point of any wall."""
        return min(polar(pose, _nearest_point(wall, pose.position)) for wall in self.walls)

    def _drive(self, elapsed_s: float) -> None:
        self.ahead.ramp(elapsed_s)
        self.turn.ramp(elapsed_s)
        away_sign = {"front": -1, "rear": 1}.get(self.blocked_side, 0)
        if self.blocked_side and self.ahead.speed * away_sign <= 0:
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
        if self._touching and not was_touching:
            self.collisions += 1
        self.pose = self.pose.driven(distance_m, turn_rad)
        self.odometry = self.odometry.driven(distance_m, turn_rad)
        self.ahead.travelled += distance_m
        self.turn.travelled += turn_rad
        self.cans = [self._moved_can(number) for number in range(len(self.cans))]

    def _moved_can(self, number: int) -> Point:
        """Where a can is after the robot has moved, carrying it or pushing it aside."""
        if number == self.held_can:
            return self.pose.ahead(GRIP_REACH_M).position
        distance_m, bearing_rad = polar(self.pose, self.cans[number])
        if distance_m >= RADIUS_M + CAN_RADIUS_M:
            return self.cans[number]
        pushed = self.pose.ahead(0, 0, bearing_rad).ahead(RADIUS_M + CAN_RADIUS_M)
        clearance_m, _ = self._nearest_wall(pushed)
        is_crushed = clearance_m < CAN_RADIUS_M
        return CAN_PLACES[number] if is_crushed else pushed.position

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
        west_m, south_m, east_m, north_m = DROP_ZONE
        if west_m <= x_m <= east_m and south_m <= y_m <= north_m:
            self.cans_delivered += 1
            self.cans[can] = CAN_PLACES[can]  # a new one takes its place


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
