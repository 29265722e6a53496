"""The Pioneer's packets: framing, commands, and decoding its status and configuration.

A frame is the bytes FA FB, a count of the bytes that follow, the payload, and its checksum.
"""

import math
import re
import struct

from affect_teleop.robots.driver import SONAR_MAX_RANGE_M, Echo, Pose, Report, counter_step
from affect_teleop.robots.pioneer_models import PioneerModel

_HEADER = b"\xfa\xfb"
_PAYLOAD_OFFSET = 3
_CHECKSUM_BYTES = 2
_INTEGER_COMMAND = struct.Struct("<BBH")  # the command's number, the sign and the magnitude
_POSITIVE = 0x3B
_NEGATIVE = 0x1B
# Short frames occur by chance inside a status packet: FA FB 03 00 00 00 is a possible pose.
_LEAST_CONVINCING_BYTES = 20


def _checksum(payload: bytes) -> bytes:
    """The sum of the payload's big-endian words. An odd last byte is combined by exclusive or."""
    words = struct.unpack_from(f">{len(payload) // 2}H", payload)
    total: int = sum(words) & 0xFFFF
    if len(payload) % 2:
        total ^= payload[-1]
    return total.to_bytes(_CHECKSUM_BYTES, "big")


def frame(payload: bytes) -> bytes:
    """The frame that carries this payload."""
    return _HEADER + bytes([len(payload) + _CHECKSUM_BYTES]) + payload + _checksum(payload)


def command(number: int, argument: int | None = None) -> bytes:
    """The frame of a command, with or without an integer argument."""
    if argument is None:
        return frame(bytes([number]))
    sign = _NEGATIVE if argument < 0 else _POSITIVE
    return frame(_INTEGER_COMMAND.pack(number, sign, abs(argument)))


