"""What a study holds of one person: what will be erased, and what stays and why."""

import json
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from urllib.parse import quote

from affect_teleop.storage import VERSION, write_private
from affect_teleop.study.folder import StudyFolder, id_key
from affect_teleop.study.labelling import Row, Sheet
from affect_teleop.study.outputs import Output


class Reason(Enum):
    """Why a file stays although it may hold the person's data, as the heading of a list."""

    SHARED = "These are not the study's alone, or not {person}'s alone; erase them yourself:"
    MODEL = "These models stay, and may have learnt from {person}; train them again:"
    REPORT = "These reports may show {person}; erase them, and write them again:"
    MENTION = "These name {person}, and are not ours to change; edit or erase them yourself:"
    UNKNOWN = "These do not say whose data they hold; erase those of {person} yourself:"
    STUDY = "These are studies of their own, which may hold {person}; run forget on each:"
    BASELINE = "These baselines name no study; erase them yourself if they are of this {person}:"
    NOTE = "This note makes forget name those again while they exist; delete it when you are done:"


@dataclass
class Holdings:
    person: str  # as `id_key` gives it
    listed: dict[Path, str] = field(
        default_factory=dict
    )  # files or whole folders, and what they are
    files: list[Path] = field(default_factory=list)  # every file and link to be erased
    rows: dict[Path, int] = field(default_factory=dict)  # how many to take out of each table
    left: dict[Path, Reason] = field(default_factory=dict)
    noted: list[Path] = field(default_factory=list)  # of those, the ones known only by what will go
    records: list[Path] = field(default_factory=list)  # the study's own notes on the person

    def listing(self) -> list[str]:
        return [
            *(f"{path}  ({what})" for path, what in self.listed.items()),
            *(f"{count} of the rows in {path}" for path, count in self.rows.items()),
            *(f"what {path} notes of them" for path in self.records),
        ]


def rows_of(sheet: Sheet, person: str) -> list[Row]:
    return [row for row in sheet.rows if id_key(sheet.person(row)) == person]


def is_in(output: Output, person: str) -> bool:
    return person in map(id_key, output.people)


def note_path(study: StudyFolder, person: str) -> Path:
    return study.unerased / f"{quote(person, safe='')}.json"


def save_note(study: StudyFolder, holdings: Holdings) -> None:
    """Paths within the study are relative, so that it can be moved."""
    root = study.root
    paths = [path.relative_to(root) if root in path.parents else path for path in holdings.noted]
    content = {"version": VERSION, "paths": list(map(str, paths))}
    write_private(note_path(study, holdings.person), json.dumps(content, indent=1) + "\n")
