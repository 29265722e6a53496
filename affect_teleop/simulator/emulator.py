"""The base of every emulated firmware."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from affect_teleop.simulator.world import World


class Emulator(ABC):
    """A robot's firmware, which hears bytes, answers them, and moves the robot in the world.

    Write an emulator from the robot's manual, and share no wire code with its driver. Only then can
    it find the driver's mistakes. A subclass is constructed with the world alone, and implements
    `_reset`, `_run` and `_may_drive`.

    Parameters
    ----------
    world
        The world in which the robot moves.
    baud
        The firmware's baud rate. A host that uses another is not heard.

    Attributes
    ----------
    BOOT_S : float
        After a reset, the robot neither hears nor answers for this many seconds.
    RESETS_ON_OPEN : bool
        Whether opening the port resets the robot.
    HAS_GRIPPER, HAS_ODOMETRY, REPORTS_STALLS : bool
        Set one to False if the robot lacks it. The conformance test then does not ask for it.
    DRIVER_SETTINGS : dict
        What the driver must be told about this robot, by the names of the driver's own settings.
    setpoint : tuple of float
        The speed in m/s and the turn rate in rad/s that the firmware remembers. `_run` sets it.
    on_command : callable
        `_run` calls this for each command that it has obeyed, with a name and a value, so that
        tests can watch. The names `velocity`, `stop` and `gripper` are common to all robots.
    """

    BOOT_S: ClassVar[float]
    RESETS_ON_OPEN: ClassVar[bool] = False
    HAS_GRIPPER: ClassVar[bool] = True
    HAS_ODOMETRY: ClassVar[bool] = True
    REPORTS_STALLS: ClassVar[bool] = True
    DRIVER_SETTINGS: ClassVar[dict[str, object]] = {}

    def __init__(self, world: World, baud: int) -> None:
        self.world = world
        self.baud = baud
        self.setpoint = (0.0, 0.0)
        self.on_command: Callable[[str, object], None] = lambda name, value: None
        self._boots_at_s = -math.inf

    @property
    def due_s(self) -> float:
        """When the robot next has something to say without being asked."""
        return math.inf

    def reboot(self, now_s: float) -> None:
        """Reset the robot, which stops at once."""
        self._boots_at_s = now_s + self.BOOT_S
        self.setpoint = (0.0, 0.0)
        self.world.brake()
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

    @abstractmethod
    def _reset(self) -> None:
        """Forget what the firmware forgets when it is reset."""

    @abstractmethod
    def _run(self, data: bytes, now_s: float) -> bytes:
        """Obey these bytes, and give the answer. It is called at least ten times a second."""

    @abstractmethod
    def _may_drive(self, now_s: float) -> bool:
        """Whether the wheels follow `setpoint`. This is where the firmware's watchdog goes."""
