"""Starts and ends trials, and asks for ratings. It reads no clock, and its state is the journal.

What a person's earlier drives in a study leave for this one to finish.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.drives.filing import drives_of
from affect_teleop.drives.trial_plan import TrialRules, outline
from affect_teleop.drives.trial_store import (
    Answer,
    Marker,
    Moment,
    Prompt,
    Trial,
    TrialJournal,
    load_journal,
)
from affect_teleop.status import RatingAnswer, TrialCommand, TrialStatus
from affect_teleop.study.folder import StudyFolder
from affect_teleop.ui.questions import SCALE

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


_LONGEST_NOTE = 1000
_PROGRESS_STEP_S = 2.0  # each step is a write to the disk
_STILL_RESTING = "the baseline is not taken yet: wait, or press F2 again"


class TrialRunner:
    def __init__(
        self,
        journal: TrialJournal,
        usual: TrialRules,
        plan: Sequence[TrialRules] = (),
        start: Start | None = None,
        earlier_prompts: Sequence[Prompt] = (),
    ) -> None:
        """If the last of an earlier drive's prompts is still open, it is asked first."""
        self.journal = journal
        self.rest_end_s = 0.0  # on the signals' clock; no rating labels the baseline
        self.is_resting = False
        self._usual, self._plan, self._start = usual, plan, start or Start()
        self._earlier_prompts = earlier_prompts
        self._note = ""

    @property
    def adapt(self) -> bool | None:
        """What the plan asks of the arbiter; None leaves it alone."""
        return self._rules.adapt if self._plan and self.journal.trials else None

    def command(self, command: TrialCommand, now: Moment) -> None:
        was_warned, self._note = self._note == _STILL_RESTING, ""
        if command.action == "marker":
            text = str(command.text)[:_LONGEST_NOTE] or f"marker {len(self.journal.markers) + 1}"
            self.journal.markers.append(Marker(text, now))
            self._note = f"marked: {text}"
        elif command.action == "start":
            self._begin(now, may_cut_rest=was_warned)
        elif command.action == "end" and (prompt := self._open_prompt):
            prompt.answers += [Answer(name, None, now) for name in prompt.unanswered]
        elif command.action == "end":
            self._end(now, "the experimenter")
        elif command.action == "rate":
            self._ask(now)
        else:
            self._note = "a command is start, end, rate or marker"

    def answer(self, answer: RatingAnswer, now: Moment) -> None:
        prompt = self._open_prompt
        is_on_scale = answer.value is None or (type(answer.value) is int and answer.value in SCALE)
        is_asked = prompt and answer.question == prompt.unanswered[0]
        if prompt and is_asked and is_on_scale and answer.prompt == len(self.journal.prompts):
            prompt.answers.append(Answer(answer.question, answer.value, now))

    def step(self, now: Moment) -> None:
        if self._note == _STILL_RESTING and not self.is_resting:
            self._note = ""
        trial, rules = self._running, self._rules
        if trial is None or self._open_prompt:
            return
        driven_s = self._driven_s(trial, now)
        trial.driven_s = max(trial.driven_s, driven_s - driven_s % _PROGRESS_STEP_S)
        if 0 < rules.limit_s <= driven_s:
            self._end(now, "the time limit")
        elif 0 < rules.rate_every_s <= now.steady_s - self._unrated_since().steady_s:
            self._ask(now)

    def status(self, person: str, now: Moment) -> TrialStatus:
        trial, prompt, limit_s = self._running, self._open_prompt, self._rules.limit_s
        return TrialStatus(
            person=person,
            condition=self._rules.condition,
            trial=self._number,
            trial_count=len(self._plan) or None,
            is_running=trial is not None,
            left_s=max(limit_s - self._driven_s(trial, now), 0.0) if trial and limit_s else None,
            note=self._note or ("" if trial or prompt else self._what_is_next()),
            prompt=len(self.journal.prompts),
            questions=prompt.unanswered if prompt else [],
        )

    @property
    def _number(self) -> int:
        """Of the running or last trial; 0 before this drive's first."""
        return self.journal.trials[-1].number if self.journal.trials else 0

    @property
    def _next_number(self) -> int:
        return self._number + 1 if self._number else self._start.number

    @property
    def _rules(self) -> TrialRules:
        """Of the running or last trial, and before any, of the first."""
        return self._rules_of(self._number or self._start.number)

    def _rules_of(self, number: int) -> TrialRules:
        return self._plan[min(number, len(self._plan)) - 1] if self._plan else self._usual

    @property
    def _running(self) -> Trial | None:
        return next((trial for trial in self.journal.trials[-1:] if not trial.ended), None)

    @property
    def _open_prompt(self) -> Prompt | None:
        last = [*self._earlier_prompts, *self.journal.prompts][-1:]
        return next((prompt for prompt in last if prompt.unanswered), None)

    @property
    def _is_complete(self) -> bool:
        return 0 < len(self._plan) <= self._number

    def _what_is_next(self) -> str:
        if self._is_complete:
            return "the plan is complete"
        number, start = self._next_number, Start() if self._number else self._start
        parts = [
            "the plan was completed before" if start.is_repeat else "",
            f"F2 {'goes on with' if start.driven_s else 'starts'} trial {number}",
            self._rules_of(number).condition if self._plan else "",
        ]
        return ", ".join(filter(None, parts))

    def _begin(self, now: Moment, *, may_cut_rest: bool) -> None:
        if self._running or self._open_prompt:
            self._note = f"F3 ends the {'rating' if self._open_prompt else 'trial'} first"
        elif self.is_resting and not may_cut_rest:
            self._note = _STILL_RESTING
        elif not self._is_complete:
            rules = self._rules_of(self._next_number)
            trial = Trial(self._next_number, rules.condition, rules.adapt, now)
            trial.driven_s = self._driven_s(trial, now)
            self.journal.trials.append(trial)
            self.journal.plan = outline(self._plan)

    def _end(self, now: Moment, cause: str) -> None:
        if trial := self._running:
            trial.ended, trial.ended_by, self._note = now, cause, ""
            trial.driven_s = self._driven_s(trial, now)
            if self._rules.rate_at_end:
                self._ask(now)

    def _ask(self, now: Moment) -> None:
        if not self._open_prompt:
            rules, number = self._rules, self._number
            covers_s = min(rules.window_s, now.steady_s - self._unrated_since().steady_s)
            questions, window_s = list(rules.questions), self._window(now)
            self.journal.prompts.append(
                Prompt(number, rules.condition, questions, now, covers_s, window_s)
            )

    def _window(self, now: Moment) -> list[float] | None:
        """What came before the prompt, back to the rest, the trial's start or the last answer."""
        if now.signal_s is None:
            return None
        since_s = self._unrated_since().signal_s or 0.0
        start_s = math.ceil(max(now.signal_s - self._rules.window_s, since_s, self.rest_end_s))
        end_s = math.floor(now.signal_s)
        return [start_s, end_s] if start_s < end_s else None

    def _unrated_since(self) -> Moment:
        moments = [trial.started for trial in self.journal.trials[-1:]]
        moments += filter(None, (prompt.closed for prompt in self.journal.prompts[-1:]))
        return max(moments, key=lambda moment: moment.steady_s, default=Moment(0.0, 0.0, None))

    def _driven_s(self, trial: Trial, now: Moment) -> float:
        held_s = sum(
            (prompt.closed or now).steady_s - prompt.asked.steady_s
            for prompt in self.journal.prompts
            if prompt.trial == trial.number
        )
        earlier_s = self._start.driven_s if trial.number == self._start.number else 0.0
        return earlier_s + now.steady_s - trial.started.steady_s - held_s
