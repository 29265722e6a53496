"""What our processes need from the operating system: signals, exclusive names and output."""

import errno
import hashlib
import os
import signal
import socket
import sys
from collections.abc import Callable


def catch_ending_signals(caught: list[int], then: Callable[[], None] = lambda: None) -> None:
    """On each signal that asks the process to end, append its number to `caught` and call `then`.

    The process does not die, so the caller can stop the robot before it exits.
    """

    def handle(number: int, _frame: object) -> None:
        caught.append(number)
        then()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, handle)


def discard_output() -> None:
    """Send all further standard output to /dev/null, for when its reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def claim_name(name: str) -> socket.socket | None:
    """Hold a name until the returned socket is closed or the process ends. None if it is taken.

    The name is that of an abstract socket, which all users and containers that share loopback can
    see. Only Linux has such sockets, so elsewhere every claim succeeds.
    """
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0affect-teleop-{hashlib.sha256(name.encode()).hexdigest()}")
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            held.close()
            return None
    return held
