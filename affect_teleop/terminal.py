"""Control over standard output and standard error, above all so that they never block.

A terminal stops reading after Ctrl-S, or when its ssh connection stalls, and a write to it then
blocks. ROS's logger holds Python's lock while it writes, so even a log line from another thread
would hold up the whole process. That must not happen to the process that speaks the warnings.
"""

import atexit
import contextlib
import functools
import os
import select
import threading
from collections.abc import Iterator

_STANDARD_OUTPUT = 1
_STANDARD_ERROR = 2
_LAST_WORDS_S = 0.5  # how long an ending process waits for what is still queued


@functools.cache
def never_wait_for_terminal() -> None:
    """From now on, queue all that this process writes to standard output and standard error.

    Each queue is a pipe, which holds 64 kB on Linux, and a thread copies it to the terminal. What
    does not fit is dropped, and so is what is still queued if the process is killed. Calling this
    again changes nothing.
    """
    for descriptor in (_STANDARD_OUTPUT, _STANDARD_ERROR):
        terminal = os.dup(descriptor)
        queue_out, queue_in = os.pipe()
        os.set_blocking(queue_in, False)
        os.dup2(queue_in, descriptor)
        os.close(queue_in)
        copier = threading.Thread(target=_copy, args=(queue_out, terminal), daemon=True)
        copier.start()
        atexit.register(_finish, descriptor, copier)


def print_line(line: str) -> None:
    """Write a line to standard output, or drop it if the queue is full."""
    with contextlib.suppress(BlockingIOError):
        os.write(_STANDARD_OUTPUT, f"{line}\n".encode(errors="replace"))


@contextlib.contextmanager
def discarding_standard_error() -> Iterator[None]:
    """Within the block, drop all that is written to standard error, even by C libraries."""
    standard_error = os.dup(_STANDARD_ERROR)
    try:
        _discard(_STANDARD_ERROR)
        yield
    finally:
        os.dup2(standard_error, _STANDARD_ERROR)
        os.close(standard_error)


def _discard(descriptor: int) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


def _copy(queue_out: int, terminal: int) -> None:
    while text := os.read(queue_out, select.PIPE_BUF):
        with contextlib.suppress(OSError):  # the terminal has been closed
            while text:
                text = text[os.write(terminal, text) :]


def _finish(descriptor: int, copier: threading.Thread) -> None:
    """Close the queue, and let its thread deliver the rest, which may be an error message."""
    _discard(descriptor)
    copier.join(_LAST_WORDS_S)
