"""Writes an HTML report as one file that loads nothing from anywhere else.

A report is a Jinja template that extends `base.html` and fills its blocks `title`, `lead` and
`content`. `parts.html` has macros for notices, tiles, figures and tables.
"""

import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from affect_teleop import __version__, palette
from affect_teleop.storage import write_private


def number(value: float | None, digits: int = 2) -> str:
    """The value with this many digits after the point, or a dash if it is None or NaN."""
    return "–" if value is None or math.isnan(value) else f"{value:.{digits}f}"


def write_page(path: Path, template: Path, **context: Any) -> None:
    """Fill the template with the context, and write it to a file that only its owner can read.

    Every value is escaped, so a name that a user typed cannot become HTML. Templates can use
    `number` as a filter.
    """
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, as_hex=palette.as_hex, tint=palette.tint)
    environment.globals.update(version=__version__, palette=palette)
    write_private(path, environment.get_template(template.name).render(**context))
