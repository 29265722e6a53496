"""Draws the robot from above: in the simulator's world, or on a grid by its own odometry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop import palette
from affect_teleop.console.state import ConsoleState
from affect_teleop.palette import Colour
from affect_teleop.robots.driver import SONAR_BEAM_RAD, Pose
from affect_teleop.signals.recording import Floats
from affect_teleop.simulator.world import GRIP_REACH_M, RADIUS_M
from affect_teleop.status import RobotStatus, WorldStatus
from affect_teleop.ui import widgets
from affect_teleop.ui.canvas import CENTRE, UNIT_CIRCLE, Box, Canvas, Point

_ODOMETRY_VIEW_M = 6.0
_MARGIN_M = 0.12
_CAN_RADIUS_M = 0.05  # larger than life, to be seen
_NEAR_M = 0.9
_MAX_DRAWN_RANGE_M = 10.0
_ORIGIN = Pose()


@dataclass(frozen=True)
class _MapView:
    """The part of the world that a box shows, with north at the top."""

    box: Box
    centre_m: Point
    scale: float  # layout units per metre

    def point(self, x_m: float, y_m: float) -> Point:
        """Where a point of the world is on the canvas."""
        x, y = self.box.centre
        return x + (x_m - self.centre_m[0]) * self.scale, y - (y_m - self.centre_m[1]) * self.scale

    def points(self, points_m: Sequence[Point] | ArrayLike, pose: Pose = _ORIGIN) -> Floats:
        """Where points are on the canvas, if they are given relative to this pose."""
        cos = math.cos(pose.heading_rad) * self.scale
        sin = math.sin(pose.heading_rad) * self.scale
        # The second column is negated because the canvas's y runs downwards.
        turned = np.asarray(points_m, dtype=float) @ np.array([[cos, -sin], [-sin, -cos]])
        return np.asarray(turned + self.point(pose.x_m, pose.y_m))


def draw_world(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    """Draw the whole panel. If the position is old, the robot turns grey and its age is shown."""
    world, pose = state.world.last, state.pose.last
    if world:
        score = f"{world.cans_delivered} delivered · {world.collisions} collisions"
        box = widgets.card(canvas, box, "Simulator", f"{score} · 1 m grid")
    else:
        box = widgets.card(canvas, box, "Odometry and sonar", "1 m grid")
    if pose is None:
        canvas.text("No position from the robot yet", box, 15, palette.MUTED, align=CENTRE)
        return
    is_fresh = state.pose.fresh(now_s) is not None
    robot = state.robot.fresh(now_s)
    if not (robot and robot.is_connected and is_fresh):
        robot = RobotStatus()  # old echoes and an old gripper are not drawn
    view = _fit(box, world, pose)
    with canvas.clipped(view.box):
        _draw_grid(canvas, view)
        if world and world.drop_zone:
            _draw_drop_zone(canvas, view, *world.drop_zone)
        _draw_sonar(canvas, view, pose, robot)
        if len(state.trail) > 1:
            canvas.line(view.points(list(state.trail)), palette.MUTED)
        if world:
            _draw_walls_and_cans(canvas, view, world)
        has_load = world.held_can is not None if world else bool(robot.has_load)
        _draw_robot(canvas, view, pose, robot, palette.INK if is_fresh else palette.FAINT)
        if has_load:
            _draw_can(canvas, view, tuple(view.points((GRIP_REACH_M, 0), pose)))
    if not is_fresh:
        text = f"✕  No position for {now_s - state.pose.received_s:.0f} s: this picture is old"
        strip, _ = box.inset(0, 12).cut_bottom(44)
        widgets.banner(canvas, strip, text, palette.RED)


def _fit(box: Box, world: WorldStatus | None, pose: Pose) -> _MapView:
    """A view of the simulator's whole room, or else one that follows the robot."""
    if not (world and world.walls):
        return _MapView(box, pose.position, min(box.width, box.height) / _ODOMETRY_VIEW_M)
    corners_m = np.reshape(world.walls, (-1, 2))
    width_m, height_m = np.ptp(corners_m, axis=0) + _MARGIN_M
    scale = min(box.width / width_m, box.height / height_m)
    x_m, y_m = (corners_m.min(axis=0) + corners_m.max(axis=0)) / 2
    return _MapView(Box.around(box.centre, width_m * scale, height_m * scale), (x_m, y_m), scale)


