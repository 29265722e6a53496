"""Calling the formats' own libraries, so that users get our messages and not theirs."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any

from affect_teleop.errors import UserError


@contextmanager
def library_errors(format_name: str) -> Iterator[None]:
    """Libraries answer a damaged file with whatever exception their parser runs into."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        raise UserError(
            f"it is damaged, cut off or not {format_name} ({str(error) or type(error).__name__}): "
            "copy or export it again"
        ) from error


@contextmanager
def logged_errors(library: str) -> Iterator[list[logging.LogRecord]]:
    """Collect the errors that a library logs, and keep all its chatter off the terminal."""
    logger, handler = logging.getLogger(library), BufferingHandler(capacity=10**6)
    handler.setLevel(logging.ERROR)
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    try:
        yield handler.buffer
    finally:
        logger.handlers, logger.propagate = before


def progress_bar(name: str, unit: str, total: int | None = None) -> Any:
    """Shown only once the work has lasted two seconds."""
    from tqdm import tqdm

    every_s = 0.2 if sys.stderr.isatty() else 2.0
    return tqdm(
        desc=name,
        unit=unit,
        total=total,
        unit_scale=True,
        delay=2,
        mininterval=every_s,
        leave=False,
    )
