"""The ros_arduino_bridge firmware on a base with the bridge's default servo."""

import math
import re

from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import updated
from affect_teleop.simulator.emulator import Emulator
from affect_teleop.simulator.settings import BRIDGE_PARAMETERS
from affect_teleop.simulator.world import World

_RIG = updated(BridgeSettings(), BRIDGE_PARAMETERS).arduino
_AUTO_STOP_S = 2.0
_PID_HZ = 30
_FULL_PWM_MPS = 0.8
_LONGEST_REQUEST = 33  # a letter, and two arguments of 15 characters, each after a space
_RESET_ANGLE_DEG = 90
_MEGA_BOOTLOADER_S = 7.0


class ArduinoEmulator(Emulator):
    BOOT_S = 0.8
    RESETS_ON_OPEN = True

    def __init__(
        self,
        world: World,
        baud: int = 57600,
        has_servos: bool = True,
        is_mega: bool = False,
        encoder_signs: tuple[int, int] = (1, 1),
    ) -> None:
        """In `encoder_signs`, left and right, 0 is a dead encoder and -1 a reversed one."""
        super().__init__(world, baud)
        self._is_mega = is_mega
        self._encoder_signs = encoder_signs
        world.ahead.acceleration = world.ahead.deceleration = 2.0
        world.turn.acceleration = world.turn.deceleration = 8.0
        self._has_servos = has_servos
        self._reset()

    def step(self, data: bytes, now_s: float) -> bytes:
        # A Mega 2560's bootloader takes any byte for the start of an upload, and awaits the rest.
        if self._is_mega and data and now_s < self._boots_at_s:
            self._boots_at_s = now_s + _MEGA_BOOTLOADER_S
        return super().step(data, now_s)

    def _reset(self) -> None:
        self._request = ""
        self._driven_s = -math.inf
        self._zero_ticks = self._ticks()
        self._servos_deg = {0: _RESET_ANGLE_DEG, 1: _RESET_ANGLE_DEG}
        self._pull_paddles()

    def _run(self, data: bytes, now_s: float) -> bytes:
        if not self._may_drive(now_s):
            self.setpoint = (0.0, 0.0)
        *requests, rest = (self._request + data.decode("latin-1")).split("\r")
        self._request = rest[:_LONGEST_REQUEST]
        replies = [f"{self._answer(each, now_s)}\r\n" for each in requests]
        self._pull_paddles()
        return "".join(replies).encode()

    def _may_drive(self, now_s: float) -> bool:
        return now_s - self._driven_s < _AUTO_STOP_S

    def _answer(self, request: str, now_s: float) -> str:
        head, first, second, *_ = [*request[:_LONGEST_REQUEST].split(" "), "", ""]
        one, two = _number(first), _number(second)
        match head[-1:]:
            case "m":
                self._drive(one, two, _PID_HZ / _RIG.ticks_per_m, now_s)
            case "o":
                self._drive(one, two, _FULL_PWM_MPS / 255, now_s)
            case "e":
                counts = zip(self._ticks(), self._zero_ticks, strict=True)
                return " ".join(str((now - zero + 2**31) % 2**32 - 2**31) for now, zero in counts)
            case "r":
                self._zero_ticks, self.setpoint = self._ticks(), (0.0, 0.0)
            case "s" if self._has_servos and one in self._servos_deg:
                action = "close" if two > self._servos_deg[one] else "open"
                self._servos_deg[one] = two
                self.on_command("gripper", action)
            case "t" if self._has_servos:
                return str(self._servos_deg.get(one, 0))
            case "b":
                return str(self.baud)
            case "p" | "a" | "d":
                return "0"
            case "u" | "c" | "w" | "x":
                pass
            case _:
                return "Invalid Command"
        return "OK"

    def _drive(self, left: int, right: int, mps_per_unit: float, now_s: float) -> None:
        left_mps, right_mps = left * mps_per_unit, right * mps_per_unit
        self.setpoint = ((left_mps + right_mps) / 2, (right_mps - left_mps) / _RIG.track_m)
        self._driven_s = now_s
        if not (left or right):
            self.world.ahead.brake()
            self.world.turn.brake()
        self.on_command("velocity", (left, right))

    def _pull_paddles(self) -> None:
        angle_deg = self._servos_deg[_RIG.servo]
        opening = (angle_deg - _RIG.closed_deg) / (_RIG.open_deg - _RIG.closed_deg)
        self.world.gripper.goal_opening = min(max(opening, 0.0), 1.0)

    def _ticks(self) -> tuple[int, int]:
        ahead_m, turn_m = self.world.ahead.travelled, self.world.turn.travelled * _RIG.track_m / 2
        left_sign, right_sign = self._encoder_signs
        return (
            round((ahead_m - turn_m) * _RIG.ticks_per_m) * left_sign,
            round((ahead_m + turn_m) * _RIG.ticks_per_m) * right_sign,
        )


def _number(text: str) -> int:
    """As C's atoi reads it."""
    digits = re.match(r"-?[0-9]+", text)
    return int(digits[0]) if digits else 0
