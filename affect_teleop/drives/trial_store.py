"""Keeps a drive's journal on disk, and its ratings in the drive's labels and the study's.

What happened in a drive's trials. It is saved at every change, apart from the bag.
"""

import copy
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.errors import UserError
from affect_teleop.signals.labels import Epoch
from affect_teleop.storage import VERSION, read_manifest, write_private
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.labelling import put_epoch


@dataclass(frozen=True)
class Moment:
    unix_s: float  # the bag's clock
    steady_s: float  # the monotonic clock, which limits are timed by
    signal_s: float | None  # the clock of the samples and labels; None without physiology


@dataclass
class Trial:
    number: int
    condition: str
    adapt: bool
    started: Moment
    ended: Moment | None = None
    ended_by: str = ""  # the time limit, or the experimenter
    driven_s: float = 0.0  # of its limit, with what earlier drives used; kept up while it runs


@dataclass(frozen=True)
class Marker:
    text: str
    at: Moment


@dataclass(frozen=True)
class Answer:
    question: str
    value: int | None  # None when skipped
    at: Moment


@dataclass
class Prompt:
    trial: int  # the one running, or else the last one; 0 before the first
    condition: str
    questions: list[str]
    asked: Moment
    covers_s: float  # how long before that it rates
    window_s: list[float] | None  # the same on the signals' clock, if it holds any
    answers: list[Answer] = field(default_factory=list)

    @property
    def unanswered(self) -> list[str]:
        return self.questions[len(self.answers) :]

    @property
    def closed(self) -> Moment | None:
        return None if self.unanswered else self.answers[-1].at

    @property
    def ratings(self) -> dict[str, float]:
        return {each.question: float(each.value) for each in self.answers if each.value is not None}


@dataclass
class TrialJournal:
    trials: list[Trial] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    plan: list[dict[str, Any]] = field(default_factory=list)  # its outline, once a trial has begun


_PARTS = {"trials": Trial, "prompts": Prompt, "markers": Marker, "answers": Answer}
_MOMENTS = ("started", "ended", "asked", "at")


def save_journal(journal: TrialJournal, path: Path) -> None:
    values = {"version": VERSION} | asdict(journal)
    write_private(path, json.dumps(values, indent=1) + "\n")


def load_journal(path: Path) -> TrialJournal:
    """Empty if nothing has happened."""
    values = read_manifest(path)
    values.pop("version", None)
    try:
        journal: TrialJournal = _built(TrialJournal, values)
    except (TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({error}): restore it") from None
    return journal


def _built(kind: Any, values: dict[str, Any]) -> Any:
    for name, value in values.items():
        if name in _PARTS:
            values[name] = [_built(_PARTS[name], each) for each in value]
        elif name in _MOMENTS and value:
            values[name] = Moment(**value)
    return kind(**values)


NAMELESS = "operator"  # labels need a person


class TrialStore:
    def __init__(self, drive: DriveFolder, study: str, *, has_ended: bool = False) -> None:
        self.journal = load_journal(drive.journal)
        self._drive, self._manifest = drive, drive.manifest
        self._studies = [StudyFolder(drive.root), *([StudyFolder(Path(study))] if study else [])]
        self._saved = copy.deepcopy(self.journal)
        # A crash may have come between a rating and its row, but once the drive has ended,
        # somebody may have edited the rows.
        self._labelled = dict(enumerate(self._saved.prompts[:-1] if has_ended else []))

    def save(self) -> str:
        """Why something is not on disk yet, or nothing. Calling it again tries again."""
        try:
            if not self.is_saved:
                save_journal(self.journal, self._drive.journal)
                self._saved = copy.deepcopy(self.journal)
            for place, prompt in enumerate(self._saved.prompts):
                if prompt != self._labelled.get(place):
                    self._label(prompt)
                    self._labelled[place] = prompt
        except (OSError, UserError) as error:
            return f"NOT SAVED, trying again: {error}"
        return ""

    @property
    def is_saved(self) -> bool:
        return self.journal == self._saved

    def _label(self, prompt: Prompt) -> None:
        if not (prompt.window_s and prompt.ratings):
            return
        manifest, (start_s, end_s) = self._manifest, prompt.window_s
        person, condition = manifest.person or NAMELESS, prompt.condition or "drive"
        epoch = Epoch(person, manifest.day, self._drive.root, start_s, end_s, condition)
        # The drive is a study of its own, which tells `train` the ratings' scale.
        self._studies[0].prepare(is_synthetic=manifest.synthetic)
        for study in self._studies:
            put_epoch(study, replace(epoch, ratings=prompt.ratings), prompt.questions)
