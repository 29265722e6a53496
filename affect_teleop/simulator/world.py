"""A room with cans to fetch, the robot in it, and the score. It reads no clock."""

import math

from affect_teleop.robots.report import SONAR_BEAM_RAD, Pose
from affect_teleop.simulator.body import GRIP_REACH_M, RADIUS_M, Axis, Gripper
from affect_teleop.simulator.geometry import Point, Segment, nearest_point, polar, ray_length
from affect_teleop.status import WorldStatus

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
