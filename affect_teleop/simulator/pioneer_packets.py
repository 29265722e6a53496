"""The emulated Pioneer's end of the wire: reading commands, and writing its packets.

This is written apart from the driver's framing and decoding, so that each checks the other.
"""

import math
from collections.abc import Iterator, Sequence

from affect_teleop.robots.pioneer_models import PioneerModel
from affect_teleop.robots.report import Pose
from affect_teleop.simulator.world import LIFT_TRAVEL_M, World, polar

_HEADER = bytes([0xFA, 0xFB])
_VALID_COUNTS = range(3, 250)
_POSITIVE_ARGUMENT = 0x3B
_NEGATIVE_ARGUMENT = 0x1B

_STATUS_STOPPED = 0x32
_STATUS_MOVING = 0x33
_BATTERY_DECIVOLTS = 126
_NO_ECHO_MM = 5000
_MIDDLE_SEGMENT = 1 << 3
_ALL_SEGMENTS = 0b111110
_IDLE_INPUTS = 0b11110011
_BROKEN_BEAMS = 0b1100


def _checksum(payload: bytes | bytearray) -> int:
    total = 0
    for high, low in zip(payload[::2], payload[1::2], strict=False):
        total = (total + 256 * high + low) % 65536
    return total ^ payload[-1] if len(payload) % 2 else total


def _word(value: float) -> bytes:
    return (round(value) % 65536).to_bytes(2, "little")


def packet(payload: bytes) -> bytes:
    """The payload with its header, count and checksum."""
    return _HEADER + bytes([len(payload) + 2]) + payload + _checksum(payload).to_bytes(2, "big")


def take_commands(heard: bytearray) -> Iterator[tuple[int, int | None]]:
    """Remove each whole command from the front, and yield its number and integer argument."""
    while len(heard) >= 3:
        count = heard[2]
        if not heard.startswith(_HEADER) or count not in _VALID_COUNTS:
            del heard[0]
            continue
        end = count + 3
        if len(heard) < end:
            return
        payload = heard[3 : end - 2]
        checksum = int.from_bytes(heard[end - 2 : end], "big")
        # A garbled count swallows good frames too, which is the worst case for a driver.
        del heard[:end]
        if _checksum(payload) == checksum:
            yield payload[0], _argument(payload)


def _argument(payload: bytearray) -> int | None:
    if len(payload) != 4:
        return None
    _, sign, low, high = payload
    magnitude = low + 256 * high
    return {_POSITIVE_ARGUMENT: magnitude, _NEGATIVE_ARGUMENT: -magnitude}.get(sign)


def bumper_bytes(pressed: str, stuck: str, is_stalled: bool) -> bytes:
    """The status packet's two bytes for the bumpers, which also carry the motors' stalls."""
    both = bytearray()
    for side in ("rear", "front"):
        bits = int(is_stalled)
        if pressed in (side, "both"):
            bits |= _MIDDLE_SEGMENT
        if stuck in (side, "both"):
            bits |= _ALL_SEGMENTS
        both.append(bits)
    return bytes(both)


def status_packet(
    world: World,
    model: PioneerModel,
    origin: Pose,
    bumpers: bytes,
    flags: int,
    sonars: Sequence[int],
) -> bytes:
    """The standard status packet, with the odometry since `origin` and these sonars' readings."""
    distance_m, bearing_rad = polar(origin, world.odometry.position)
    counts = distance_m * 1000 / model.mm_per_count
    heading = (world.odometry.heading_rad - origin.heading_rad) % math.tau * 4096 / math.tau
    centre_mmps = world.ahead.speed * 1000
    turn_mmps = world.turn.speed / model.turn_per_mm
    payload = bytearray([_STATUS_MOVING if centre_mmps or turn_mmps else _STATUS_STOPPED])
    payload += _word(counts * math.cos(bearing_rad)) + _word(counts * math.sin(bearing_rad))
    payload += _word(heading)
    payload += _word((centre_mmps - turn_mmps) / model.mmps_per_count)  # left wheel
    payload += _word((centre_mmps + turn_mmps) / model.mmps_per_count)  # right wheel
    payload.append(_BATTERY_DECIVOLTS)
    payload += bumpers
    payload += _word(heading) + _word(flags) + bytes([0, len(sonars)])
    for sonar in sonars:
        mount = model.sonars[sonar]
        range_mm = min(world.sonar_range_m(mount) * 1000, _NO_ECHO_MM) if mount else 0
        payload += bytes([sonar]) + _word(range_mm / model.range_mm_per_count)
    beams = 0 if world.can_in_reach is None else _BROKEN_BEAMS
    payload += bytes([_gripper_state(world), 0, 0, _IDLE_INPUTS | beams, 0])
    return packet(bytes(payload + _word(_BATTERY_DECIVOLTS) + b"\0"))


def config_packet(subclass: str, bumper_segments: tuple[int, int]) -> bytes:
    """The configuration packet, in which only the names and the bumpers are filled in."""
    payload = b"\x20" + f"Pioneer\0{subclass}\0SIM\0".encode()
    payload += bytes(1) + 5 * _word(0)  # top speeds, accelerations and power
    payload += b"simulated\0"
    payload += bytes(3) + 2 * _word(0) + bytes(1)  # cycle, baud rates, gripper and sonar
    payload += 3 * _word(0) + bytes(1)  # battery, encoders, watchdog and packet format
    payload += 16 * _word(0)  # stalls, joystick, speed caps, ramps and gains
    return packet(payload + bytes(bumper_segments))


def gripper_packet(world: World) -> bytes:
    """The packet about the gripper alone, which a client may ask for."""
    return packet(bytes([0xE0, 1, _gripper_state(world), 10]))


def _gripper_state(world: World) -> int:
    gripper = world.gripper
    bits = {
        0: gripper.opening == 1,
        1: gripper.is_closed,
        2: gripper.are_paddles_moving,
        4: gripper.height_m == LIFT_TRAVEL_M,
        5: gripper.height_m == 0,
        6: gripper.is_lift_moving,
    }
    return sum(is_set << bit for bit, is_set in bits.items())
