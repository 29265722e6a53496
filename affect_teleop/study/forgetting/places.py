"""Whose a file is by where it lies: in a person's folder, a drive, or a labelled recording."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from affect_teleop.bag.folder import MANIFEST, DriveFolder
from affect_teleop.errors import UserError
from affect_teleop.models.live.baselines import baseline_owner
from affect_teleop.storage import finished_path
from affect_teleop.study.folder import StudyFolder, id_key
from affect_teleop.study.labelling import Sheet, recording_of

_PERSONAL_FOLDERS = {"recordings": "calibration", "drives": "drives, with reports and exports"}


def located(path: Path) -> Path:
    """The one spelling of a path that is used here. A link stays a link."""
    return path.parent.resolve() / path.name if path.name not in ("", "..") else path.resolve()


def files_under(folder: Path) -> Iterator[Path]:
    """Files and links. A study within, a git history and a locked folder are given whole."""
    with suppress(FileNotFoundError):  # other commands may be at work
        for path in sorted(folder.iterdir()):
            is_open = path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK | os.X_OK)
            if is_open and path.name != ".git" and not StudyFolder(path).is_study:
                yield from files_under(path)
            else:
                yield path


class Places:
    """People go by `id_key` here."""

    def __init__(self, study: StudyFolder, labels: Sheet, person: str) -> None:
        self._study, self._person = study, person
        self._owners: dict[Path, set[str]] = defaultdict(set)
        self._personal_folders: set[Path] = set()
        self.theirs: dict[Path, str] = {}  # what each of this person's places is
        self.people = {person, *(id_key(labels.person(row)) for row in labels.rows)}
        # The study's own folders may be links to a larger disk.
        links = [study.root / name for name in (*_PERSONAL_FOLDERS, "models")]
        self.linked_folders = [link for link in links if link.is_symlink() and link.is_dir()]
        self._roots = [study.root, *(link.resolve() for link in self.linked_folders)]
        self.files = list(dict.fromkeys(file for root in self._roots for file in files_under(root)))
        self._add_drives()
        self._add_named()
        self._add_labelled(labels)

    def owners(self, path: Path) -> set[str]:
        return {owner for place in (path, *path.parents) for owner in self._owners.get(place, ())}

    def is_filed(self, path: Path) -> bool:
        """Whether it is part of a drive, sitting or recording, and not just put beside them."""
        goal = finished_path(path)
        is_sitting = any(each.match("day-*") for each in (goal, *goal.parents))
        places = (place for place in (path, *path.parents) if place in self._owners)
        return is_sitting or any(place not in self._personal_folders for place in places)

    def name_of(self, path: Path) -> str:
        """Without the folders above the study, whose names say nothing about it."""
        return str(path.relative_to(next(root for root in self._roots if root in path.parents)))

    def is_inside(self, path: Path) -> bool:
        return any(root in path.parents for root in self._roots)

    def _add(self, path: Path, owner: str, what: str) -> None:
        self._owners[path].add(owner)
        if owner == self._person:
            self.theirs.setdefault(path, what)

    def _add_drives(self) -> None:
        """A drive says who drove, so it is known anywhere in the study.

        One that lies elsewhere is the study's only if it is linked as `record:=DIR` links it.
        """
        filed = self._study.root.glob("drives/*/*")
        links = [
            located(path) for path in filed if path.is_symlink() and not path.parent.is_symlink()
        ]
        folders = [path.parent for path in self.files if path.name == MANIFEST]
        for path in (*folders, *links):
            with suppress(UserError):  # no drive, or a damaged one
                if not (driver := DriveFolder(path).manifest.person):
                    continue
                self.people.add(owner := id_key(driver))
                self._add(path, owner, "drive")
                if path.is_symlink() and not self.is_inside(target := path.resolve()):
                    self._add(target, owner, "drive")
                    self.files += files_under(target) if owner == self._person else ()

    def _add_named(self) -> None:
        """A folder such as recordings/monday is named after no person, and says nothing."""
        root = self._study.root
        sittings = root.glob("recordings/*/day-*.json")
        self.people |= {id_key(path.parent.name) for path in sittings}
        for name, what in _PERSONAL_FOLDERS.items():
            for path in sorted(root.glob(f"{name}/*")):
                if id_key(path.name) in self.people:
                    self._add(located(path), id_key(path.name), what)
                    self._personal_folders.add(located(path))
        for path in sorted(root.glob("models/*")):
            model = finished_path(path)
            if model.suffix == ".json" and id_key(model.stem) in self.people:
                self._add(located(path), id_key(model.stem), "model")
        for path in sorted(self._study.baselines.glob("*")):
            if resting := baseline_owner(path):
                self._add(located(path), id_key(resting), "baseline")

    def _add_labelled(self, labels: Sheet) -> None:
        recordings = {
            (recording_of(self._study, labels, row), id_key(labels.person(row)))
            for row in labels.rows
            if labels.cell(row, "recording")
        }
        for recording, owner in sorted(recordings):
            for path in _parts_of(recording):
                if path.resolve() in self._roots or path.resolve() in self._study.root.parents:
                    continue  # a whole study is nobody's recording
                self._personal_folders.discard(located(path))
                self._add(located(path), owner, "recording")
                self._add(path.resolve(), owner, "recording")


def _parts_of(recording: Path) -> list[Path]:
    """A WFDB record is a header and a signal file, and goes by either or by its bare name."""
    is_part = recording.suffix in (".hea", ".dat")
    record = recording.with_suffix("") if is_part else recording
    parts = [Path(f"{record}.hea"), Path(f"{record}.dat")]
    return parts if parts[0].is_file() and not recording.is_dir() else [recording]
