"""Units and sonar positions of each Pioneer subclass, after ARIA's parameter files."""

import math
from typing import NamedTuple

from affect_teleop.robots.report import Pose


class Model(NamedTuple):
    mm_per_count: float
    mmps_per_count: float
    range_mm_per_count: float
    turn_per_mm: float  # radians for each mm by which a wheel outruns the robot's centre
    top_mmps: int
    top_degps: int
    sonars: tuple[Pose, ...]


def _mounts(*sonars: tuple[int, int, int]) -> tuple[Pose, ...]:
    return tuple(Pose(x_mm / 1000, y_mm / 1000, math.radians(deg)) for x_mm, y_mm, deg in sonars)


def _array(*first_half: tuple[int, int, int]) -> tuple[Pose, ...]:
    """Sonars are numbered clockwise, and the second half of an array mirrors the first."""
    return _mounts(*first_half, *((x_mm, -y_mm, -deg) for x_mm, y_mm, deg in reversed(first_half)))


_DX_FRONT = _array((69, 136, 90), (114, 119, 50), (148, 78, 30), (166, 27, 10))
_DX_REAR = _array((-157, -136, -90), (-203, -119, -130), (-237, -78, -150), (-255, -27, -170))
_AT_FRONT = _array((147, 136, 90), (193, 119, 50), (227, 79, 30), (245, 27, 10))
_AT_REAR = _array((-144, -136, -90), (-189, -119, -130), (-223, -79, -150), (-241, -27, -170))
_UPPER_FRONT = _array((-20, 136, 90), (24, 119, 50), (58, 78, 30), (77, 27, 10))
_UPPER_REAR = _array((-191, -136, -90), (-237, -119, -130), (-271, -78, -150), (-290, -27, -170))
_DX, _AT = _DX_FRONT + _DX_REAR, _AT_FRONT + _AT_REAR
_AMIGO = _array((76, 100, 90), (125, 75, 41), (150, 30, 15)) + _array((-140, -58, -145))
_AMIGO_SH = _array((70, 100, 90), (125, 75, 41), (144, 30, 15)) + _array((-146, -58, -145))

MODELS = {
    "p3dx-sh": Model(1.0, 1.0, 1.0, 0.0056, 2200, 500, _DX),
    "p3dx": Model(0.485, 1.0, 1.0, 0.0056, 2200, 500, _DX),
    "p2d8": Model(0.485, 1.0, 1.0, 0.0056, 2200, 500, _DX),
    "p3at-sh": Model(1.0, 1.0, 1.0, 0.0034, 1200, 300, _AT),
    "p3at": Model(0.465, 1.0, 1.0, 0.0034, 1200, 300, _AT),
    "p2dx": Model(0.84, 1.0, 0.268, 0.0056, 2200, 500, _DX),
    "p2de": Model(0.969, 1.0, 0.268, 0.0056, 2200, 500, _DX),
    "p2at": Model(1.32, 1.0, 0.268, 0.0034, 1200, 300, _AT),
    "peoplebot-sh": Model(1.0, 1.0, 1.0, 0.006, 2200, 500, _DX + _UPPER_FRONT + _UPPER_REAR),
    "amigo-sh": Model(1.0, 1.0, 1.0, 0.011, 1000, 300, _AMIGO_SH),
    "amigo": Model(0.5083, 0.6154, 1.0, 0.011, 1000, 300, _AMIGO),
}
