"""Decides what goes on the line and when, so that no queue forms. It reads no clock."""

import math

from affect_teleop.robots.driver import Driver
from affect_teleop.robots.gate import Gate

KEEP_ALIVE_S = 0.1
_LEAST_GAP_S = 0.005  # between writes, as the Pioneer's manual asks
_CLOCK_MARGIN = 1.01  # a UART that runs a little slow must not collect a backlog


class Pacer:
    """One connection's output. Nothing is stored to be sent later: the gate is asked afresh."""

    def __init__(self, driver: Driver, gate: Gate, byte_s: float) -> None:
        self._driver = driver
        self._gate = gate
        self._byte_s = byte_s * _CLOCK_MARGIN
        self._motion = b""
        self._repeat_at_s = -math.inf
        self._idle_at_s = -math.inf
        self._was_busy = False

    @property
    def due_s(self) -> float:
        """When `take` must be called next, unless a command comes first."""
        if self._was_busy:
            return self._idle_at_s
        return min(self._repeat_at_s, self._gate.next_expiry_s)

    def take(self, now_s: float) -> bytes:
        """The bytes to write now."""
        self._was_busy = now_s < self._idle_at_s
        if self._was_busy:
            return b""
        gate, driver = self._gate, self._driver
        gate.expire(now_s)
        data = b""
        if gate.owes_stop:
            data = driver.BRAKE if gate.owes_brake else driver.STOP
            gate.owes_stop = gate.owes_brake = False
        motion = driver.motion(*gate.velocity)
        if data or motion != self._motion or now_s >= self._repeat_at_s:
            data += motion
            self._motion, self._repeat_at_s = motion, now_s + KEEP_ALIVE_S
        data += driver.upkeep(gate.gripper_action, now_s)
        if data:
            self._idle_at_s = now_s + max(len(data) * self._byte_s, _LEAST_GAP_S)
        return data
