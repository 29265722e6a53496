"""The restrictions that outlive a restart of the arbiter."""

import json
from dataclasses import dataclass
from pathlib import Path

from affect_teleop.private_files import write_private

_FILE_NAME = "latches.json"


@dataclass(frozen=True)
class Latches:
    is_estopped: bool = False
    estop_sources: frozenset[str] = frozenset()  # those that have not released it
    is_stressed: bool = False


def save_latches(latches: Latches, folder: Path) -> None:
    write_private(folder / _FILE_NAME, json.dumps(vars(latches), default=sorted))


def load_latches(folder: Path) -> Latches:
    try:
        saved = json.loads((folder / _FILE_NAME).read_bytes())
        return Latches(**saved | {"estop_sources": frozenset(saved["estop_sources"])})
    except FileNotFoundError:
        return Latches()
    except (OSError, ValueError, TypeError, KeyError):
        return Latches(is_estopped=True)  # something was latched, and we cannot tell what
