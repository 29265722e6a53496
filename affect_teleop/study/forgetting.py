"""Finding and erasing all that a study, and this computer, keep of one person."""

import csv
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.models.live.baselines import stored_baselines
from affect_teleop.models.model import Provenance
from affect_teleop.models.model_file import load_model
from affect_teleop.signals.bag.folder import MANIFEST, DriveFolder
from affect_teleop.signals.labels import read_labels, write_labels
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.labelling import read_epochs


@dataclass
class Holdings:
    person: str
    paths: dict[Path, str] = field(default_factory=dict)  # to be erased, and what each is
    label_rows: int = 0
    left: list[Path] = field(default_factory=list)  # their recordings, shared or kept elsewhere
    pupils: list[Path] = field(default_factory=list)  # models that were fitted on several people

    def add(self, path: Path, what: str) -> None:
        if (path.exists() or path.is_symlink()) and not self.covers(path):
            self.paths[path] = what

    def covers(self, path: Path) -> bool:
        return any(path.is_relative_to(known) for known in self.paths)

    def listing(self) -> list[str]:
        rows = [f"{self.label_rows} of the rows in labels.csv"] if self.label_rows else []
        return [f"{path}  ({what})" for path, what in self.paths.items()] + rows


def find_holdings(study: StudyFolder, person: str) -> Holdings:
    holdings = Holdings(person)
    holdings.add(study.recordings(person), "calibration")
    holdings.add(study.drives(person), "drives, with their reports and exports")
    holdings.add(study.model(person), "model")
    linked = [path.resolve() for path in study.drives(person).glob("*") if path.is_symlink()]
    for drive in map(DriveFolder, [*linked, *(p.parent for p in study.root.rglob(MANIFEST))]):
        if not holdings.covers(drive.root) and drive.is_drive and drive.manifest.person == person:
            holdings.add(drive.root, "drive")
    _find_labelled(study, holdings)
    for path, origin in _models(study):
        if origin.person == person:
            holdings.add(path, "model")
        elif origin.people > 1 and not holdings.covers(path):
            holdings.pupils.append(path)
    for path in study.root.rglob("*.csv"):
        if not holdings.covers(path) and _is_export_of(path, person):
            holdings.add(path, "export")
    for path in stored_baselines(person):
        holdings.add(path, "baseline")
    # Erasing a link erases nothing, and what it leads to need not be theirs alone.
    links = [
        each for path in holdings.paths for each in (path, *path.rglob("*")) if each.is_symlink()
    ]
    erased = [path.resolve() for path in holdings.paths if not path.is_symlink()]
    targets = (link.resolve() for link in links if link.exists())
    holdings.left += [path for path in targets if not any(map(path.is_relative_to, erased))]
    return holdings


def erase(study: StudyFolder, holdings: Holdings) -> None:
    """Refused as a whole while the person is being calibrated or recorded."""
    with ExitStack() as claims:
        if study.recordings(holdings.person).exists():
            claims.enter_context(study.claimed(holdings.person))
        for manifest in {m.resolve() for path in holdings.paths for m in path.rglob(MANIFEST)}:
            claims.enter_context(DriveFolder(manifest.parent).claim())
        if holdings.label_rows:
            _erase_rows(study, holdings.person)
        for path in holdings.paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def _find_labelled(study: StudyFolder, holdings: Holdings) -> None:
    epochs = read_epochs(study)
    theirs = [epoch for epoch in epochs if epoch.person == holdings.person]
    others = {epoch.recording.resolve() for epoch in epochs if epoch.person != holdings.person}
    holdings.label_rows = len(theirs)
    for path in dict.fromkeys(epoch.recording for epoch in theirs):
        place = path.resolve()
        is_shared = any(other.is_relative_to(place) for other in others)
        if study.root.resolve() in place.parents and not is_shared:
            holdings.add(path, "recording")
        elif not holdings.covers(path):
            holdings.left.append(path)


def _models(study: StudyFolder) -> Iterator[tuple[Path, Provenance]]:
    for path in sorted(study.root.rglob("*.json")):
        with suppress(UserError):  # most are no models
            yield path, load_model(path).trained_on


def _is_export_of(path: Path, person: str) -> bool:
    with path.open(newline="", errors="replace") as file:
        if not file.readline(100).startswith("person,day,drive,"):
            return False
        return any(row[:1] == [person] for row in csv.reader(file))


def _erase_rows(study: StudyFolder, person: str) -> None:
    with study.locked():
        labels = read_labels(study.labels)
        if others := [epoch for epoch in labels.epochs if epoch.person != person]:
            write_labels(study.labels, others, labels.columns)
        else:
            study.labels.unlink()
