"""Emulates a Pioneer's firmware: its handshake, its stalls and its watchdog."""

import math
import struct

from affect_teleop.robots.pioneer_models import PIONEER_MODELS, find_model
from affect_teleop.simulator.emulator import Emulator
from affect_teleop.simulator.pioneer_packets import (
    bumper_bytes,
    config_packet,
    gripper_packet,
    packet,
    status_packet,
    take_commands,
)
from affect_teleop.simulator.world import LIFT_TRAVEL_M, World, clamp

_CYCLE_S = 0.1  # between status packets
_WATCHDOG_S = 2.0
_SONARS_PER_ARRAY = 8
_SONAR_FIRING_S = 0.04  # each array fires one of its sonars this often
_VEL2_MMPS = 20  # the unit of the command that sets each wheel's speed
_STOP_BUTTON_FLAG = 1 << 5
_STALL_S = 0.5  # the firmware averages each motor's power over this time
_BUMPSTALL_BITS = {"front": 1, "rear": 2, "both": 3}
_HANDSHAKE_STEPS = 3
_BAUDS = (9600, 19200, 38400, 57600, 115200)
_COMMAND_NAMES = {
    0: "pulse", 1: "open", 2: "close", 4: "enable", 5: "seta", 6: "setv", 7: "seto", 10: "setrv",
    11: "vel", 18: "config", 21: "rvel", 23: "setra", 28: "sonar", 29: "stop", 32: "vel2",
    33: "gripper", 37: "griprequest", 44: "bumpstall", 50: "hostbaud", 55: "e_stop",
}  # fmt: skip
_GRIPPER_STEPS = {
    1: ("open",), 2: ("close",), 3: ("stop paddles",), 4: ("raise",), 5: ("lower",),
    6: ("stop lift",), 7: ("close", "raise"), 8: ("open", "lower"), 15: ("hold",),
}  # fmt: skip


class PioneerEmulator(Emulator):
    """A Pioneer that halts after 2 s of silence, and takes up its old speed at any packet.

    Attributes
    ----------
    is_stop_button_pressed
        The robot's own STOP button, which turns the motors off.
    stuck_bumper
        `front`, `rear` or `both`: every segment of that bumper reads as pressed.
    declared_segments
        How many segments the configuration gives the front and the rear bumper.
    """

    BOOT_S = 0.8

    def __init__(
        self, world: World, baud: int = 9600, subclass: str = "p3dx-sh", has_sonar: bool = True
    ) -> None:
        super().__init__(world, baud)
        self.is_stop_button_pressed = False
        self.stuck_bumper = ""
        self.declared_segments = (5, 5)
        self._has_sonar = has_sonar
        self._subclass = subclass
        self._model = find_model(subclass) or PIONEER_MODELS["p3dx-sh"]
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
            if self._sync_step < _HANDSHAKE_STEPS:
                said += self._sync(number)
            elif _COMMAND_NAMES.get(number) == "config":
                said += config_packet(self._subclass, self.declared_segments)
            elif number in _COMMAND_NAMES:
                self._obey(_COMMAND_NAMES[number], argument or 0, now_s)
        if self.is_stop_button_pressed:
            self.are_motors_on = False
        self._watch_for_stall(now_s)
        if now_s >= self._status_at_s:
            said += self._cycle(now_s)
        return said

    def _may_drive(self, now_s: float) -> bool:
        is_awake = now_s - self._heard_s < _WATCHDOG_S
        return self.are_motors_on and is_awake and not self._drives_into_bump()

    def _drives_into_bump(self) -> bool:
        linear_mps, _ = self.setpoint
        if not linear_mps:
            return False
        pressed = _BUMPSTALL_BITS.get(self.world.bumper, 0)
        pressed |= _BUMPSTALL_BITS.get(self.stuck_bumper, 0)
        leading_side = _BUMPSTALL_BITS["front" if linear_mps > 0 else "rear"]
        return bool(self._bumpstall & pressed & leading_side)

    def _watch_for_stall(self, now_s: float) -> None:
        # A stall is reported until the robot moves again, which is the worst case for a driver.
        ahead, turn = self.world.ahead, self.world.turn
        is_moving = bool(ahead.speed or turn.speed)
        if is_moving or not (ahead.goal or turn.goal):
            self._unhindered_s = now_s
        if self._drives_into_bump():
            self.world.brake()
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
        reply = bytes([number])
        if self._sync_step == _HANDSHAKE_STEPS:
            reply += f"simulated\0Pioneer\0{self._subclass}\0".encode()
        return packet(reply)

    def _obey(self, name: str, value: int, now_s: float) -> None:
        if name in ("vel", "rvel", "vel2"):
            self._set_speeds(name, value)
            self.on_command("velocity", name)
        elif name in ("stop", "e_stop"):
            self.setpoint = (0.0, 0.0)
            if name == "e_stop":
                self.world.brake()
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
            left, right = struct.unpack(">bb", (value % 65536).to_bytes(2, "big"))
            linear_mps = (left + right) / 2 * _VEL2_MMPS / 1000
            angular_radps = (right - left) / 2 * _VEL2_MMPS * self._model.turn_per_mm
        self.setpoint = (clamp(linear_mps, self._top_mps), clamp(angular_radps, self._top_radps))

    def _move_gripper(self, step: str) -> None:
        gripper = self.world.gripper
        if step in ("open", "close"):
            gripper.goal_opening = float(step == "open")
        if step in ("raise", "lower"):
            gripper.goal_height_m = LIFT_TRAVEL_M if step == "raise" else 0.0
        if step in ("stop paddles", "hold"):
            gripper.halt_paddles()
        if step in ("stop lift", "hold"):
            gripper.halt_lift()

    def _configure(self, name: str, value: int, now_s: float) -> None:
        ramp = "acceleration" if value > 0 else "deceleration"
        match name:
            case "open":
                self._status_at_s = now_s + _CYCLE_S
                self._is_sonar_on = True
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
                self._gripper_packets = value if value <= 1 else math.inf  # 2 asks for a stream
            case "bumpstall":
                self._bumpstall = value
            case "hostbaud" if 0 <= value < len(_BAUDS):
                self.baud = _BAUDS[value]

    def _cycle(self, now_s: float) -> bytes:
        """The packets that end one cycle of the firmware."""
        ends_s = self._status_at_s
        self._status_at_s = max(ends_s + _CYCLE_S, now_s + _CYCLE_S / 2)
        is_pinging = self._has_sonar and self._is_sonar_on
        arrays = range(len(self._model.sonars) // _SONARS_PER_ARRAY if is_pinging else 0)
        firings = range(int((ends_s - _CYCLE_S) / _SONAR_FIRING_S), int(ends_s / _SONAR_FIRING_S))
        sonars = [
            _SONARS_PER_ARRAY * array + firing % _SONARS_PER_ARRAY
            for firing in firings
            for array in arrays
        ]
        # The lowest flag is for the motors, and one for each working array of sonars follows.
        flags = int(self.are_motors_on) | sum(2 << array for array in arrays)
        if self.is_stop_button_pressed:
            flags |= _STOP_BUTTON_FLAG
        bumpers = bumper_bytes(self.world.bumper, self.stuck_bumper, self._is_stalled)
        said = status_packet(self.world, self._model, self._origin, bumpers, flags, sonars)
        if self._gripper_packets > 0:
            self._gripper_packets -= 1
            said += gripper_packet(self.world)
        return said
