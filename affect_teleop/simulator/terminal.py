"""Puts an emulator behind a pseudo-terminal, and adds the line speed that such a device lacks."""

import contextlib
import math
import os
import select
import termios
import threading
import time
import tty
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from affect_teleop.errors import require
from affect_teleop.robots.port import leads_to_simulator, make_simulator_link
from affect_teleop.simulator.emulator import Emulator
from affect_teleop.simulator.world import World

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
