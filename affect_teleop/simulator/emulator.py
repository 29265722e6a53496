"""The base of every emulated firmware, and the pseudo-terminal behind which it runs."""

import contextlib
import math
import os
import select
import termios
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar

from affect_teleop.errors import require
from affect_teleop.robots.port import leads_to_simulator, make_simulator_link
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


_LONGEST_STEP_S = 0.1  # between two steps of the emulator, whose watchdog must run in silence too
_AWAIT_HOST_S = 0.02  # a pseudo-terminal cannot be waited on until somebody has opened it
_BITS_PER_BYTE = 10
_PIECE_BYTES = 64
_BACKLOG_PIECES = 64  # beyond this, a real UART's buffer overflows too
_OUTPUT_SPEED_INDEX = 5  # in what `termios.tcgetattr` gives


class _DelayLine:
    """One direction of the cable, which holds bytes until their last bit would have arrived."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[float, bytes]] = deque()  # each with its time of arrival
        self._free_at_s = -math.inf

    @property
    def due_s(self) -> float:
        return self._pieces[0][0] if self._pieces else math.inf

    def put(self, data: bytes, baud: int, now_s: float) -> None:
        if data and len(self._pieces) < _BACKLOG_PIECES:
            self._free_at_s = max(now_s, self._free_at_s) + len(data) * _BITS_PER_BYTE / baud
            self._pieces.append((self._free_at_s, data))

    def take(self, now_s: float) -> bytes:
        data = b""
        while self.due_s <= now_s:
            _, piece = self._pieces.popleft()
            data += piece
        return data


class PseudoTerminal:
    """A serial device with an emulated robot behind it, which runs in a thread until `close`.

    `port` is the path of a symbolic link to the device. The "host" is whoever opens it.
    """

    def __init__(self, emulator: Emulator, port: Path) -> None:
        require(
            not leads_to_simulator(port),
            f"another simulator is running on {port}: end it, or give this one another `port`",
        )
        is_left_over = port.is_symlink() and port.readlink().parent == Path("/dev/pts")
        require(
            is_left_over or (port.parent.is_dir() and not os.path.lexists(port)),
            f"the simulator cannot put its port at {port}: give `port` a new name in a folder",
        )
        self.emulator = emulator
        self.port = port
        self._lock = threading.RLock()  # guards the emulator and its world
        self._start()

    @contextlib.contextmanager
    def world(self) -> Iterator[World]:
        """The world as it is now, held still for the duration of the block."""
        with self._lock:
            self.emulator.world.advance(time.monotonic())
            yield self.emulator.world

    def close(self) -> None:
        """Remove the device and its link, as if a USB adapter had been pulled out."""
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            self.port.unlink(missing_ok=True)
            os.close(self._master)

    def carry(self, data: bytes, *, to_robot: bool) -> bytes:
        """What arrives of these bytes, which is nothing if the two ends differ in baud rate."""
        host_speed = termios.tcgetattr(self._master)[_OUTPUT_SPEED_INDEX]
        return data if host_speed == getattr(termios, f"B{self.emulator.baud}") else b""

    def _start(self) -> None:
        self._master, device = os.openpty()
        tty.setraw(device)
        os.set_blocking(self._master, False)
        make_simulator_link(self.port, os.ttyname(device))
        os.close(device)
        self._has_host = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="emulator", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        emulator = self.emulator
        to_robot, to_host = _DelayLine(), _DelayLine()
        stepped_s = -math.inf
        while not self._closing.is_set():
            step_at_s = min(to_robot.due_s, emulator.due_s, stepped_s + _LONGEST_STEP_S)
            if heard := self._read(until_s=min(step_at_s, to_host.due_s)):
                to_robot.put(self.carry(heard, to_robot=True), emulator.baud, time.monotonic())
                continue
            if time.monotonic() >= step_at_s:
                with self._lock:
                    stepped_s = time.monotonic()
                    answer = emulator.step(to_robot.take(stepped_s), stepped_s)
                    to_host.put(answer, emulator.baud, stepped_s)
            if (said := to_host.take(time.monotonic())) and self._has_host:
                with contextlib.suppress(OSError):  # the host has gone, or does not read
                    os.write(self._master, self.carry(said, to_robot=False))

    def _read(self, until_s: float) -> bytes:
        """Wait for bytes from the host, and notice when it opens or closes the device."""
        wait_s = until_s - time.monotonic()
        if wait_s <= 0:
            return b""
        readable, _, _ = select.select([self._master], [], [], wait_s)
        try:
            data = os.read(self._master, _PIECE_BYTES) if readable else b""
        except BlockingIOError:
            data = b""
        except OSError:  # nobody has the device open
            self._has_host = False
            time.sleep(min(wait_s, _AWAIT_HOST_S))
            return b""
        if not self._has_host and self.emulator.RESETS_ON_OPEN:
            with self._lock:
                self.emulator.reboot(time.monotonic())
        self._has_host = True
        return data