def _draw_grid(canvas: Canvas, view: _MapView) -> None:
    box = view.box
    origin_x, origin_y = view.point(0, 0)
    for x in np.arange(box.left + (origin_x - box.left) % view.scale, box.right, view.scale):
        canvas.stroke((x, box.top), (x, box.bottom), palette.PAGE)
    for y in np.arange(box.top + (origin_y - box.top) % view.scale, box.bottom, view.scale):
        canvas.stroke((box.left, y), (box.right, y), palette.PAGE)


def _draw_drop_zone(
    canvas: Canvas, view: _MapView, x1: float, y1: float, x2: float, y2: float
) -> None:
    zone = Box(*view.point(x1, y2), (x2 - x1) * view.scale, (y2 - y1) * view.scale)
    canvas.fill(zone, palette.tint(palette.GREEN, 0.12))
    canvas.outline(zone, palette.GREEN)
    canvas.text("drop zone", zone.cut_top(22)[0], 12, palette.GREEN, align=CENTRE)


def _draw_sonar(canvas: Canvas, view: _MapView, pose: Pose, robot: RobotStatus) -> None:
    """Draw a ray for each echo. A near one, which matters to the driver, shows its whole beam."""
    for x_m, y_m, bearing_rad, range_m in robot.sonar:
        if x_m is None or y_m is None or bearing_rad is None or range_m is None:
            continue
        bearings_rad = bearing_rad + SONAR_BEAM_RAD * np.array([-0.5, 0, 0.5])
        directions = np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)])
        mount = view.points((x_m, y_m), pose)
        arc = view.points(directions * min(range_m, _MAX_DRAWN_RANGE_M) + (x_m, y_m), pose)
        if range_m < _NEAR_M:
            canvas.polygon([mount, *arc], palette.tint(palette.SKY, 0.3))
            canvas.line(arc, palette.BLUE)
        else:
            canvas.line([mount, arc[1]], palette.tint(palette.SKY, 0.4))
            canvas.disc(tuple(arc[1]), 2.5, palette.SKY)


def _draw_walls_and_cans(canvas: Canvas, view: _MapView, world: WorldStatus) -> None:
    for x1, y1, x2, y2 in world.walls:
        canvas.stroke(view.point(x1, y1), view.point(x2, y2), palette.MUTED, width=4)
    for number, (x_m, y_m) in enumerate(world.cans):
        if number != world.held_can:
            _draw_can(canvas, view, view.point(x_m, y_m))


def _draw_can(canvas: Canvas, view: _MapView, centre: Point) -> None:
    outline = UNIT_CIRCLE * max(6.5, _CAN_RADIUS_M * view.scale)
    canvas.figure([(outline + centre, palette.INK), (0.75 * outline + centre, palette.AMBER)])


def _draw_robot(
    canvas: Canvas, view: _MapView, pose: Pose, robot: RobotStatus, colour: Colour
) -> None:
    gap_m = {"closed": 0.04, "moving": 0.07}.get(robot.gripper, 0.1)
    tip_m = GRIP_REACH_M + 0.05
    outer_m = gap_m + 0.03
    paddle_m = np.array([(0, gap_m), (tip_m, gap_m), (tip_m, outer_m), (0, outer_m)])
    arrow_m = np.array([(0.6, 0), (-0.4, 0.4), (-0.2, 0), (-0.4, -0.4)]) * RADIUS_M
    mirrored_paddle_m = paddle_m * (1, -1)
    parts_m = (paddle_m, mirrored_paddle_m, UNIT_CIRCLE * RADIUS_M)
    shapes = [(view.points(part_m, pose), colour) for part_m in parts_m]
    canvas.figure([*shapes, (view.points(arrow_m, pose), palette.CARD)])
