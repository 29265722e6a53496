"""The one exception that reaches users, and helpers for wording its message."""

import difflib
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


class UserError(Exception):
    """A mistake that the user can put right, such as a damaged file or a wrong setting.

    The message is one line that gives the cause and then the remedy. The commands print it and
    exit with status 2. A bad signal is not an error: it gives an unknown value, with a reason.
    """


def require(condition: bool, message: str) -> None:
    """Raise a `UserError` with this message unless the condition holds."""
    if not condition:
        raise UserError(message)


def suggest(typed: str, choices: Iterable[str]) -> str:
    """The remedy for a mistyped name: the closest choice, or else all of them."""
    names = sorted(choices)
    close = difflib.get_close_matches(typed.lower(), names, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


@contextmanager
def error_context(name: object) -> Iterator[None]:
    """Put a name, such as that of the file being read, in front of any `UserError` in the block."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"{name}: {error}") from error
    except MemoryError as error:
        raise UserError(f"{name}: it does not fit in this machine's memory: split it") from error


def install_advice(extra: str) -> str:
    """The command that adds one of our extras to the running Python."""
    return f"run {shlex.quote(sys.executable)} -m pip install 'affect_teleop[{extra}]'"


def import_extra(module: str, *, extra: str, purpose: str) -> Any:
    """Import an optional library, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UserError(
            f"{purpose} needs {module}, which cannot be imported ({error}): {install_advice(extra)}"
        ) from error
