"""The serial port: which device a `port` setting means, whether it can work, and using it."""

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
from affect_teleop.settings import spell
from affect_teleop.storage import user_state_home

# As the value of `port`, this word means the simulator's pseudo-terminal. So does empty text.
SIMULATED_PORT = "sim"

# A vanished device raises one of the first two, and a refused baud rate raises ValueError.
PORT_ERRORS = (OSError, termios.error, ValueError)

_CAUSES = {
    errno.ENOENT: "waiting for the device to appear",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}
_BITS_PER_BYTE = 10  # a start bit, eight data bits and a stop bit
_READ_TIMEOUT_S = 0.12
_WRITE_TIMEOUT_S = 0.1
_SETTLE_S = 0.02  # for an adapter's own buffer, and the pause that firmware needs after a command
# The simulator's link is dated this long before its device. Without an offset, any program's link
# that was made in the same instant as its device would pass for the simulator's.
_STAMP_OFFSET_NS = 1_234_567_890
_STAMP_PRECISION_NS = 1000  # not every file system keeps nanoseconds


class Port:
    """An open serial device or pyserial URL, which no other bridge can open meanwhile.

    A driver need not catch the errors of these methods: the bridge then opens the port again.

    Attributes
    ----------
    opened_s : float
        When the port was opened, on the monotonic clock.
    is_socket : bool
        Whether the port is a `socket://` URL.
    """

    def __init__(self, name: str) -> None:
        # pyserial refuses a write timeout for RFC 2217, whose socket has one of its own.
        write_timeout_s = None if name.lower().startswith("rfc2217:") else _WRITE_TIMEOUT_S
        self._serial = serial.serial_for_url(
            name, timeout=_READ_TIMEOUT_S, write_timeout=write_timeout_s, exclusive=True
        )
        self.opened_s = time.monotonic()
        self.is_socket = name.lower().startswith("socket:")

    @property
    def byte_s(self) -> float:
        """The time that one byte takes on the line."""
        return _BITS_PER_BYTE / self._serial.baudrate

    def set_baud(self, baud: int) -> None:
        """Change the line's baud rate."""
        if baud != self._serial.baudrate:
            self._serial.baudrate = baud

    def write(self, data: bytes) -> None:
        """Hand bytes to the system, without waiting for them to leave."""
        self._serial.write(data)

    def send(self, data: bytes, pause_s: float = _SETTLE_S) -> None:
        """Write bytes, and wait until they have left and `pause_s` more has passed."""
        self.write(data)
        # The time is calculated because pyserial's `flush` can wait for ever.
        time.sleep(len(data) * self.byte_s + pause_s)

    def read(self) -> bytes:
        """Whatever has arrived, as soon as anything has. After 0.12 s of silence it is empty."""
        first = self._serial.read(1)
        if not first:
            return b""
        return first + self._serial.read(self._serial.in_waiting)

    def read_for(self, duration_s: float) -> Iterator[bytes]:
        """Yield the result of one `read` after another, for about this many seconds."""
        deadline_s = time.monotonic() + duration_s
        while time.monotonic() < deadline_s:
            yield self.read()

    def discard_input(self) -> None:
        """Forget what has arrived and has not been read."""
        self._serial.reset_input_buffer()

    def close(self) -> None:
        """Close the port, even if its device has vanished."""
        with contextlib.suppress(*PORT_ERRORS):
            self._serial.close()


def check_port(settings: BridgeSettings) -> None:
    """Raise a `UserError` unless the settings name a port on which a real robot could be.

    The port is not opened, because that would reset an Arduino.
    """
    name = settings.port
    if "://" in name:
        _check_url(name)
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


def _check_url(name: str) -> None:
    try:
        serial.serial_for_url(name, do_not_open=True)
        url = urlsplit(name)
        if url.scheme in ("socket", "rfc2217") and not url.port:
            raise ValueError("it has no port number")
    except PORT_ERRORS as error:
        raise UserError(
            f"port {name} is no pyserial URL ({error}): write it like socket://HOST:PORT"
        ) from error


def explain(error: Exception) -> str:
    """A failure of the link in a user's words."""
    return _CAUSES.get(getattr(error, "errno", 0), str(error))


def stable_name(name: str, aliases: Path = Path("/dev/serial/by-id")) -> str:
    """A name of the device that survives replugging, after which ttyUSB0 may be ttyUSB1."""
    for alias in aliases.glob("*"):
        if alias.resolve() == Path(name):
            return str(alias)
    return name


def is_simulated(port: str) -> bool:
    """Whether this value of `port` means the simulator's pseudo-terminal."""
    return port in ("", SIMULATED_PORT)


def device_of(port: str, state_dir: str) -> str:
    """The path or URL that a `port` setting means.

    The simulator's link is in the run's folder. A bridge and a simulator that were started alone
    have none, and meet in a folder that belongs to the user.
    """
    if not is_simulated(port):
        return port
    if state_dir:
        return os.path.join(state_dir, "serial")
    return str(user_state_home() / "simulator" / "serial")


def make_simulator_link(link: Path, device: str) -> None:
    """Put a symbolic link to the simulator's pseudo-terminal here, in place of an old one.

    A killed simulator leaves its link behind, and the system gives the device's name to the next
    terminal that anybody opens. So the link is stamped with the time at which its device was made.
    """
    link.unlink(missing_ok=True)
    link.symlink_to(device)
    stamp_ns = os.stat(device).st_ctime_ns - _STAMP_OFFSET_NS
    os.utime(link, ns=(stamp_ns, stamp_ns), follow_symlinks=False)


def leads_to_simulator(link: Path) -> bool:
    """Whether this link still leads to the very device for which a simulator made it."""
    try:
        offset_ns = link.stat().st_ctime_ns - link.lstat().st_mtime_ns
    except OSError:
        return False
    return link.is_symlink() and abs(offset_ns - _STAMP_OFFSET_NS) < _STAMP_PRECISION_NS


def require_simulator(link: Path, port: str) -> None:
    """Raise an `OSError` unless a simulator is behind this link, which `port` stands for."""
    if leads_to_simulator(link):
        return
    if port == SIMULATED_PORT:
        raise OSError("waiting for the simulator")
    raise OSError(f"start the simulator, or name the robot's port with {spell('port', 'DEVICE')}")
