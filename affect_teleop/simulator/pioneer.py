"""A Pioneer's firmware, with its handshake and the watchdog that any packet revives.

The status, configuration and gripper packets of the emulated Pioneer.

The robot's end of the Pioneer's framing, written apart from the driver's to check it.
"""

import math
from collections.abc import Iterator, Sequence

from affect_teleop.robots.pioneer_models import MODELS, Model, find_model
from affect_teleop.robots.report import Pose
from affect_teleop.simulator.emulator import Emulator
from affect_teleop.simulator.world import LIFT_TRAVEL_M, World, polar, towards

_FIRST, _SECOND = 0xFA, 0xFB
_COUNTS = range(3, 250)


def _checksum(payload: bytes | bytearray) -> int:
    total = 0
    for high, low in zip(payload[::2], payload[1::2], strict=False):
        total = (total + 256 * high + low) % 65536
    return total ^ payload[-1] if len(payload) % 2 else total


def packet(payload: bytes) -> bytes:
    return bytes([_FIRST, _SECOND, len(payload) + 2, *payload, *divmod(_checksum(payload), 256)])


def word(value: float) -> bytes:
    return (round(value) % 65536).to_bytes(2, "little")


def take_commands(heard: bytearray) -> Iterator[tuple[int, int | None]]:
    """Remove each whole command from the front, as its number and its integer argument."""
    while len(heard) >= 3:
        count = heard[2]
        if heard[0] != _FIRST or heard[1] != _SECOND or count not in _COUNTS:
            del heard[0]
            continue
        if len(heard) < count + 3:
            return
        payload, (high, low) = heard[3 : count + 1], heard[count + 1 : count + 3]
        del heard[: count + 3]  # the worst case for a driver: a garbled count swallows good frames
        if _checksum(payload) == 256 * high + low:
            yield payload[0], _argument(payload)


def _argument(payload: bytearray) -> int | None:
    if len(payload) != 4 or payload[1] not in (0x3B, 0x1B):
        return None
    magnitude = payload[2] + 256 * payload[3]
    return magnitude if payload[1] == 0x3B else -magnitude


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


_CYCLE_S = 0.1
_WATCHDOG_S = 2.0
_SONAR_FIRING_S = 0.04  # each array of eight fires one disc this often
_STALL_S = 0.5  # for which the firmware averages each motor's power
_BUMPSTALL_BITS = {"front": 1, "rear": 2, "both": 3}
_SYNCED = 3  # steps of the handshake
_BAUDS = (9600, 19200, 38400, 57600, 115200)
_NAMES = {
    0: "pulse", 1: "open", 2: "close", 4: "enable", 5: "seta", 6: "setv", 7: "seto", 10: "setrv",
    11: "vel", 18: "config", 21: "rvel", 23: "setra", 28: "sonar", 29: "stop", 32: "vel2",
    33: "gripper", 37: "griprequest", 44: "bumpstall", 50: "hostbaud", 55: "e_stop",
}  # fmt: skip
_GRIPPER_STEPS = {
    1: ("open",), 2: ("close",), 3: ("stop paddles",), 4: ("raise",), 5: ("lower",),
    6: ("stop lift",), 7: ("close", "raise"), 8: ("open", "lower"), 15: ("hold",),
}  # fmt: skip


