"""The robot from above: in the simulator's world, or on a grid by its own odometry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.console.state import ConsoleState, Pose
from affect_teleop.signals.recording import Floats
from affect_teleop.status import RobotStatus, WorldStatus
from affect_teleop.ui import theme, widgets
from affect_teleop.ui.box import Box, Point
from affect_teleop.ui.canvas import CENTRE, Canvas
from affect_teleop.ui.theme import Colour

_ODOMETRY_VIEW_M = 6.0
_MARGIN_M = 0.12
_ROBOT_RADIUS_M = 0.2
_CAN_RADIUS_M = 0.05  # larger than life, to be seen
_GRIP_M = (0.28, 0.0)
_SONAR_HALF_ANGLE_RAD = math.radians(5)
_MAX_DRAWN_RANGE_M = 10.0


@dataclass(frozen=True)
class _Map:
    box: Box
    centre_m: Point
    scale: float  # layout units per metre

    def point(self, x_m: float, y_m: float) -> Point:
        x, y = self.box.centre
        return x + (x_m - self.centre_m[0]) * self.scale, y - (y_m - self.centre_m[1]) * self.scale

    def points(self, points_m: Sequence[Point] | ArrayLike, pose: Pose = (0, 0, 0)) -> Floats:
        """Of points that are given relative to the pose."""
        cos, sin = math.cos(pose[2]) * self.scale, math.sin(pose[2]) * self.scale
        turned = np.asarray(points_m, dtype=float) @ np.array([[cos, -sin], [-sin, -cos]])
        return turned + np.array(self.point(pose[0], pose[1]))


def draw_world(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    world, pose = state.world.last, state.pose.last
    if world:
        score = f"{world.cans_delivered} delivered · {world.collisions} collisions"
        box = widgets.card(canvas, box, "Simulator", f"{score} · 1 m grid")
    else:
        box = widgets.card(canvas, box, "Odometry and sonar", "1 m grid")
    if pose is None:
        canvas.text("No position from the robot yet", box, 15, theme.MUTED, align=CENTRE)
        return
    is_fresh = state.pose.fresh(now_s) is not None
    robot = state.robot.fresh(now_s)
    robot = robot if robot and robot.is_connected and is_fresh else RobotStatus()
    view = _fit(box, world, pose)
    with canvas.clipped(view.box):
        _draw_grid(canvas, view)
        if world and world.drop_zone:
            _draw_drop_zone(canvas, view, *world.drop_zone)
        _draw_sonar(canvas, view, pose, robot)
        if len(state.trail) > 1:
            canvas.line(view.points(list(state.trail)), theme.MUTED)
        if world:
            _draw_things(canvas, view, world)
        has_load = world.held_can is not None if world else bool(robot.has_load)
        _draw_robot(canvas, view, pose, robot, theme.INK if is_fresh else theme.FAINT)
        if has_load:
            _draw_can(canvas, view, tuple(view.points(_GRIP_M, pose)))
    if not is_fresh:
        text = f"✕  No position for {now_s - state.pose.received_s:.0f} s: this picture is old"
        widgets.banner(canvas, Box.around(box.centre, box.width, 44), text, theme.RED)


def _fit(box: Box, world: WorldStatus | None, pose: Pose) -> _Map:
    if not (world and world.walls):
        return _Map(box, pose[:2], min(box.width, box.height) / _ODOMETRY_VIEW_M)
    corners_m = np.reshape(world.walls, (-1, 2))
    width_m, height_m = np.ptp(corners_m, axis=0) + _MARGIN_M
    scale = min(box.width / width_m, box.height / height_m)
    x_m, y_m = (corners_m.min(axis=0) + corners_m.max(axis=0)) / 2
    return _Map(Box.around(box.centre, width_m * scale, height_m * scale), (x_m, y_m), scale)


def _draw_grid(canvas: Canvas, view: _Map) -> None:
    box = view.box
    origin_x, origin_y = view.point(0, 0)
    for x in np.arange(box.left + (origin_x - box.left) % view.scale, box.right, view.scale):
        canvas.stroke((x, box.top), (x, box.bottom), theme.PAGE)
    for y in np.arange(box.top + (origin_y - box.top) % view.scale, box.bottom, view.scale):
        canvas.stroke((box.left, y), (box.right, y), theme.PAGE)


def _draw_drop_zone(canvas: Canvas, view: _Map, x1: float, y1: float, x2: float, y2: float) -> None:
    zone = Box(*view.point(x1, y2), (x2 - x1) * view.scale, (y2 - y1) * view.scale)
    canvas.fill(zone, theme.tint(theme.GREEN, 0.12))
    canvas.outline(zone, theme.GREEN)
    canvas.text("drop zone", zone.cut_top(22)[0], 12, theme.GREEN, align=CENTRE)


def _draw_sonar(canvas: Canvas, view: _Map, pose: Pose, robot: RobotStatus) -> None:
    beams_m = []
    for x_m, y_m, bearing_rad, range_m in robot.sonar:
        if x_m is None or y_m is None or bearing_rad is None or range_m is None:
            continue
        reach_m = min(range_m, _MAX_DRAWN_RANGE_M)
        edges = (bearing_rad - _SONAR_HALF_ANGLE_RAD, bearing_rad + _SONAR_HALF_ANGLE_RAD)
        ends_m = [(x_m + reach_m * math.cos(a), y_m + reach_m * math.sin(a)) for a in edges]
        beams_m.append([(x_m, y_m), *ends_m])
    for beam in view.points(beams_m, pose) if beams_m else ():
        canvas.polygon(beam, theme.tint(theme.SKY, 0.18))
        canvas.line(beam[1:], theme.BLUE)


def _draw_things(canvas: Canvas, view: _Map, world: WorldStatus) -> None:
    for x1, y1, x2, y2 in world.walls:
        canvas.stroke(view.point(x1, y1), view.point(x2, y2), theme.MUTED, width=4)
    for number, (x_m, y_m) in enumerate(world.cans):
        if number != world.held_can:
            _draw_can(canvas, view, view.point(x_m, y_m))


def _draw_can(canvas: Canvas, view: _Map, centre: Point) -> None:
    radius = max(5.0, _CAN_RADIUS_M * view.scale)
    canvas.disc(centre, radius + 1.5, theme.INK)
    canvas.disc(centre, radius, theme.AMBER)


def _draw_robot(canvas: Canvas, view: _Map, pose: Pose, robot: RobotStatus, colour: Colour) -> None:
    gap_m = {"closed": 0.05, "moving": 0.08}.get(robot.gripper, 0.11)
    for side in (-1, 1):
        near_m, far_m = side * gap_m, side * (gap_m + 0.025)
        paddle_m = [(0.12, near_m), (0.34, near_m), (0.34, far_m), (0.12, far_m)]
        canvas.polygon(view.points(paddle_m, pose), colour)
    canvas.disc(view.point(*pose[:2]), _ROBOT_RADIUS_M * view.scale, colour)
    arrow_m = [(0.13, 0), (-0.09, 0.09), (-0.04, 0), (-0.09, -0.09)]
    canvas.polygon(view.points(arrow_m, pose), theme.CARD)
