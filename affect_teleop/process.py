"""How our processes learn that they are to end, keep out of each other's way, and fall silent."""

import errno
import hashlib
import os
import signal
import socket
import sys


def catch_ending_signals() -> list[int]:
    """A list that grows with each such signal, so that the caller ends at a moment it chooses."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda number, _frame: signals.append(number))
    return signals


def discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def claim_name(name: str) -> socket.socket | None:
    """Holds the name until the socket is closed or the process ends. None if another holds it.

    An abstract socket's name is shared exactly as loopback is: by all users and containers. Only
    Linux has them, so elsewhere every claim succeeds.
    """
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0affect-teleop-{hashlib.sha256(name.encode()).hexdigest()}")
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            held.close()
            return None
    return held
