"""The units and sonar positions of each Pioneer subclass, from ARIA's parameter files.

The Pioneer 1, the LX and the Seekur are not listed, and so are not driven.
"""

import math
import re
from typing import NamedTuple

from affect_teleop.robots.driver import Pose


class PioneerModel(NamedTuple):
    """The units, top speeds and sonars of one Pioneer subclass."""

    mm_per_count: float
    mmps_per_count: float
    range_mm_per_count: float
    turn_per_mm: float  # radians for each mm by which a wheel outruns the robot's centre
    top_mmps: int
    top_degps: int
    sonars: tuple[Pose | None, ...]  # by number; None where a number has no sonar


def _mounts(*sonars: tuple[int, int, int]) -> tuple[Pose, ...]:
    """Poses from each sonar's x and y in millimetres, and its bearing in degrees."""
    return tuple(Pose(x_mm / 1000, y_mm / 1000, math.radians(deg)) for x_mm, y_mm, deg in sonars)


def _array(*first_half: tuple[int, int, int]) -> tuple[Pose, ...]:
    """A whole array of sonars, which is numbered clockwise and whose halves mirror each other."""
    return _mounts(*first_half, *((x_mm, -y_mm, -deg) for x_mm, y_mm, deg in reversed(first_half)))


_DX_FRONT = _array((69, 136, 90), (114, 119, 50), (148, 78, 30), (166, 27, 10))
_DX_REAR = _array((-157, -136, -90), (-203, -119, -130), (-237, -78, -150), (-255, -27, -170))
_AT_FRONT = _array((147, 136, 90), (193, 119, 50), (227, 79, 30), (245, 27, 10))
_AT_REAR = _array((-144, -136, -90), (-189, -119, -130), (-223, -79, -150), (-241, -27, -170))
_UPPER_FRONT = _array((-20, 136, 90), (24, 119, 50), (58, 78, 30), (77, 27, 10))
_UPPER_REAR = _array((-191, -136, -90), (-237, -119, -130), (-271, -78, -150), (-290, -27, -170))
_DX = _DX_FRONT + _DX_REAR
_AT = _AT_FRONT + _AT_REAR
_AMIGO = _array((76, 100, 90), (125, 75, 41), (150, 30, 15)) + _array((-140, -58, -145))
_AMIGO_SH = _array((70, 100, 90), (125, 75, 41), (144, 30, 15)) + _array((-146, -58, -145))
_PEOPLEBOT_2 = _DX_FRONT + _UPPER_FRONT + _DX_REAR
_PATROLBOT = _array((83, 229, 90), (169, 202, 55), (232, 134, 30), (263, 46, 10)) + _array(
    (-83, -229, -90), (-169, -202, -125), (-232, -134, -150), (-263, -46, -170)
)
_POWERBOT_FRONT = _array(
    (152, 278, 90), (200, 267, 65), (241, 238, 45), (274, 200, 35),
    (300, 153, 25), (320, 96, 15), (332, 33, 5),
)  # fmt: skip
_POWERBOT_REAR = _array(
    (-298, -278, -90), (-347, -267, -115), (-388, -238, -135), (-420, -200, -145),
    (-447, -153, -155), (-467, -96, -165), (-478, -33, -175),
)  # fmt: skip
# A PowerBot fills only seven of the eight places on each of its sonar boards.
_POWERBOT = tuple(
    mount
    for array in (_POWERBOT_FRONT, _POWERBOT_REAR)
    for mount in (*array[:7], None, *array[7:], None)
)

PIONEER_MODELS = {
    "p2dx": PioneerModel(0.84, 1.0, 0.268, 0.0056, 2200, 500, _DX),
    "p2de": PioneerModel(0.969, 1.0, 0.268, 0.0056, 2200, 500, _DX),
    "p2df": PioneerModel(0.485, 1.0, 0.268, 0.006, 2200, 500, _DX),
    "p2ce": PioneerModel(0.826, 1.0, 0.268, 0.0057, 2200, 500, _DX),
    "p2d8": PioneerModel(0.485, 1.0, 1.0, 0.0056, 2200, 500, _DX),
    "p2d8+": PioneerModel(0.485, 1.0, 1.0, 0.0056, 2200, 500, _DX),
    "p3dx": PioneerModel(0.485, 1.0, 1.0, 0.0056, 2200, 500, _DX),
    "p3dx-sh": PioneerModel(1.0, 1.0, 1.0, 0.0056, 2200, 500, _DX),
    "p2at": PioneerModel(1.32, 1.0, 0.268, 0.0034, 1200, 300, _AT),
    "p2it": PioneerModel(1.136, 1.0, 0.268, 0.0032, 1200, 300, _AT),
    "p2at8": PioneerModel(1.32, 1.0, 1.0, 0.0034, 1200, 300, _AT),
    "p2at8+": PioneerModel(0.465, 1.0, 1.0, 0.0034, 1200, 300, _AT),
    "p3at": PioneerModel(0.465, 1.0, 1.0, 0.0034, 1200, 300, _AT),
    "p3at-sh": PioneerModel(1.0, 1.0, 1.0, 0.0034, 1200, 300, _AT),
    "p3atiw-sh": PioneerModel(1.0, 1.0, 1.0, 0.0034, 1200, 300, _AT),
    "p2pb": PioneerModel(0.424, 1.0, 0.268, 0.0056, 2200, 500, _PEOPLEBOT_2),
    "p2pp": PioneerModel(0.485, 1.0, 0.268, 0.006, 2200, 500, _PEOPLEBOT_2),
    "perfpb": PioneerModel(0.485, 1.0, 1.0, 0.006, 2200, 500, _PEOPLEBOT_2 + _UPPER_REAR),
    "perfpb+": PioneerModel(0.485, 1.0, 1.0, 0.006, 2200, 500, _PEOPLEBOT_2 + _UPPER_REAR),
    "peoplebot-sh": PioneerModel(1.0, 1.0, 1.0, 0.006, 2200, 500, _DX + _UPPER_FRONT + _UPPER_REAR),
    "amigo": PioneerModel(0.5083, 0.6154, 1.0, 0.011, 1000, 300, _AMIGO),
    "amigo-sh": PioneerModel(1.0, 1.0, 1.0, 0.011, 1000, 300, _AMIGO_SH),
    "patrolbot-sh": PioneerModel(1.0, 1.0, 1.0, 0.0056, 2200, 500, _PATROLBOT),
    "researchpb": PioneerModel(1.0, 1.0, 1.0, 0.0056, 2200, 500, _PATROLBOT),
    "mt400": PioneerModel(1.0, 1.0, 1.0, 0.0056, 2200, 500, _PATROLBOT),
    "powerbot": PioneerModel(0.5813, 1.0, 1.0, 0.00373, 2000, 360, _POWERBOT),
    "powerbot-sh": PioneerModel(1.0, 1.0, 1.0, 0.00373, 2000, 360, _POWERBOT),
    "powerbot-sh-uarcs": PioneerModel(1.0, 1.0, 1.0, 0.00373, 2000, 360, _POWERBOT[16:]),
}

_LASER_SUFFIX = re.compile(r"-(lms|tim)\w+$")


def find_model(subclass: str) -> PioneerModel | None:
    """The model of this subclass, if it is known. A laser's suffix, as in -lms1xx, is ignored."""
    return PIONEER_MODELS.get(_LASER_SUFFIX.sub("", subclass.strip().lower()))
