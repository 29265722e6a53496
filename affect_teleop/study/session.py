"""One person's day of calibration: its plan and what has happened, saved at every change.

It knows what labels.csv cannot: what is still to come, which questions were skipped and which
never asked, when each was answered, and how the games went.

Keeps a sitting on disk as it happens, and finds the one to resume.
"""

import json
import math
import shutil
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.signals.labels import Epoch
from affect_teleop.storage import VERSION, read_manifest, write_private
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.labelling import labelled_days, put_epoch
from affect_teleop.study.monitor import recorded_until_s
from affect_teleop.study.protocol import PlannedEpoch, Protocol, schedule


@dataclass(frozen=True)
class Reply:
    question: str
    value: int | None  # None when skipped
    asked_s: float
    answered_s: float


@dataclass
class PlayedEpoch:
    condition: str
    start_s: float
    end_s: float
    successes: int
    failures: int
    level: float  # at its end; the next epoch of an adaptive condition starts there
    puzzles: list[str] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)


@dataclass
class Session:
    """Times are on the clock of its recording."""

    person: str
    day: int
    place: int  # how many people came to the study before this one
    source: str
    seed: int
    rest_s: float
    questions: list[str]
    plan: list[PlannedEpoch]
    started_unix_s: float = field(default_factory=time.time)
    baseline_s: list[float] | None = None
    played: list[PlayedEpoch] = field(default_factory=list)
    is_finished: bool = False

    @property
    def remaining(self) -> list[PlannedEpoch]:
        return self.plan[len(self.played) :]

    @property
    def unasked(self) -> list[str]:
        """The questions still open on the last epoch."""
        return self.questions[len(self.played[-1].replies) :] if self.played else []


def save_sitting(sitting: Session, path: Path) -> None:
    write_private(path, json.dumps({"version": VERSION, **asdict(sitting)}, indent=1) + "\n")


def load_sittings(folder: Path) -> list[Session]:
    return sorted(map(load_sitting, folder.glob("day-*.json")), key=lambda sitting: sitting.day)


def load_sitting(path: Path) -> Session:
    values = read_manifest(path)
    try:
        del values["version"]
        values["plan"] = [PlannedEpoch(**epoch) for epoch in values["plan"]]
        values["played"] = [
            PlayedEpoch(**epoch | {"replies": [Reply(**reply) for reply in epoch["replies"]]})
            for epoch in values["played"]
        ]
        return Session(**values)
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error!r}): restore or remove it") from error


_RESUME_WITHIN_S = 2 * 3600  # after a longer break, the baseline no longer describes the person


class Journal:
    def __init__(self, study: StudyFolder, sitting: Session, earlier: list[Session]) -> None:
        self.study, self.sitting = study, sitting
        self._earlier = earlier
        self.recording = study.recordings(sitting.person) / f"day-{sitting.day}"

    def history(self) -> list[PlayedEpoch]:
        """All that this person has played, on any day."""
        return [epoch for sitting in (*self._earlier, self.sitting) for epoch in sitting.played]

    def clock_s(self) -> float:
        """Where the recording goes on. A break stays in it as a gap."""
        until_s = recorded_until_s(self.recording)
        if until_s is None:
            return 0.0
        labelled_s = self.sitting.played[-1].end_s if self.sitting.played else 0.0
        return math.ceil(max(time.time() - self.sitting.started_unix_s, until_s, labelled_s)) + 1.0

    def add_baseline(self, start_s: float, end_s: float) -> None:
        self.sitting.baseline_s = [start_s, end_s]
        self.save()

    def add_epoch(self, epoch: PlayedEpoch) -> None:
        self.sitting.played.append(epoch)
        self.save()

    def add_reply(self, reply: Reply) -> None:
        self.sitting.played[-1].replies.append(reply)
        self.save()

    def finish(self) -> None:
        self.sitting.is_finished = True
        save_sitting(self.sitting, self.recording.with_suffix(".json"))

    def save(self) -> None:
        """The sitting first: the other files follow from it, and saving again mends them."""
        sitting = self.sitting
        save_sitting(sitting, self.recording.with_suffix(".json"))
        manifest = {"version": VERSION, "synthetic": self.study.is_synthetic()}
        baseline = {"baseline_s": sitting.baseline_s} if sitting.baseline_s else {}
        write_private(self.recording / "recording.json", json.dumps(manifest | baseline) + "\n")
        if sitting.played:
            last = sitting.played[-1]
            ratings = {r.question: float(r.value) for r in last.replies if r.value is not None}
            self._label(last.start_s, last.end_s, last.condition, ratings)
        elif sitting.baseline_s:
            self._label(sitting.baseline_s[0], sitting.baseline_s[1], "baseline", {})

    def _label(
        self, start_s: float, end_s: float, condition: str, ratings: dict[str, float]
    ) -> None:
        person, day = self.sitting.person, self.sitting.day
        epoch = Epoch(person, day, self.recording, start_s, end_s, condition, ratings)
        put_epoch(self.study, epoch, self.sitting.questions)


def open_journal(
    study: StudyFolder, person: str, protocol: Protocol, source: str, *, may_resume: bool = True
) -> Journal:
    """The person's unfinished sitting if it can go on, and otherwise their next day."""
    labelled = labelled_days(study, person)
    sittings = load_sittings(study.recordings(person))
    place = sittings[0].place if sittings else len(set(study.people()) - {person})
    if sittings and not sittings[-1].is_finished:
        last = Journal(study, sittings[-1], sittings[:-1])
        last.save()  # a crash may have come between a rating and its row
        if may_resume and _can_resume(last, protocol, source):
            return last
        if last.sitting.baseline_s is None:  # it never got past the sensors, and is no day
            shutil.rmtree(last.recording)
            last.recording.with_suffix(".json").unlink()
            sittings.pop()

    days = [each.day for each in sittings] + labelled
    day = max(days, default=0) + 1
    while (study.recordings(person) / f"day-{day}").exists():
        day += 1
    plan, questions = schedule(protocol, place, day), list(protocol.questions)
    sitting = Session(
        person, day, place, source, protocol.seed, protocol.baseline_s, questions, plan
    )
    journal = Journal(study, sitting, sittings)
    journal.save()
    return journal


def _can_resume(journal: Journal, protocol: Protocol, source: str) -> bool:
    sitting, until_s = journal.sitting, recorded_until_s(journal.recording)
    is_replanned = sitting.plan != schedule(protocol, sitting.place, sitting.day)
    if until_s is None or (sitting.baseline_s is None and is_replanned):
        return False
    if not (sitting.remaining or sitting.unasked):
        return True  # only the training is left, and that can wait
    return sitting.source == source and journal.clock_s() - until_s <= _RESUME_WITHIN_S
