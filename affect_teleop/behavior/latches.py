"""The restrictions that outlive a restart of the arbiter."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from affect_teleop.storage import write_private


@dataclass(frozen=True)
class Latches:
    is_estopped: bool = False
    estop_sources: list[str] = field(default_factory=list)  # those that have not released it
    is_stressed: bool = False
    bumper: str = ""
    range_sensors: list[list[str]] = field(default_factory=lambda: [[], []])  # ahead, behind
    parameters: dict[str, Any] = field(default_factory=dict)  # as changed during the drive


class LatchFile:
    """Keeps the latest latches in a folder, without making the caller wait for the disk."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "latches.json"
        self._disk = ThreadPoolExecutor(max_workers=1)
        try:
            self.latches = Latches(**json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            self.latches = Latches()
        except (OSError, ValueError, TypeError):
            self.latches = Latches(is_estopped=True)  # we cannot tell what was latched

    def keep(self, latches: Latches) -> None:
        if latches != self.latches:
            self.latches = latches
            self._disk.submit(write_private, self._path, json.dumps(vars(latches)))

    def close(self) -> None:
        self._disk.shutdown()
