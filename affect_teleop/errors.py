"""The one exception that reaches users."""

from importlib import import_module
from typing import Any


class UserError(Exception):
    """A mistake that the user can mend. Its message is one line: the cause, then the remedy."""


def import_extra(module: str, *, extra: str, purpose: str) -> Any:
    """Import an optional library, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UserError(
            f"{purpose} needs {module}, which cannot be imported ({error}): "
            f"in the project's folder, run pip install '.[{extra}]'"
        ) from error
