"""Keeps one person's day of calibration on disk as it happens, so that it can always be resumed.

The journal, day-<n>.json, holds what labels.csv cannot: the rounds that are still to come, which
questions were skipped and which never asked, when each was answered, and how the games went. The
names of the fields of `Session` are its keys. The signals go into the folder day-<n>/, as one CSV
file for each channel.
"""

import json
import math
import os
import shutil
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.features.monitor import QualityMonitor
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats, Span
from affect_teleop.sources.source import SampleBatch
from affect_teleop.storage import VERSION, read_stored, write_private
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.labelling import (
    JournalStore,
    LabelRow,
    SelfReport,
    labelled_days,
    ratings_of,
)
from affect_teleop.study.protocol import CalibrationProtocol, PlannedEpoch, schedule
from affect_teleop.ui.traces import ChannelTraces

_RESUME_WITHIN_S = 2 * 3600  # after a longer break, the baseline no longer describes the person
_READ_EVERY_S = 0.1
_SYNC_EVERY_S = 2.0
_LOST_AFTER_S = 10.0  # longer than a radio's hiccup
_TAIL_BYTES = 1 << 20  # a power cut can leave this much of a file's end as zeros


@dataclass(frozen=True)
class SessionAnswer(SelfReport):
    """A self-report that was given after a round."""

    asked_s: float
    answered_s: float


@dataclass
class PlayedEpoch:
    """A round that has been played to its end."""

    condition: str
    start_s: float
    end_s: float
    successes: int
    failures: int
    level: float  # at its end; the next round of an adaptive condition starts there
    puzzles: list[str] = field(default_factory=list)
    replies: list[SessionAnswer] = field(default_factory=list)


@dataclass
class Session:
    """One person's day of calibration. Its times are on the clock of its recording."""

    person: str
    day: int
    place: int  # how many people came to the study before this one
    source: str  # the label of the signals' source
    seed: int
    rest_s: float
    questions: list[str]
    plan: list[PlannedEpoch]
    started_unix_s: float = field(default_factory=time.time)
    baseline_s: tuple[float, float] | None = None
    played: list[PlayedEpoch] = field(default_factory=list)
    is_finished: bool = False  # the training has been done too

    @property
    def remaining(self) -> list[PlannedEpoch]:
        """The rounds that are still to be played."""
        return self.plan[len(self.played) :]

    @property
    def unanswered(self) -> list[str]:
        """The questions that are still open on the last round."""
        return self.questions[len(self.played[-1].replies) :] if self.played else []

    @property
    def is_fully_rated(self) -> bool:
        """Whether every round has been played and every question put."""
        return not (self.remaining or self.unanswered)


def load_sessions(study: StudyFolder, person: str) -> list[Session]:
    """The person's sessions, by day."""
    paths = study.recordings(person).glob("day-*.json")
    return sorted((read_stored(Session, path) for path in paths), key=lambda session: session.day)