class PioneerEmulator(Emulator):
    BOOT_S = 0.8

    def __init__(
        self, world: World, baud: int = 9600, subclass: str = "p3dx-sh", has_sonar: bool = True
    ) -> None:
        super().__init__(world, baud)
        self.is_stop_button_pressed = False
        self.stuck_bumper = ""  # front, rear or both: every segment reads as pressed
        self.declared_segments = (5, 5)  # of the front and rear bumpers, in its configuration
        self._has_sonar = has_sonar
        self._subclass = subclass
        self._model = find_model(subclass) or MODELS["p3dx-sh"]
        self._reset()

    @property
    def due_s(self) -> float:
        return self._status_at_s

    def _reset(self) -> None:
        self._heard = bytearray()
        self._origin = self.world.odometry
        self._heard_s = -math.inf
        self._top_mps = self._model.top_mmps / 1000
        self._top_radps = math.radians(self._model.top_degps)
        self._bumpstall = 0
        self._is_stalled = False
        self._unhindered_s = math.inf  # when it last moved, or was not driven
        self.world.gripper.halt_paddles()
        self.world.gripper.halt_lift()
        self._close()

    def _close(self) -> None:
        self._sync_step = 0
        self._status_at_s = math.inf
        self._gripper_packets = 0.0
        self.are_motors_on = self._is_sonar_on = False

    def _run(self, data: bytes, now_s: float) -> bytes:
        said = b""
        self._heard += data
        for number, argument in take_commands(self._heard):
            self._heard_s = now_s
            if self._sync_step < _SYNCED:
                said += self._sync(number)
            elif _NAMES.get(number) == "config":
                said += config_packet(self._subclass, self.declared_segments)
            elif number in _NAMES:
                self._obey(_NAMES[number], argument or 0, now_s)
        self.are_motors_on &= not self.is_stop_button_pressed
        self._watch_for_stall(now_s)
        if now_s >= self._status_at_s:
            said += self._cycle(now_s)
        return said

    def _may_drive(self, now_s: float) -> bool:
        is_awake = now_s - self._heard_s < _WATCHDOG_S
        return self.are_motors_on and is_awake and not self._drives_into_bump()

    def _drives_into_bump(self) -> bool:
        pressed = _BUMPSTALL_BITS.get(self.world.bumper, 0)
        pressed |= _BUMPSTALL_BITS.get(self.stuck_bumper, 0)
        heading_side = 1 if self.setpoint[0] > 0 else 2 if self.setpoint[0] < 0 else 0
        return bool(self._bumpstall & pressed & heading_side)

    def _watch_for_stall(self, now_s: float) -> None:
        """The stall is reported until the robot moves again: the worst case for a driver."""
        ahead, turn = self.world.ahead, self.world.turn
        is_moving = bool(ahead.speed or turn.speed)
        if is_moving or not (ahead.goal or turn.goal):
            self._unhindered_s = now_s
        if self._drives_into_bump():
            ahead.brake()
            turn.brake()
            self._is_stalled = True
        elif is_moving:
            self._is_stalled = False
        elif now_s - self._unhindered_s >= _STALL_S:
            self._is_stalled = True

    def _sync(self, number: int) -> bytes:
        if number not in (0, self._sync_step):
            self._sync_step = 0
            return b""
        self._sync_step = number + 1
        self.on_command("sync", number)
        identity = f"simulated\0Pioneer\0{self._subclass}\0" if self._sync_step == _SYNCED else ""
        return packet(bytes([number]) + identity.encode())

    def _obey(self, name: str, value: int, now_s: float) -> None:
        if name in ("vel", "rvel", "vel2"):
            self._set_speeds(name, value)
            self.on_command("velocity", name)
        elif name in ("stop", "e_stop"):
            self.setpoint = (0.0, 0.0)
            if name == "e_stop":
                self.world.ahead.brake()
                self.world.turn.brake()
            self.on_command("stop", name)
        elif name == "gripper":
            for step in _GRIPPER_STEPS.get(value, ()):
                self._move_gripper(step)
                self.on_command("gripper", step)
        else:
            self._configure(name, value, now_s)
            self.on_command(name, value)

    def _set_speeds(self, name: str, value: int) -> None:
        linear_mps, angular_radps = self.setpoint
        if name == "vel":
            linear_mps = value / 1000
        elif name == "rvel":
            angular_radps = math.radians(value)
        else:
            left, right = ((byte + 128) % 256 - 128 for byte in divmod(value % 65536, 256))
            linear_mps = (left + right) / 2 * 0.02
            angular_radps = (right - left) / 2 * 20 * self._model.turn_per_mm
        self.setpoint = (
            towards(0.0, linear_mps, self._top_mps),
            towards(0.0, angular_radps, self._top_radps),
        )

    def _move_gripper(self, step: str) -> None:
        gripper = self.world.gripper
        if step in ("open", "close"):
            gripper.goal_opening = float(step == "open")
        if step in ("raise", "lower"):
            gripper.goal_height_m = LIFT_TRAVEL_M * (step == "raise")
        if step in ("stop paddles", "hold"):
            gripper.halt_paddles()
        if step in ("stop lift", "hold"):
            gripper.halt_lift()

    def _configure(self, name: str, value: int, now_s: float) -> None:
        ramp = "acceleration" if value > 0 else "deceleration"
        match name:
            case "open":
                self._status_at_s, self._is_sonar_on = now_s + _CYCLE_S, True
            case "close":
                self._close()
            case "enable":
                self.are_motors_on = bool(value) and self._status_at_s < math.inf
            case "seta" if value:
                setattr(self.world.ahead, ramp, abs(value) / 1000)
            case "setra" if value:
                setattr(self.world.turn, ramp, math.radians(abs(value)))
            case "setv":
                self._top_mps = abs(value) / 1000
            case "setrv":
                self._top_radps = math.radians(abs(value))
            case "seto":
                self._origin = self.world.odometry
            case "sonar":
                self._is_sonar_on = bool(value)
            case "griprequest":
                self._gripper_packets = value if value <= 1 else math.inf
            case "bumpstall":
                self._bumpstall = value
            case "hostbaud" if 0 <= value < len(_BAUDS):
                self.baud = _BAUDS[value]

    def _cycle(self, now_s: float) -> bytes:
        ends_s = self._status_at_s
        self._status_at_s = max(ends_s + _CYCLE_S, now_s + _CYCLE_S / 2)
        arrays = range(len(self._model.sonars) // 8 if self._has_sonar and self._is_sonar_on else 0)
        firings = range(int((ends_s - _CYCLE_S) / _SONAR_FIRING_S), int(ends_s / _SONAR_FIRING_S))
        sonars = [8 * array + firing % 8 for firing in firings for array in arrays]
        flags = sum(2 << array for array in arrays)
        flags |= self.are_motors_on | self.is_stop_button_pressed << 5
        bumpers = bumper_bytes(self.world.bumper, self.stuck_bumper, self._is_stalled)
        said = status_packet(self.world, self._model, self._origin, bumpers, flags, sonars)
        if self._gripper_packets > 0:
            self._gripper_packets -= 1
            said += gripper_packet(self.world)
        return said
