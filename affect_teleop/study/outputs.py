"""Models, reports and exports: a study notes whose data each holds, so that `forget` can tell.

Most of these files name nobody, and `-o` puts them anywhere. An entry goes by the file's digest,
so it still fits after a move or a copy, and fits nothing that a user has put in the file's place.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from affect_teleop.bag.folder import MANIFEST, DriveFolder
from affect_teleop.errors import UserError, require
from affect_teleop.signals.labels import read_labels
from affect_teleop.storage import VERSION, private_draft, read_manifest, write_private
from affect_teleop.study.folder import StudyFolder

_FORMAT = "affect_teleop outputs"
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Output:
    path: str  # where in the study it was written
    people: list[str]
    size_bytes: int = 0
    sha256: str = ""  # empty while it is a draft


def read_outputs(study: StudyFolder) -> list[Output]:
    """Oldest first."""
    try:
        return [Output(**entry) for entry in read_manifest(study.outputs).get("files", [])]
    except TypeError as error:
        raise UserError(f"{study.outputs} is damaged ({error}): restore or remove it") from None


def write_outputs(study: StudyFolder, outputs: list[Output]) -> None:
    """The caller holds the study's lock, since before it read them."""
    if outputs:
        content = {"format": _FORMAT, "version": VERSION, "files": list(map(asdict, outputs))}
        write_private(study.outputs, json.dumps(content, indent=1, ensure_ascii=False) + "\n")
    else:
        study.outputs.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


class Origin:
    """The drives or labels that outputs are made from. Take it before reading them.

    `forget` waits for no command. It first erases a person's drives, recordings and rows, and then
    looks for outputs again. So an output is either written in time to be found, or refused here.
    """

    def __init__(self, *, drives: Iterable[DriveFolder] = (), labels: Iterable[Path] = ()) -> None:
        self._labels = list(labels)
        epochs = [epoch for path in self._labels for epoch in read_labels(path, ()).epochs]
        self._labelled = {epoch.person for epoch in epochs}
        self._drivers = {drive.root / MANIFEST: drive.manifest.person for drive in drives}
        recordings = {epoch.recording for epoch in epochs if epoch.recording.exists()}
        self._files = [*self._drivers, *recordings]

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Gives a draft to write to, which takes the place of `path` if nobody was erased."""
        study, place = _study_around(path)
        if study is None:
            self._people()
            with private_draft(path) as draft:
                yield draft
                self._people()
                draft.replace(path)
            return
        with study.locked():
            begun = Output(place, self._people())
            write_outputs(study, [*read_outputs(study), begun])
        with private_draft(path) as draft:
            yield draft
            with study.locked():
                done = replace(begun, people=self._people(), size_bytes=draft.stat().st_size)
                done = replace(done, sha256=sha256_of(draft))
                others = [each for each in read_outputs(study) if each not in (begun, done)]
                write_outputs(study, [*others, done])
                draft.replace(path)

    def _people(self) -> list[str]:
        """Everybody who may have been read. It refuses if one of them has gone since."""
        labels = [read_labels(path, ()) for path in self._labels if path.exists()]
        labelled = {epoch.person for each in labels for epoch in each.epochs}
        require(
            self._labelled <= labelled and all(path.exists() for path in self._files),
            "somebody's data was erased while this command ran, so its result is not saved: "
            "run it again",
        )
        return sorted(labelled | set(self._drivers.values()))


def _study_around(path: Path) -> tuple[StudyFolder | None, str]:
    """The study that the path lies in, as it is spelled or through links, and its place there."""
    for spelling in (path.parent.resolve() / path.name, path.absolute()):
        for study in map(StudyFolder, spelling.parents):
            place = spelling.relative_to(study.root)
            if ".." not in place.parts and study.is_study:
                return study, place.as_posix()
    return None, ""
