"""One self-contained HTML page from a template that extends `base.html`."""

import math
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, StrictUndefined

from affect_teleop import __version__
from affect_teleop.storage import write_private


def number(value: float | None, digits: int = 2) -> str:
    """A figure for reading, or a dash where there is none."""
    return "–" if value is None or math.isnan(value) else f"{value:.{digits}f}"


def write_page(path: Path, template: Path, **context: Any) -> None:
    """Write the page for its owner alone. Every value is escaped, so users' text stays text."""
    folders = (template.parent, Path(__file__).parent)
    environment = Environment(
        loader=ChoiceLoader([FileSystemLoader(folder) for folder in folders]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    page = environment.get_template(template.name).render(version=__version__, **context)
    write_private(path, page)
