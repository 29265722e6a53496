"""What a person's earlier drives in a study leave for this one to finish."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from affect_teleop.signals.bag.folder import DriveFolder
from affect_teleop.study.drives.filing import drives_of
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.trials.journal import load_journal
from affect_teleop.study.trials.plan import TrialRules, outline

_REMEMBERED_S = 1800.0  # after that, nobody can say how the minutes before a prompt felt


@dataclass(frozen=True)
class Start:
    number: int = 1  # of this drive's first trial
    driven_s: float = 0.0  # of that trial, in earlier drives
    is_repeat: bool = False  # the person has been through the whole plan


def earlier_drives(drive: DriveFolder, study: str) -> list[DriveFolder]:
    """The same person's, newest first."""
    theirs = drives_of(StudyFolder(Path(study)), drive.manifest.person) if study else []
    return [each for each in reversed(theirs) if not each.root.samefile(drive.root)]


def find_start(earlier: Sequence[DriveFolder], plan: Sequence[TrialRules]) -> Start:
    """Where the last drive with this plan stopped."""
    for journal in (load_journal(drive.journal) for drive in earlier if plan):
        if journal.plan == outline(plan):
            last = journal.trials[-1]
            if last.ended is None:
                return Start(last.number, last.driven_s)
            return Start(last.number + 1) if last.number < len(plan) else Start(is_repeat=True)
    return Start()


def just_rated(earlier: Sequence[DriveFolder], now_unix_s: float) -> DriveFolder | None:
    """The drive of the last prompt, if that is recent and the drive's end cut the answers short."""
    for drive in earlier:
        if prompts := load_journal(drive.journal).prompts:
            is_recent = now_unix_s - prompts[-1].asked.unix_s <= _REMEMBERED_S
            return drive if is_recent and prompts[-1].unanswered else None
    return None
