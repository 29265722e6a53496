"""What calibration protocols and plans of trials share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import yaml

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.storage import VERSION
from affect_teleop.ui.questions import QUESTIONS

Parsed = TypeVar("Parsed")


def read_yaml(path: Path, kind: str, parse: Callable[[Any], Parsed]) -> Parsed:
    """`parse` gets the content without its version. Any mistake is given with the file's name."""
    try:
        content = yaml.safe_load(path.read_bytes())
        version = content.pop("version", VERSION) if isinstance(content, dict) else VERSION
        require(version == VERSION, f"it is of version {version}, and this release reads {VERSION}")
        return parse(content)
    except (yaml.YAMLError, RecursionError, UserError) as error:
        raise UserError(f"the {kind} {path}: {' '.join(str(error).split())}") from None


def check_questions(names: Iterable[str]) -> None:
    for name in names:
        require(name in QUESTIONS, f"{name} is no question: {suggest(name, QUESTIONS)}")
