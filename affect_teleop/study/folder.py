"""Where a study keeps what. Light, so that any command or node may import it.

study.json                        its format, version, and whether it is synthetic
labels.csv                        a row per baseline and rated epoch
recordings/<person>/day-<n>/      a calibration sitting's signals
recordings/<person>/day-<n>.json  that sitting's plan and answers
models/<person>.json
drives/<person>/
baselines/<person>@<setup>.json   the resting values of their latest drive
outputs.json                      whose data each model, report and export holds
unerased/<person>.json            what `forget` had to leave, until it has gone
"""

import fcntl
import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.errors import UserError, require
from affect_teleop.models.live.baselines import baseline_folder
from affect_teleop.signals.labels import person_key
from affect_teleop.storage import VERSION, make_private_folder, read_manifest, write_private

_FORMAT = "affect_teleop study"
_PERSON = re.compile(r"[^\W_][\w.-]{0,39}")
_PER_PERSON_FOLDERS = ("recordings", "drives")


@dataclass(frozen=True)
class StudyFolder:
    root: Path

    @property
    def labels(self) -> Path:
        return self.root / "labels.csv"

    @property
    def manifest(self) -> Path:
        return self.root / "study.json"

    @property
    def outputs(self) -> Path:
        return self.root / "outputs.json"

    @property
    def baselines(self) -> Path:
        return baseline_folder(self.root)

    @property
    def unerased(self) -> Path:
        return self.root / "unerased"

    @property
    def is_study(self) -> bool:
        """Whether we made this folder as a study. A rated drive has a study's manifest too."""
        is_ours = (
            os.access(self.manifest, os.R_OK) and _FORMAT.encode() in self.manifest.read_bytes()
        )
        return is_ours and not DriveFolder(self.root).is_drive

    def recordings(self, person: str) -> Path:
        return self.root / "recordings" / self.check_person(person)

    def model(self, person: str) -> Path:
        return self.root / "models" / f"{self.check_person(person)}.json"

    def drives(self, person: str) -> Path:
        return self.root / "drives" / self.check_person(person)

    def people(self) -> list[str]:
        """Everybody who has recordings or drives of their own here."""
        paths = (path for name in _PER_PERSON_FOLDERS for path in (self.root / name).glob("*"))
        return sorted({path.name for path in paths if path.is_dir()})

    def check_person(self, person: str) -> str:
        """An ID becomes a file name, so it can hold nothing that leads out of the study."""
        require(
            _PERSON.fullmatch(person) is not None,
            f"{person!r} cannot be a person's ID: use up to 40 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit, such as P01",
        )
        check_spelling(person, self.people())
        return person

    def is_synthetic(self) -> bool:
        return bool(read_manifest(self.manifest).get("synthetic"))

    def prepare(self, *, is_synthetic: bool) -> None:
        """Create the study, or check that data of this kind belongs in it."""
        require(not self.root.is_file(), f"{self.root} is a file: name a folder as the study")
        make_private_folder(self.root)
        with self.locked():
            is_new = not (self.manifest.exists() or self.labels.exists())
            if is_new:
                manifest = {
                    "format": _FORMAT,
                    "version": VERSION,
                    "synthetic": is_synthetic,
                }
                write_private(self.manifest, json.dumps(manifest, indent=2) + "\n")
            elif self.is_synthetic() != is_synthetic:
                held, given = (
                    ("real", "synthetic or replayed") if is_synthetic else ("synthetic", "real")
                )
                raise UserError(
                    f"{self.root} is a {held} study, and {given} data is never mixed into one: "
                    "name another folder as the study"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this, briefly, from reading a file that people share to writing it back."""
        with _flock(self.root, fcntl.LOCK_EX):
            yield

    @contextmanager
    def claimed(self, person: str) -> Iterator[None]:
        """Keeps other programs off this person's recordings, until it ends or its process dies."""
        with self.claimed_folder(make_private_folder(self.recordings(person))):
            yield

    @contextmanager
    def claimed_folder(self, folder: Path) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                stack.enter_context(_flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
            except BlockingIOError:
                raise UserError(
                    f"{folder.name} is being calibrated in another window: "
                    "finish or close that first"
                ) from None
            yield


def id_key(person: str) -> str:
    """The same for all spellings of an ID, as typed or as a file system stores it. Never empty."""
    return person_key(unicodedata.normalize("NFC", person)) or "0"


def check_spelling(person: str, people: Collection[str]) -> None:
    """Labels that spell one ID in two ways are refused whole, and for everybody."""
    for known in () if person in people else people:
        require(
            person_key(known) != person_key(person),
            f"the study already has {known}: type that, or an ID that differs in more than its "
            "letter case and leading zeros",
        )


@contextmanager
def _flock(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
