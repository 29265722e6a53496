"""What every emulated firmware has in common. None shares wire code with the driver it tests."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from affect_teleop.simulator.world import World


class Emulator(ABC):
    BOOT_S: ClassVar[float]  # deaf and dumb for this long after a reset
    RESETS_ON_OPEN: ClassVar[bool] = False

    def __init__(self, world: World, baud: int) -> None:
        self.world = world
        self.baud = baud
        self.setpoint = (0.0, 0.0)  # m/s and rad/s, as the firmware remembers them
        # Told of each command once it is obeyed: velocity, stop, gripper, or another name.
        self.on_command: Callable[[str, object], None] = lambda name, value: None
        self._boots_at_s = -math.inf

    def reboot(self, now_s: float) -> None:
        self._boots_at_s = now_s + self.BOOT_S
        self.setpoint = (0.0, 0.0)
        self.world.ahead.brake()
        self.world.turn.brake()
        self._reset()

    def step(self, data: bytes, now_s: float) -> bytes:
        """Move the world on to this moment, hear these bytes, and give what the robot says."""
        self.world.advance(now_s)
        if now_s < self._boots_at_s:
            return b""
        said = self._run(data, now_s)
        goals = self.setpoint if self._may_drive(now_s) else (0.0, 0.0)
        self.world.ahead.goal, self.world.turn.goal = goals
        return said

    @property
    def due_s(self) -> float:
        """When it next has something to say unasked."""
        return math.inf

    @abstractmethod
    def _reset(self) -> None: ...

    @abstractmethod
    def _run(self, data: bytes, now_s: float) -> bytes: ...

    @abstractmethod
    def _may_drive(self, now_s: float) -> bool: ...
