"""One person's day of calibration: its plan and what has happened, saved at every change.

It knows what labels.csv cannot: what is still to come, which questions were skipped and which
never asked, when each was answered, and how the games went.
"""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.private_files import write_private
from affect_teleop.signals.manifest import VERSION, read_manifest
from affect_teleop.study.protocol import PlannedEpoch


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
class Sitting:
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


def save_sitting(sitting: Sitting, path: Path) -> None:
    write_private(path, json.dumps({"version": VERSION, **asdict(sitting)}, indent=1) + "\n")


def load_sittings(folder: Path) -> list[Sitting]:
    return sorted(map(load_sitting, folder.glob("day-*.json")), key=lambda sitting: sitting.day)


def load_sitting(path: Path) -> Sitting:
    values = read_manifest(path)
    try:
        del values["version"]
        values["plan"] = [PlannedEpoch(**epoch) for epoch in values["plan"]]
        values["played"] = [
            PlayedEpoch(**epoch | {"replies": [Reply(**reply) for reply in epoch["replies"]]})
            for epoch in values["played"]
        ]
        return Sitting(**values)
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error!r}): restore or remove it") from error
