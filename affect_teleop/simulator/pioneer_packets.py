"""The status, configuration and gripper packets of the emulated Pioneer."""

import math
from collections.abc import Sequence

from affect_teleop.robots.pioneer_models import Model
from affect_teleop.robots.report import Pose
from affect_teleop.simulator.body import LIFT_TRAVEL_M
from affect_teleop.simulator.geometry import polar
from affect_teleop.simulator.pioneer_wire import packet, word
from affect_teleop.simulator.world import World

_BATTERY_DECIVOLTS = 126
_NO_ECHO_MM = 5000
_MIDDLE_BUMPER = 1 << 3
_WHOLE_BUMPER = 0b111110


def bumper_bytes(pressed: str, stuck: str, is_stalled: bool) -> bytes:
    return bytes(
        _MIDDLE_BUMPER * (pressed in (side, "both"))
        | _WHOLE_BUMPER * (stuck in (side, "both"))
        | is_stalled
        for side in ("rear", "front")
    )


def status_packet(
    world: World, model: Model, origin: Pose, bumpers: bytes, flags: int, sonars: Sequence[int]
) -> bytes:
    distance_m, bearing_rad = polar(origin, world.odometry[:2])
    counts = distance_m * 1000 / model.mm_per_count
    heading = (world.odometry.heading_rad - origin.heading_rad) % math.tau * 4096 / math.tau
    centre_mmps, turn_mmps = world.ahead.speed * 1000, world.turn.speed / model.turn_per_mm
    payload = bytearray([0x33 if centre_mmps or turn_mmps else 0x32])
    payload += word(counts * math.cos(bearing_rad)) + word(counts * math.sin(bearing_rad))
    payload += word(heading)
    payload += word((centre_mmps - turn_mmps) / model.mmps_per_count)
    payload += word((centre_mmps + turn_mmps) / model.mmps_per_count)
    payload.append(_BATTERY_DECIVOLTS)
    payload += bumpers
    payload += word(heading) + word(flags) + bytes([0, len(sonars)])
    for sonar in sonars:
        mount = model.sonars[sonar]
        range_mm = min(world.sonar_range_m(mount) * 1000, _NO_ECHO_MM) if mount else 0
        payload += bytes([sonar]) + word(range_mm / model.range_mm_per_count)
    beams = 0 if world.can_in_reach is None else 0b1100
    payload += bytes([_gripper_state(world), 0, 0, 0b11110011 | beams, 0])
    return packet(bytes(payload + word(_BATTERY_DECIVOLTS) + b"\0"))


def config_packet(subclass: str, bumper_segments: tuple[int, int]) -> bytes:
    """Only the names and the bumpers are filled in."""
    payload = b"\x20" + f"Pioneer\0{subclass}\0SIM\0".encode()
    payload += bytes(1) + 5 * word(0)  # top speeds, accelerations and power
    payload += b"simulated\0"
    payload += bytes(3) + 2 * word(0) + bytes(1)  # cycle, baud rates, gripper and sonar
    payload += 3 * word(0) + bytes(1)  # battery, encoders, watchdog and packet format
    payload += 16 * word(0)  # stalls, joystick, speed caps, ramps and gains
    return packet(payload + bytes(bumper_segments))


def gripper_packet(world: World) -> bytes:
    return packet(bytes([0xE0, 1, _gripper_state(world), 10]))


def _gripper_state(world: World) -> int:
    gripper = world.gripper
    bits = {
        0: gripper.opening == 1,
        1: gripper.is_closed,
        2: gripper.are_paddles_moving,
        4: gripper.height_m == LIFT_TRAVEL_M,
        5: gripper.height_m == 0,
        6: gripper.height_m != gripper.goal_height_m,
    }
    return sum(is_set << bit for bit, is_set in bits.items())
