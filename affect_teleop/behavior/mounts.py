"""Where each range sensor sits on the robot, from its fixed transforms or its frame's name."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Mount = NDArray[np.float64]  # 4 by 4: takes a point in the sensor's frame to the robot's

_BASE_FRAMES = ("base_link", "base_footprint")  # REP 105 and 120: x is ahead, and y to the left
_BEARING_IN_FRAME = re.compile(r"_at_(\d{1,3})$")


class Mounts:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Mount]] = {}

    def observe(
        self, parent: str, child: str, offset_m: Sequence[float], quaternion_xyzw: Sequence[float]
    ) -> None:
        mount, length = np.eye(4), np.linalg.norm(quaternion_xyzw)
        if not (0 < length < np.inf and np.isfinite(offset_m).all()):
            return
        *axis, scalar = np.divide(quaternion_xyzw, length)
        cross = np.cross(np.eye(3), axis)
        mount[:3, :3] += 2 * scalar * cross + 2 * cross @ cross
        mount[:3, 3] = offset_m
        self._parents[child.lstrip("/")] = parent.lstrip("/"), mount

    def of(self, frame: str) -> Mount | None:
        """None unless the frame is the robot's base, or fixed transforms join it to that."""
        frame, mount = frame.lstrip("/"), np.eye(4)
        on_base = mount if frame.rpartition("/")[2] in _BASE_FRAMES else None
        for _ in self._parents:  # at most this many steps, even round a loop
            if frame not in self._parents:
                break
            frame, step = self._parents[frame]
            mount = step @ mount
            if frame.endswith(_BASE_FRAMES):  # the last counts: there is a velodyne_base_link too
                on_base = mount
        return on_base


def level_mount(bearing_deg: float) -> Mount:
    """At the robot's centre, facing that far counter-clockwise from ahead."""
    cos, sin = np.cos(np.radians(bearing_deg)), np.sin(np.radians(bearing_deg))
    mount = np.eye(4)
    mount[:2, :2] = (cos, -sin), (sin, cos)
    return mount


def stated_bearing_deg(frame: str) -> int | None:
    """The bearing at the end of a frame's name, as in `rear_at_180`."""
    match = _BEARING_IN_FRAME.search(frame)
    return int(match[1]) if match else None


def possible_ways(frame: str) -> tuple[int, ...]:
    """Where a `Range` with no known mount may look: 1 is ahead, and -1 behind.

    Unless its name says which, its echo counts for both. A reading with no frame is from ahead.
    """
    name = frame.rpartition("/")[2].lower()
    is_front, is_rear = not name or "front" in name, "rear" in name or "back" in name
    if is_front == is_rear:
        return (1, -1)
    return (1,) if is_front else (-1,)
