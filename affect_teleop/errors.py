"""The one exception that reaches users."""

import shlex
import sys
from importlib import import_module
from typing import Any


class UserError(Exception):
    """A mistake that the user can mend. Its message is one line: the cause, then the remedy."""


def install_advice(extra: str) -> str:
    """This Python's pip finds us installed already, and adds only the extra."""
    return f"run {shlex.quote(sys.executable)} -m pip install 'affect_teleop[{extra}]'"


def import_extra(module: str, *, extra: str, purpose: str) -> Any:
    """Import an optional library, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UserError(
            f"{purpose} needs {module}, which cannot be imported ({error}): {install_advice(extra)}"
        ) from error