class FrameReader:
    """Finds the valid frames in a stream of bytes. `pending` never exceeds one frame's length."""

    def __init__(self) -> None:
        self.pending = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads that these bytes complete."""
        stream = self.pending + data
        payloads = []
        unfinished_start = None  # of the first frame that may yet be completed
        position = 0
        while (start := stream.find(_HEADER, position)) >= 0:
            position = start + 1
            payload_start = start + _PAYLOAD_OFFSET
            count = stream[payload_start - 1] if payload_start <= len(stream) else 0
            end = payload_start + count
            if end > len(stream):
                # Noise can claim any length, so the search goes on behind this header.
                if unfinished_start is None:
                    unfinished_start = start
                continue
            payload_end = end - _CHECKSUM_BYTES
            payload = stream[payload_start:payload_end]
            least_bytes = 1 if unfinished_start is None else _LEAST_CONVINCING_BYTES
            if len(payload) >= least_bytes and _checksum(payload) == stream[payload_end:end]:
                payloads.append(payload)
                unfinished_start = None
                position = end
        if unfinished_start is None:
            self.pending = stream[position:][-1:]  # the last byte may be half of a header
        else:
            self.pending = stream[unfinished_start:]
        return payloads


# The standard status packet, which the manuals call the SIP, has four parts.
_STATUS_TYPES = (0x32, 0x33)  # stopped, moving
_HEAD = struct.Struct("<xHHhhhBBBxxHxB")
_SONAR_READING = struct.Struct("<BH")  # repeated as often as the head says
_ACCESSORIES = struct.Struct("<BxxBx")
_WIDE_BATTERY = struct.Struct("<H")  # only later firmware sends this

_RAD_PER_COUNT = math.tau / 4096
_MOTORS_ON_FLAG = 1 << 0
_STOP_BUTTON_FLAG = 1 << 5
_GRIPPER_BEAM_BITS = 0b1100
# Each bumper has a byte. Its lowest bit is a motor's stall, and the others are the segments.
_STALL_BIT = 0b1
_FIVE_SEGMENT_BITS = 0b111110

_BUMPERS = {(False, False): "", (True, False): "front", (False, True): "rear", (True, True): "both"}
_STALLS = {
    (False, False): "",
    (True, False): "the left motor has stalled",
    (False, True): "the right motor has stalled",
    (True, True): "both motors have stalled",
}

_CONFIG_TYPE = b"\x20"
# Three texts, 11 bytes, the robot's name and 47 bytes come before the segments of each bumper.
_CONFIG_SEGMENTS = re.compile(
    _CONFIG_TYPE + rb"(?:[^\0]*\0){3}.{11}[^\0]*\0.{47}(?P<front>.)(?P<rear>.)", re.DOTALL
)


class StatusDecoder:
    """Turns the status packets of one connection into reports.

    The odometry carries on from `pose`, whatever the robot's own counters begin with.

    Attributes
    ----------
    stuck_bumpers
        The sides, `front` and `rear`, whose five segments have all read as pressed in every packet.
    """

    def __init__(self, model: PioneerModel, pose: Pose) -> None:
        self.pose = pose
        self.stuck_bumpers = {"front", "rear"}
        self._undeclared_bumpers: set[str] = set()
        self._model = model
        self._origin: Pose | None = None  # of the robot's own frame, in that of our odometry
        self._x_count = self._y_count = 0
        self._x_m = self._y_m = 0.0

    @property
    def absent_bumpers(self) -> set[str]:
        """The sides that are stuck, and on which the robot's configuration declares no bumper.

        Neither sign is enough alone: a bumper may be unplugged, or fitted and never declared.
        """
        return self.stuck_bumpers & self._undeclared_bumpers

    def read_config(self, payload: bytes) -> bool:
        """Take in a configuration packet, or give False for a packet of another type."""
        # Before AROS 1.6 the packet is shorter, and says nothing of bumpers.
        if match := _CONFIG_SEGMENTS.match(payload):
            segments = match.groupdict()
            self._undeclared_bumpers = {side for side in segments if segments[side] == b"\0"}
        return payload.startswith(_CONFIG_TYPE)

    def decode(self, payload: bytes) -> Report | None:
        """The report in a status packet, or None for another packet or one that is too short."""
        if payload[0] not in _STATUS_TYPES or len(payload) < _HEAD.size:
            return None
        x, y, heading, left, right, battery, rear, front, flags, count = _HEAD.unpack_from(payload)
        sonars_end = _HEAD.size + count * _SONAR_READING.size
        accessories_end = sonars_end + _ACCESSORIES.size
        if len(payload) < accessories_end:
            return None
        gripper, inputs = _ACCESSORIES.unpack_from(payload, sonars_end)
        if len(payload) >= accessories_end + _WIDE_BATTERY.size:
            (battery,) = _WIDE_BATTERY.unpack_from(payload, accessories_end)
        self._update_pose(x, y, heading * _RAD_PER_COUNT)
        model = self._model
        paddles = _travel_state(gripper, "open", "closed")
        return Report(
            pose=self.pose,
            linear_mps=(left + right) / 2 * model.mmps_per_count / 1000,
            angular_radps=(right - left) / 2 * model.mmps_per_count * model.turn_per_mm,
            bumper=_BUMPERS[self._read_bumper("front", front), self._read_bumper("rear", rear)],
            echoes=self._echoes(payload[_HEAD.size : sonars_end]),
            battery_v=battery / 10,
            gripper=paddles,
            lift=_travel_state(gripper >> 4, "up", "down"),
            has_load={"open": False, "closed": bool(inputs & _GRIPPER_BEAM_BITS)}.get(paddles),
            fault=_fault(flags),
            stall=_STALLS[bool(rear & _STALL_BIT), bool(front & _STALL_BIT)],
        )

    def _read_bumper(self, side: str, bits: int) -> bool:
        """Whether this side's bumper is pressed."""
        if bits & _FIVE_SEGMENT_BITS != _FIVE_SEGMENT_BITS:
            self.stuck_bumpers.discard(side)
        return bool(bits & ~_STALL_BIT) and side not in self.absent_bumpers

    def _update_pose(self, x_count: int, y_count: int, heading_rad: float) -> None:
        if self._origin is None:
            self._origin = self.pose.ahead(0, 0, -heading_rad)
        else:
            m_per_count = self._model.mm_per_count / 1000
            self._x_m += counter_step(x_count, self._x_count, bits=15) * m_per_count
            self._y_m += counter_step(y_count, self._y_count, bits=15) * m_per_count
        self._x_count, self._y_count = x_count, y_count
        self.pose = self._origin.ahead(self._x_m, self._y_m, heading_rad)

    def _echoes(self, readings: bytes) -> tuple[Echo, ...]:
        mounts = self._model.sonars
        echoes = []
        for sonar, counts in _SONAR_READING.iter_unpack(readings):
            range_mm = round(counts * self._model.range_mm_per_count)
            range_m = range_mm / 1000 if range_mm < SONAR_MAX_RANGE_M * 1000 else math.inf
            if sonar < len(mounts) and (mount := mounts[sonar]):
                echoes.append(Echo(sonar, mount, range_m))
        return tuple(echoes)


def _travel_state(bits: int, first_end: str, second_end: str) -> str:
    """The state of the paddles or the lift, from one bit for each end and one for moving."""
    if bits & 0b100:
        return "moving"
    return {0b01: first_end, 0b10: second_end}.get(bits & 0b11, "unknown")


def _fault(flags: int) -> str:
    if flags & _STOP_BUTTON_FLAG:
        return "the robot's STOP button is pressed: release it, then press its MOTORS button"
    if not flags & _MOTORS_ON_FLAG:
        return "the robot's motors are off: press its MOTORS button"
    return ""
