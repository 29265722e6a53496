"""The serial port: finding it, opening it, and every way in which it fails."""

import contextlib
import errno
import os
import termios
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import serial
from serial.tools.list_ports import comports

from affect_teleop.errors import UserError, require
from affect_teleop.robots.settings import BridgeSettings

# A vanished device raises either, depending on the call; a refused baud rate is a ValueError.
PORT_ERRORS = (OSError, termios.error, ValueError)

_CAUSES = {
    errno.ENOENT: "waiting for the device to appear",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}
_BITS_PER_BYTE = 10  # 8N1
_READ_TIMEOUT_S = 0.12
_WRITE_TIMEOUT_S = 0.1
_SETTLE_S = 0.02  # an adapter's own buffer, and the pause that firmware wants between commands


def check_port(settings: BridgeSettings) -> None:
    """Refuse a port that cannot work, without opening it: that would reset an Arduino."""
    name = settings.port
    if "://" in name:
        try:
            serial.serial_for_url(name, do_not_open=True)
            url = urlsplit(name)
            if url.scheme in ("socket", "rfc2217") and not url.port:
                raise ValueError("it has no port number")
        except PORT_ERRORS as error:
            raise UserError(
                f"port {name} is no pyserial URL ({error}): write it like socket://HOST:PORT"
            ) from error
        return
    if not name or not os.path.exists(name):
        cause = f"port {name} does not exist" if name else f"robot:={settings.robot} needs a port"
        present = " or ".join(f"port:={each.device}" for each in sorted(comports()))
        raise UserError(f"{cause}: give {present or 'port:=DEVICE once the robot is plugged in'}")
    require(Path(name).is_char_device(), f"port {name} is no serial device: give one under /dev")
    require(
        os.access(name, os.R_OK | os.W_OK),
        f"you may not use port {name}: join its group (usually dialout), and log in again",
    )


def explain(error: Exception) -> str:
    """A failure of the port in a user's words, where it is a common one."""
    return _CAUSES.get(getattr(error, "errno", 0), str(error))


def stable_name(name: str, aliases: Path = Path("/dev/serial/by-id")) -> str:
    """A name that survives replugging, when ttyUSB0 may come back as ttyUSB1."""
    return next((str(alias) for alias in aliases.glob("*") if alias.resolve() == Path(name)), name)


class Port:
    def __init__(self, name: str) -> None:
        # pyserial refuses a write timeout for RFC 2217, whose socket has one of its own.
        write_timeout_s = None if name.lower().startswith("rfc2217:") else _WRITE_TIMEOUT_S
        self._serial = serial.serial_for_url(
            name, timeout=_READ_TIMEOUT_S, write_timeout=write_timeout_s, exclusive=True
        )
        self.write = self._serial.write
        self.opened_s = time.monotonic()
        self.is_socket = name.lower().startswith("socket:")

    @property
    def byte_s(self) -> float:
        return _BITS_PER_BYTE / self._serial.baudrate

    def set_baud(self, baud: int) -> None:
        if baud != self._serial.baudrate:
            self._serial.baudrate = baud

    def send(self, data: bytes, pause_s: float = _SETTLE_S) -> None:
        """Write, and wait until it has left. pyserial's `flush` could wait for ever."""
        self.write(data)
        time.sleep(len(data) * self.byte_s + pause_s)

    def read(self) -> bytes:
        """Whatever has arrived, as soon as anything has; empty after a short silence."""
        first = self._serial.read(1)
        return first and first + self._serial.read(self._serial.in_waiting)

    def read_for(self, duration_s: float) -> Iterator[bytes]:
        deadline_s = time.monotonic() + duration_s
        while time.monotonic() < deadline_s:
            yield self.read()

    def discard_input(self) -> None:
        self._serial.reset_input_buffer()

    def close(self) -> None:
        with contextlib.suppress(*PORT_ERRORS):
            self._serial.close()
