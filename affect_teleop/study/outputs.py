"""Notes in a study's outputs.json whose data each model, report and export holds.

`forget` needs that list, because most of these files name nobody and can be written anywhere. An
entry identifies its file by a digest. It therefore still fits after a move or a copy, and does not
fit something else that a user has put in the file's place.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from affect_teleop.bag.folder import MANIFEST, DriveFolder
from affect_teleop.errors import require
from affect_teleop.signals.labels import Epoch, read_labels
from affect_teleop.storage import VERSION, private_draft, read_stored, write_private
from affect_teleop.study.folder import StudyFolder

_FORMAT = "affect_teleop outputs"
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class OutputEntry:
    """One file that a command has written into the study."""

    path: str  # where it was written, relative to the study
    people: list[str]  # an empty ID stands for the operator of a drive that named nobody
    size_bytes: int = 0
    sha256: str = ""  # empty while the file is still a draft


@dataclass(frozen=True)
class _OutputList:
    files: list[OutputEntry] = field(default_factory=list)


def read_outputs(study: StudyFolder) -> list[OutputEntry]:
    """The study's entries, oldest first."""
    return read_stored(_OutputList, study.outputs).files


def write_outputs(study: StudyFolder, entries: list[OutputEntry]) -> None:
    """Replace the study's entries. Hold the study's lock from reading them until now."""
    if entries:
        content = {"format": _FORMAT, "version": VERSION} | asdict(_OutputList(entries))
        write_private(study.outputs, json.dumps(content, indent=1, ensure_ascii=False) + "\n")
    else:
        study.outputs.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    """The digest of a file, in hexadecimal."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


class Origin:
    """The drives or labels that a command makes its outputs from. Create it before reading them.

    It also keeps an output from bringing back somebody who was erased while the command ran.
    `forget` waits for no command: it erases the person's drives, recordings and rows, and then
    searches for outputs again. So an output is either written in time to be found, or refused here.
    """

    def __init__(self, *, drives: Iterable[DriveFolder] = (), labels: Iterable[Path] = ()) -> None:
        self._labels = list(labels)
        epochs = _epochs_of(self._labels)
        self._rated_people = {epoch.person for epoch in epochs}
        self._files = {epoch.recording for epoch in epochs if epoch.recording.exists()}
        self._operators = set()
        for drive in drives:
            self._operators.add(drive.manifest.person)
            self._files.add(drive.root / MANIFEST)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Give a draft to write to. It then replaces `path`, unless somebody has been erased.

        If `path` lies in a study, the study gets an entry for it. The entry is made before the
        draft, so that `forget` also knows the draft of a command that was killed.
        """
        study = _study_around(path)
        if study is None:
            self._check_nobody_is_erased()
            with private_draft(path) as draft:
                yield draft
                self._check_nobody_is_erased()
                draft.replace(path)
            return

        folder, place = study
        with folder.locked():
            begun = OutputEntry(place, self._check_nobody_is_erased())
            write_outputs(folder, [*read_outputs(folder), begun])
        with private_draft(path) as draft:
            yield draft
            with folder.locked():
                people = self._check_nobody_is_erased()
                done = OutputEntry(place, people, draft.stat().st_size, sha256_of(draft))
                others = [entry for entry in read_outputs(folder) if entry not in (begun, done)]
                write_outputs(folder, [*others, done])
                draft.replace(path)

    def _check_nobody_is_erased(self) -> list[str]:
        """Give everybody whose data may have been read, or refuse if one of them has gone."""
        epochs = _epochs_of(path for path in self._labels if path.exists())
        rated_people = {epoch.person for epoch in epochs}
        require(
            self._rated_people <= rated_people and all(path.exists() for path in self._files),
            "somebody's data was erased while this command ran, so its result is not saved: "
            "run it again",
        )
        return sorted(rated_people | self._operators)


def _epochs_of(labels: Iterable[Path]) -> list[Epoch]:
    return [epoch for path in labels for epoch in read_labels(path, ()).epochs]


def _study_around(path: Path) -> tuple[StudyFolder, str] | None:
    """The study that a path lies in, with links followed or not, and the path relative to it."""
    for spelling in (path.parent.resolve() / path.name, path.absolute()):
        for study in map(StudyFolder, spelling.parents):
            place = spelling.relative_to(study.root)
            if ".." not in place.parts and study.is_study:
                return study, place.as_posix()
    return None
