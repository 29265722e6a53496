"""The restrictions that outlive a restart of the arbiter."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from affect_teleop.private_files import write_private

_FILE_NAME = "latches.json"


@dataclass(frozen=True)
class Latches:
    is_estopped: bool = False
    estop_sources: list[str] = field(default_factory=list)  # those that have not released it
    is_stressed: bool = False
    bumper: str = ""
    range_sensors: list[list[str]] = field(default_factory=lambda: [[], []])  # ahead, behind
    parameters: dict[str, Any] = field(default_factory=dict)  # as changed during the drive


def save_latches(latches: Latches, folder: Path) -> None:
    write_private(folder / _FILE_NAME, json.dumps(vars(latches)))


def load_latches(folder: Path) -> Latches:
    try:
        return Latches(**json.loads((folder / _FILE_NAME).read_bytes()))
    except FileNotFoundError:
        return Latches()
    except (OSError, ValueError, TypeError):
        return Latches(is_estopped=True)  # something was latched, and we cannot tell what
