"""How our processes learn that they are to end, and outlive the reader of their output."""

import os
import signal
import sys


def catch_ending_signals() -> list[int]:
    """A list that grows with each such signal, so that the caller ends at a moment it chooses."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda number, _frame: signals.append(number))
    return signals


def discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
