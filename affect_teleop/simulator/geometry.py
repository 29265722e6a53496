"""Plane geometry, in metres and radians."""

import math

from affect_teleop.robots.report import Pose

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