class SessionStore(JournalStore[Session]):
    """Keeps a session's journal on disk, and its baseline and rounds in the study's labels.

    `earlier` are the person's sessions before this one.
    """

    def __init__(self, study: StudyFolder, session: Session, earlier: list[Session]) -> None:
        self.study = study
        self.recording = study.recordings(session.person) / f"day-{session.day}"
        self._earlier = earlier
        super().__init__(session, self.recording.with_suffix(".json"), [study], may_be_edited=True)

    def history(self) -> list[PlayedEpoch]:
        """All the rounds that this person has played, on any day."""
        return [epoch for session in (*self._earlier, self.journal) for epoch in session.played]

    def resume_at_s(self) -> float:
        """The time at which the recording goes on now. A break stays in it as a gap."""
        recorded_s = _recorded_until_s(self.recording)
        if recorded_s is None:
            return 0.0
        session = self.journal
        labelled_s = session.played[-1].end_s if session.played else 0.0
        return math.ceil(max(time.time() - session.started_unix_s, recorded_s, labelled_s)) + 1.0

    def can_resume(self, protocol: CalibrationProtocol, source: str) -> bool:
        """Whether this unfinished session can go on now, with the source of this label."""
        session = self.journal
        recorded_s = _recorded_until_s(self.recording)
        if recorded_s is None:
            return False
        if session.baseline_s is None:  # nothing is lost by changing to another protocol
            is_same_plan = session.plan == schedule(protocol, session.place, session.day)
            if not is_same_plan:
                return False
        if session.is_fully_rated:
            return True  # only the training is left, and that can wait
        return session.source == source and self.resume_at_s() - recorded_s <= _RESUME_WITHIN_S

    def discard(self) -> None:
        """Delete the session's recording and journal."""
        shutil.rmtree(self.recording)
        self.recording.with_suffix(".json").unlink()

    def label_rows(self) -> list[LabelRow | None]:
        session = self.journal
        rows: list[LabelRow | None] = []
        if session.baseline_s:
            rows.append(self._row(session.baseline_s, "baseline", {}))
        for epoch in session.played:
            span_s = (epoch.start_s, epoch.end_s)
            rows.append(self._row(span_s, epoch.condition, ratings_of(epoch.replies)))
        return rows

    def describe_recording(self) -> None:
        manifest: dict[str, object] = {"version": VERSION, "synthetic": self.study.is_synthetic()}
        if self.journal.baseline_s:
            manifest["baseline_s"] = self.journal.baseline_s
        write_private(self.recording / "recording.json", json.dumps(manifest) + "\n")

    def _row(self, span_s: Span, condition: str, ratings: dict[str, float]) -> LabelRow:
        session = self.journal
        start_s, end_s = span_s
        epoch = Epoch(
            session.person, session.day, self.recording, start_s, end_s, condition, ratings
        )
        return LabelRow(epoch, session.questions)


def open_session(
    study: StudyFolder,
    person: str,
    protocol: CalibrationProtocol,
    source: str,
    *,
    may_resume: bool = True,
) -> SessionStore:
    """Open the person's unfinished session if it can go on, and otherwise begin their next day."""
    days_in_labels = labelled_days(study, person)
    sessions = load_sessions(study, person)
    place = sessions[0].place if sessions else len(set(study.people()) - {person})
    if sessions and not sessions[-1].is_finished:
        unfinished = SessionStore(study, sessions[-1], sessions[:-1])
        unfinished.save()  # a crash may have come between a rating and its row
        if may_resume and unfinished.can_resume(protocol, source):
            return unfinished
        if unfinished.journal.baseline_s is None:  # it never got as far as a rest, so it is no day
            unfinished.discard()
            sessions.pop()

    day = max([0, *days_in_labels, *(session.day for session in sessions)]) + 1
    while (study.recordings(person) / f"day-{day}").exists():
        day += 1
    session = Session(
        person=person,
        day=day,
        place=place,
        source=source,
        seed=protocol.seed,
        rest_s=protocol.baseline_s,
        questions=list(protocol.questions),
        plan=schedule(protocol, place, day),
    )
    store = SessionStore(study, session, sessions)
    store.write_journal()
    store.save()
    return store


class CalibrationSource(Protocol):
    """The part of a `Source` that a calibration uses."""

    label: str
    is_synthetic: bool
    is_live: bool

    def read(self, now_s: float) -> SampleBatch: ...

    def close(self) -> None: ...


