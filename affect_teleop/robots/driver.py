"""What the bridge needs from a wire protocol."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from affect_teleop.robots.port import Port
from affect_teleop.robots.report import Report
from affect_teleop.robots.settings import BridgeSettings


class LinkError(Exception):
    """The port works, but the robot does not answer as it should. The message says how."""


class Driver(ABC):
    """Only `connect` touches the port. The rest turns wishes into bytes, and bytes into reports."""

    STOP: ClassVar[bytes]  # safe to send first after any gap
    BRAKE: ClassVar[bytes]  # the hardest stop that there is
    FAREWELL: ClassVar[tuple[bytes, ...]]  # leaves the robot at rest; sent with pauses between

    # The robot's own top speeds, where `connect` learns them.
    top_linear_mps = math.inf
    top_angular_radps = math.inf

    # Set before the first `connect` if an earlier bridge died, and may have left the robot moving.
    may_be_moving = False

    def __init__(self, settings: BridgeSettings) -> None:
        self.settings = settings

    @abstractmethod
    def connect(self, port: Port) -> str:
        """One short attempt that first of all stops the robot. Gives its name, or LinkError."""

    @abstractmethod
    def motion(self, linear_mps: float, angular_radps: float) -> bytes:
        """Sets both speeds, never above what is asked. It is also the keep-alive."""

    @abstractmethod
    def upkeep(self, gripper_action: str, now_s: float) -> bytes:
        """Whatever else is due, often nothing. Called at least ten times a second."""

    @abstractmethod
    def feed(self, data: bytes, now_s: float) -> list[Report]:
        """The reports that these bytes complete. Raises nothing but LinkError."""
