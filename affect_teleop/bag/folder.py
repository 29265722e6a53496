"""Where a drive keeps what. Light, so that any command or node may import it.

drive.json         its format version, who drove, the settings and the software's version
metadata.yaml      rosbag2's table of contents
drive_<n>.mcap     the messages; each start of the recorder adds a part
model.json         a copy of the model, and likewise stress_model.json
trials.json        trials, markers and ratings
labels.csv         the ratings, as `train` reads them
"""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from affect_teleop import __version__
from affect_teleop.errors import UserError, require
from affect_teleop.storage import VERSION, read_manifest, write_private

FORMAT = "affect_teleop drive"
MANIFEST = "drive.json"
_IN_USE = ".in-use"


@dataclass(frozen=True)
class DriveManifest:
    started: str  # ISO 8601, in local time with its offset
    person: str = ""
    condition: str = ""
    day: int = 1  # as the study's labels count this person's days
    synthetic: bool = False  # the signals were not read from whoever drove
    software_version: str = __version__
    arguments: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # by node


@dataclass(frozen=True)
class DriveFolder:
    root: Path

    @property
    def is_drive(self) -> bool:
        return (self.root / MANIFEST).is_file()

    @property
    def contents(self) -> Path:
        return self.root / "metadata.yaml"

    @property
    def journal(self) -> Path:
        return self.root / "trials.json"

    def model(self, role: str = "model") -> Path:
        return self.root / f"{role}.json"

    def parts(self) -> list[Path]:
        return sorted(self.root.glob("drive_*.mcap"), key=lambda path: (len(path.name), path.name))

    def next_part(self) -> Path:
        number = 0
        while (path := self.root / f"drive_{number}.mcap").exists():
            number += 1
        return path

    @cached_property
    def manifest(self) -> DriveManifest:
        path = self.root / MANIFEST
        require(
            self.is_drive,
            f"{self.root} is no recorded drive, as it has no {MANIFEST}: "
            "name a folder that record:=DIR or study:=DIR wrote",
        )
        values = read_manifest(path)
        try:
            return DriveManifest(**{key: values[key] for key in DriveManifest.__dataclass_fields__})
        except KeyError as error:
            raise UserError(f"{path} is damaged ({error} is missing): restore it") from None

    def write_manifest(self, manifest: DriveManifest) -> None:
        values = {"format": FORMAT, "version": VERSION} | asdict(manifest)
        write_private(self.root / MANIFEST, json.dumps(values, indent=2, ensure_ascii=False) + "\n")

    def claim(self) -> BinaryIO:
        """Keeps recorders and erasers apart, until it is closed or its process dies."""
        return self._locked(self.root / MANIFEST, fcntl.LOCK_EX)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps erasers away, also while the recorder is restarting and holds no claim.

        The folder itself cannot be the lock, since that guards the drive's labels.
        """
        path = self.root / _IN_USE
        path.touch(mode=0o600)
        with self._locked(path, fcntl.LOCK_SH):
            yield
            path.unlink(missing_ok=True)

    def check_not_in_use(self) -> None:
        with suppress(FileNotFoundError):
            self._locked(self.root / _IN_USE, fcntl.LOCK_EX).close()

    def _locked(self, path: Path, mode: int) -> BinaryIO:
        file = path.open("rb")
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise UserError(f"{self.root} is being recorded: end that drive first") from None
        return file
