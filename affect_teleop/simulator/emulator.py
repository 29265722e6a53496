"""What every emulated firmware has in common. None shares wire code with the driver it tests.

An emulator behind a pseudo-terminal, with the line speed that a pseudo-terminal lacks.
"""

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


_LONGEST_SLEEP_S = 0.1
_AWAIT_HOST_S = 0.02  # a pseudo-terminal cannot be waited on until somebody has opened it
_PIECE_BYTES = 64
_BACKLOG_PIECES = 64  # beyond this a UART's buffer overflows too


class _Direction:
    """Holds bytes until their last bit would have arrived."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[float, bytes]] = deque()

    @property
    def due_s(self) -> float:
        return self._pieces[0][0] if self._pieces else math.inf

    def put(self, data: bytes, baud: int, now_s: float) -> None:
        if data and len(self._pieces) < _BACKLOG_PIECES:
            start_s = max(now_s, self._pieces[-1][0]) if self._pieces else now_s
            self._pieces.append((start_s + len(data) * 10 / baud, data))

    def take(self, now_s: float) -> bytes:
        data = b""
        while self.due_s <= now_s:
            data += self._pieces.popleft()[1]
        return data


class Terminal:
    """Runs in a thread of its own from construction to `close`. `port` links to the device."""

    def __init__(self, emulator: Emulator, port: Path) -> None:
        is_left_over = port.is_symlink() and port.readlink().parent == Path("/dev/pts")
        require(
            is_left_over or (port.parent.is_dir() and not os.path.lexists(port)),
            f"the simulator cannot put its port at {port}: give `port` a new name in a folder",
        )
        self.emulator = emulator
        self.port = port
        self._lock = threading.RLock()
        self._start()

    @contextlib.contextmanager
    def world(self) -> Iterator[World]:
        """The world as it is now, held still for the caller."""
        with self._lock:
            self.emulator.world.advance(time.monotonic())
            yield self.emulator.world

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            self.port.unlink(missing_ok=True)
            os.close(self._master)

    def carry(self, data: bytes, *, to_robot: bool) -> bytes:
        """What the cable makes of these bytes: nothing, when its ends differ in their rates."""
        host_speed = termios.tcgetattr(self._master)[5]
        return data if host_speed == getattr(termios, f"B{self.emulator.baud}") else b""

    def _start(self) -> None:
        self._master, device = os.openpty()
        tty.setraw(device)
        os.set_blocking(self._master, False)
        self.port.unlink(missing_ok=True)
        self.port.symlink_to(os.ttyname(device))
        os.close(device)
        self._has_host = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        emulator, inward, outward = self.emulator, _Direction(), _Direction()
        while not self._closing.is_set():
            heard = self._read(until_s=min(inward.due_s, outward.due_s, emulator.due_s))
            if heard:
                inward.put(self.carry(heard, to_robot=True), emulator.baud, time.monotonic())
                continue
            with self._lock:
                now_s = time.monotonic()
                outward.put(emulator.step(inward.take(now_s), now_s), emulator.baud, now_s)
            if (said := outward.take(now_s)) and self._has_host:
                with contextlib.suppress(OSError):  # the host has gone, or does not read
                    os.write(self._master, self.carry(said, to_robot=False))

    def _read(self, until_s: float) -> bytes:
        wait_s = min(max(until_s - time.monotonic(), 0.0), _LONGEST_SLEEP_S)
        if not wait_s:
            return b""
        is_ready = select.select([self._master], [], [], wait_s)[0]
        try:
            data = os.read(self._master, _PIECE_BYTES) if is_ready else b""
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
