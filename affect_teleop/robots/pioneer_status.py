"""Turns the Pioneer's standard status packets (SIPs) into reports, and reads its configuration."""

import math
import re
import struct

from affect_teleop.robots.pioneer_models import Model
from affect_teleop.robots.report import SONAR_MAX_RANGE_M, Echo, Pose, Report, counter_step

_STATUS_TYPES = (0x32, 0x33)  # stopped, moving

_HEAD = struct.Struct("<xHHhhhBBBxxHxB")
_SONAR = struct.Struct("<BH")
_ACCESSORIES = struct.Struct("<BxxBx")
_WIDE_BATTERY = struct.Struct("<H")
_RAD_PER_COUNT = math.tau / 4096
_MOTORS_ON, _STOP_BUTTON = 1 << 0, 1 << 5
_BEAMS = 0b1100

_BUMPERS = {(False, False): "", (True, False): "front", (False, True): "rear", (True, True): "both"}
_STALLS = {
    (False, False): "",
    (True, False): "the left motor has stalled",
    (False, True): "the right motor has stalled",
    (True, True): "both motors have stalled",
}
_STALLED = 0b1  # in the byte of each bumper, whose other bits are its segments
_FIVE_SEGMENTS = 0b111110

_CONFIG_TYPE = b"\x20"
# Three texts, 11 bytes, the robot's name and 47 bytes, then the segments of each bumper.
_CONFIG = re.compile(_CONFIG_TYPE + rb"(?:[^\0]*\0){3}.{11}[^\0]*\0.{47}(.)(.)", re.DOTALL)


class StatusDecoder:
    """Lasts for one connection. The pose carries on from `pose`, whatever the robot's counts."""

    def __init__(self, model: Model, pose: Pose) -> None:
        self.pose = pose
        # Of "front" and "rear", those whose every segment has read as pressed in every packet.
        self.stuck_bumpers = {"front", "rear"}
        self.undeclared_bumpers: set[str] = set()  # those that the robot says it does not have
        self._model = model
        self._origin: Pose | None = None
        self._counts = (0, 0)
        self._x_m = self._y_m = 0.0

    def decode(self, payload: bytes) -> Report | None:
        """None for a packet of another type, or one too short for what it claims."""
        if payload[0] not in _STATUS_TYPES or len(payload) < _HEAD.size:
            return None
        x, y, heading, left, right, battery, rear, front, flags, count = _HEAD.unpack_from(payload)
        sonars_end = _HEAD.size + count * _SONAR.size
        tail_start = sonars_end + _ACCESSORIES.size
        if len(payload) < tail_start:
            return None
        gripper, inputs = _ACCESSORIES.unpack_from(payload, sonars_end)
        if len(payload) >= tail_start + _WIDE_BATTERY.size:
            (battery,) = _WIDE_BATTERY.unpack_from(payload, tail_start)
        self._move(x, y, heading * _RAD_PER_COUNT)
        model = self._model
        paddles = _position(gripper, "open", "closed")
        return Report(
            pose=self.pose,
            linear_mps=(left + right) / 2 * model.mmps_per_count / 1000,
            angular_radps=(right - left) / 2 * model.mmps_per_count * model.turn_per_mm,
            bumper=_BUMPERS[self._is_pressed("front", front), self._is_pressed("rear", rear)],
            echoes=self._echoes(payload[_HEAD.size : sonars_end]),
            battery_v=battery / 10,
            gripper=paddles,
            lift=_position(gripper >> 4, "up", "down"),
            has_load={"open": False, "closed": bool(inputs & _BEAMS)}.get(paddles),
            fault=_fault(flags),
            stall=_STALLS[bool(rear & _STALLED), bool(front & _STALLED)],
        )

    @property
    def absent_bumpers(self) -> set[str]:
        """Neither sign is enough alone: a bumper may be unplugged, or fitted and never declared."""
        return self.stuck_bumpers & self.undeclared_bumpers

    def read_config(self, payload: bytes) -> bool:
        """False for a packet of another type. Before AROS 1.6 it says nothing of bumpers."""
        if config := _CONFIG.match(payload):
            segments = {"front": config[1], "rear": config[2]}
            self.undeclared_bumpers = {side for side, count in segments.items() if not ord(count)}
        return payload.startswith(_CONFIG_TYPE)

    def _is_pressed(self, side: str, bits: int) -> bool:
        if bits & _FIVE_SEGMENTS != _FIVE_SEGMENTS:
            self.stuck_bumpers.discard(side)
        return bits > _STALLED and side not in self.absent_bumpers

    def _move(self, x: int, y: int, heading_rad: float) -> None:
        if self._origin is None:
            self._origin, self._counts = self.pose.ahead(0, 0, -heading_rad), (x, y)
        m_per_count = self._model.mm_per_count / 1000
        self._x_m += counter_step(x, self._counts[0], bits=15) * m_per_count
        self._y_m += counter_step(y, self._counts[1], bits=15) * m_per_count
        self._counts = (x, y)
        self.pose = self._origin.ahead(self._x_m, self._y_m, heading_rad)

    def _echoes(self, readings: bytes) -> tuple[Echo, ...]:
        mounts = self._model.sonars
        echoes = []
        for sonar, counts in _SONAR.iter_unpack(readings):
            range_mm = round(counts * self._model.range_mm_per_count)
            range_m = range_mm / 1000 if range_mm < SONAR_MAX_RANGE_M * 1000 else math.inf
            if sonar < len(mounts) and (mount := mounts[sonar]):
                echoes.append(Echo(sonar, mount, range_m))
        return tuple(echoes)


def _position(bits: int, first_end: str, second_end: str) -> str:
    if bits & 0b100:
        return "moving"
    return {0b01: first_end, 0b10: second_end}.get(bits & 0b11, "unknown")


def _fault(flags: int) -> str:
    if flags & _STOP_BUTTON:
        return "the robot's STOP button is pressed: release it, then press its MOTORS button"
    return "" if flags & _MOTORS_ON else "the robot's motors are off: press its MOTORS button"