class SensorRecorder:
    """Reads the sensors during a session, writes their samples, and watches their quality.

    The samples go into `folder`, where the source's time 0 becomes `start_s`.

    Attributes
    ----------
    time_s
        The present, on the clock of the recording.
    reasons
        For each channel, why it is unusable now. It is empty for a good channel, and None for one
        that has not been checked yet.
    """

    def __init__(self, source: CalibrationSource, folder: Path, start_s: float) -> None:
        self.source = source
        self.quality = QualityMonitor()
        self.traces = ChannelTraces()
        self.time_s = start_s
        self.reasons: dict[str, str | None] = {}
        self._files = _SignalFiles(folder)
        self._start_s = start_s
        self._last_sample_s = start_s
        # These are on the clock that `poll` is given.
        self._read_at_s = -math.inf
        self._synced_at_s = -math.inf
        self._heard_at_s = -math.inf
        self._usable_at_s = math.inf

    @property
    def usable_channels(self) -> list[str]:
        """The channels that show a body now, and of which the source reports nothing wrong."""
        return [name for name in self.quality.usable_channels() if self.reasons.get(name) == ""]

    @property
    def has_gone_bad(self) -> bool:
        """Whether there was a usable channel, and has been none for 10 s."""
        return self._read_at_s - self._usable_at_s > _LOST_AFTER_S

    @property
    def is_lost(self) -> bool:
        """Whether every sensor has been silent for 10 s."""
        return self._read_at_s - self._heard_at_s > _LOST_AFTER_S

    def span_since(self, start_s: float) -> Span | None:
        """The recorded time from `start_s` until now, or None if the sensors have been lost."""
        end_s = round(min(self.time_s, self._last_sample_s), 3)
        return (start_s, end_s) if end_s > start_s and not self.is_lost else None

    def poll(self, now_s: float) -> None:
        """Read the source if that is due. Call this on every frame."""
        if now_s - self._read_at_s < _READ_EVERY_S:
            return
        self._read_at_s = now_s
        batch = self.source.read(now_s)
        self._record(batch, now_s)
        self.quality.update(batch.samples, batch.until_s)
        self.reasons = self.traces.reasons(self.quality.reasons | batch.faults, now_s)
        if self.usable_channels:
            self._usable_at_s = now_s
        for note in batch.notes:
            print(note, file=sys.stderr)
        if batch.has_ended:
            raise UserError(
                f"the {self.source.label} ended before the session did: all ratings so far are "
                "saved; use a longer recording or a shorter protocol"
            )

    def close(self) -> None:
        """Put all samples on the disk. The source stays open."""
        self._files.close()

    def _record(self, batch: SampleBatch, now_s: float) -> None:
        for channel, (times_s, values) in batch.samples.items():
            if len(times_s):
                self._heard_at_s = now_s
                self._last_sample_s = max(self._last_sample_s, self._start_s + float(times_s[-1]))
                self._files.append(channel, times_s + self._start_s, values)
                self.traces.push(channel, times_s, values, now_s)
        self.time_s = round(self._start_s + batch.until_s, 3)
        if now_s - self._synced_at_s >= _SYNC_EVERY_S:
            self._synced_at_s = now_s
            self._files.start_sync()


class _SignalFiles:
    """A CSV file for each channel, which is only ever appended to.

    Rows reach the operating system at once, which survives a crash. They reach the disk at each
    sync, which survives a power cut.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, BinaryIO] = {}
        self._disk_thread = ThreadPoolExecutor(1)  # so that a slow disk never stalls a game
        self._sync: Future[None] | None = None

    def append(self, channel: str, times_s: Floats, values: Floats) -> None:
        if channel not in self._files:
            self._files[channel] = self._open(channel)
        # Formatting all rows in one operation is much faster than a loop over them.
        rows_format = b"%.6f,%.9g\n" * len(times_s)
        numbers = np.column_stack([times_s, values]).ravel().tolist()
        self._files[channel].write(rows_format % tuple(numbers))
        self._files[channel].flush()

    def start_sync(self) -> None:
        if self._sync is not None:
            if not self._sync.done():
                return
            self._sync.result()  # this raises the error of a failing disk, to end the session
        self._sync = self._disk_thread.submit(_sync_files, list(self._files.values()))

    def close(self) -> None:
        self._disk_thread.shutdown()
        _sync_files(list(self._files.values()))
        for file in self._files.values():
            file.close()

    def _open(self, channel: str) -> BinaryIO:
        path = self._folder / f"{channel}.csv"
        path.touch(mode=0o600)
        file = path.open("ab")
        if not file.tell():
            file.write(f"time_s,{channel}\n".encode())
        return file


def _sync_files(files: list[BinaryIO]) -> None:
    for file in files:
        os.fsync(file.fileno())


def _recorded_until_s(folder: Path) -> float | None:
    """The time of a recording's last sample, or None if it has none.

    This also mends the files: what a crash left of an unfinished row is cut off.
    """
    last_times_s = []
    for path in folder.glob("*.csv"):
        with path.open("rb+") as file:
            tail_start = file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
            whole_rows, newline, _ = file.read().rpartition(b"\n")
            file.truncate(tail_start + len(whole_rows) + len(newline))
        _, has_two_rows, last_row = whole_rows.rpartition(b"\n")
        if has_two_rows:
            last_times_s.append(float(last_row.split(b",")[0]))
        elif tail_start == 0:
            path.unlink()  # it holds at most its header
    return max(last_times_s, default=None)
