"""Runs the trials of a drive: starts and ends them, sets markers, and asks for ratings.

A drive takes up what the person's earlier drives in the study left unfinished: the plan, the time
of an interrupted trial, and a question that was still open.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.drives.filing import drives_of
from affect_teleop.drives.trial_plan import TrialRules, outline
from affect_teleop.drives.trial_store import (
    Moment,
    Trial,
    TrialAnswer,
    TrialJournal,
    TrialMarker,
    TrialPrompt,
    load_journal,
)
from affect_teleop.status import RatingAnswer, TrialCommand, TrialReply, TrialStatus
from affect_teleop.study.folder import StudyFolder
from affect_teleop.ui.questions import SCALE

ACTIONS = ("start", "end", "marker", "rate")

_REMEMBERED_S = 1800.0  # after this long, nobody can say how the minutes before a prompt felt
_LONGEST_MARKER = 1000  # in characters
_PROGRESS_STEP_S = 2.0  # a trial's used time is kept to this step, since each change is written
_RESTING_NOTE = "the baseline is not taken yet: wait, or press F2 again"
_BEGINNING_OF_TIME = Moment(0.0, 0.0, None)


@dataclass(frozen=True)
class PlanPosition:
    """Where in the plan a drive begins."""

    number: int = 1  # of the drive's first trial
    driven_s: float = 0.0  # how long that trial has run in earlier drives
    is_repeat: bool = False  # the person has been through the whole plan before


def earlier_drives(drive: DriveFolder, study: str) -> list[DriveFolder]:
    """The same person's other drives in the study, newest first. There are none outside a study."""
    if not study:
        return []
    theirs = drives_of(StudyFolder(Path(study)), drive.manifest.person)
    return [each for each in reversed(theirs) if not each.root.samefile(drive.root)]


def find_position(earlier: Sequence[DriveFolder], plan: Sequence[TrialRules]) -> PlanPosition:
    """Where the newest of the earlier drives with this plan stopped."""
    if not plan:
        return PlanPosition()
    for journal in map(load_journal, earlier):
        if journal.plan != outline(plan):
            continue
        last = journal.trials[-1]
        if last.ended is None:
            return PlanPosition(last.number, last.driven_s)
        if last.number < len(plan):
            return PlanPosition(last.number + 1)
        return PlanPosition(is_repeat=True)
    return PlanPosition()


def drive_with_open_prompt(earlier: Sequence[DriveFolder], now_unix_s: float) -> DriveFolder | None:
    """The drive of the person's last prompt, if that is recent and still has open questions."""
    for drive in earlier:
        if prompts := load_journal(drive).prompts:
            is_recent = now_unix_s - prompts[-1].asked.unix_s <= _REMEMBERED_S
            return drive if is_recent and prompts[-1].unanswered else None
    return None


class _RefusedError(Exception):
    """A command that cannot be carried out now. The message says why."""


class TrialRunner:
    """Decides what commands, answers and the passing of time do to a drive's trials.

    It reads no clock, and all its lasting state is in the journal, so a restarted node goes on
    where the last one stopped.

    Parameters
    ----------
    journal
        The journal of this drive, which the runner changes in place.
    usual
        The rules of every trial if there is no plan.
    plan
        The rules of each planned trial. Without a plan, any number of trials can be started.
    position
        Where in the plan this drive begins.
    earlier_prompts
        The prompts of an earlier drive. If the last is still open, it is asked first.

    Attributes
    ----------
    is_resting
        The caller sets this while the baseline is being taken.
    rest_end_s
        The caller sets this to the baseline's end on the signals' clock. No rating reaches back
        beyond it.
    """

    def __init__(
        self,
        journal: TrialJournal,
        usual: TrialRules,
        plan: Sequence[TrialRules] = (),
        position: PlanPosition = PlanPosition(),
        earlier_prompts: Sequence[TrialPrompt] = (),
    ) -> None:
        self.journal = journal
        self.is_resting = False
        self.rest_end_s = 0.0
        self._usual = usual
        self._plan = plan
        self._position = position
        self._earlier_prompts = earlier_prompts
        self._note = ""  # for the console's header, which is why notes name its keys

    @property
    def adapt(self) -> bool | None:
        """Whether the plan wants the robot to adapt now. None leaves that to the arbiter."""
        return self._rules.adapt if self._plan and self.journal.trials else None

    def command(self, command: TrialCommand, now: Moment) -> TrialReply:
        """Carry out one of the `ACTIONS`, and say what happened or why nothing did."""
        was_told_of_rest = self._note == _RESTING_NOTE
        self._note = ""
        try:
            if command.action == "start":
                message = self._start_trial(now, even_at_rest=was_told_of_rest)
            elif command.action == "end":
                message = self._end_prompt_or_trial(now)
            elif command.action == "marker":
                message = self._set_marker(command.text, now)
            elif command.action == "rate":
                message = self._open_prompt(now)
            else:
                self._note = "a command is start, end, rate or marker"
                raise _RefusedError(self._note)
        except _RefusedError as refusal:
            return TrialReply(command.action, False, str(refusal))
        return TrialReply(command.action, True, message)

    def answer(self, answer: RatingAnswer, now: Moment) -> None:
        """Take the answer to the question that is up. Any other answer is ignored.

        Two windows that hear one gamepad both send its answer, so repeats are normal.
        """
        prompt = self._current_prompt
        if prompt is None or answer.prompt != len(self.journal.prompts):
            return
        is_on_scale = answer.value is None or (type(answer.value) is int and answer.value in SCALE)
        if is_on_scale and answer.question == prompt.unanswered[0]:
            prompt.answers.append(TrialAnswer(answer.question, answer.value, now))

    def step(self, now: Moment) -> None:
        """End the trial at its time limit, and ask for the ratings that are due."""
        if self._note == _RESTING_NOTE and not self.is_resting:
            self._note = ""
        trial = self._running_trial
        if trial is None or self._current_prompt:
            return
        driven_s = self._driven_s(trial, now)
        trial.driven_s = max(trial.driven_s, driven_s - driven_s % _PROGRESS_STEP_S)
        unrated_s = now.steady_s - self._unrated_since().steady_s
        if 0 < self._rules.limit_s <= driven_s:
            self._end_trial(trial, now, "the time limit")
        elif 0 < self._rules.rate_every_s <= unrated_s:
            self._open_prompt(now)

    def status(self, person: str, now: Moment) -> TrialStatus:
        """What the consoles show."""
        trial = self._running_trial
        prompt = self._current_prompt
        left_s = None
        if trial and self._rules.limit_s:
            left_s = max(self._rules.limit_s - self._driven_s(trial, now), 0.0)
        return TrialStatus(
            person=person,
            condition=self._rules.condition,
            trial=self._number,
            trial_count=len(self._plan) or None,
            is_running=trial is not None,
            left_s=left_s,
            note=self._note or ("" if trial or prompt else self._what_is_next()),
            prompt=len(self.journal.prompts),
            questions=prompt.unanswered if prompt else [],
        )

    def _start_trial(self, now: Moment, *, even_at_rest: bool) -> str:
        if self._current_prompt:
            self._note = "F3 ends the rating first"
            raise _RefusedError("a rating is open: wait for its answers, or end it first")
        if self._running_trial:
            self._note = "F3 ends the trial first"
            raise _RefusedError(f"trial {self._number} is running: end it first")
        if self.is_resting and not even_at_rest:
            self._note = _RESTING_NOTE
            raise _RefusedError("the baseline is not taken yet: wait, or start again to insist")
        if self._is_plan_complete:
            raise _RefusedError("the plan is complete")
        rules = self._rules_of(self._next_number)
        trial = Trial(self._next_number, rules.condition, rules.adapt, now)
        trial.driven_s = self._driven_s(trial, now)
        self.journal.trials.append(trial)
        self.journal.plan = outline(self._plan)
        condition = f", in the condition {trial.condition}" if trial.condition else ""
        return f"trial {trial.number} started{condition}"

    def _end_prompt_or_trial(self, now: Moment) -> str:
        if prompt := self._current_prompt:
            skipped = prompt.unanswered
            prompt.answers += [TrialAnswer(question, None, now) for question in skipped]
            return f"the rating ended, skipping {', '.join(skipped)}"
        if trial := self._running_trial:
            return self._end_trial(trial, now, "the experimenter")
        raise _RefusedError("no trial is running, and no rating is open")

    def _end_trial(self, trial: Trial, now: Moment, ended_by: str) -> str:
        self._note = ""
        trial.ended = now
        trial.ended_by = ended_by
        trial.driven_s = self._driven_s(trial, now)
        message = f"trial {trial.number} ended after {trial.driven_s:.0f} s"
        if self._rules.rate_at_end:
            message += f"; {self._open_prompt(now)}"
        return message

    def _set_marker(self, text: str, now: Moment) -> str:
        text = text[:_LONGEST_MARKER] or f"marker {len(self.journal.markers) + 1}"
        self.journal.markers.append(TrialMarker(text, now))
        self._note = f"marked: {text}"
        return self._note

    def _open_prompt(self, now: Moment) -> str:
        if self._current_prompt:
            raise _RefusedError("a rating is open already")
        rules = self._rules
        prompt = TrialPrompt(
            trial=self._number,
            condition=rules.condition,
            questions=list(rules.questions),
            asked=now,
            covers_s=min(rules.window_s, now.steady_s - self._unrated_since().steady_s),
            window_s=self._rated_window(now),
        )
        self.journal.prompts.append(prompt)
        return f"prompt {len(self.journal.prompts)} asks for {', '.join(prompt.questions)}"

    def _rated_window(self, now: Moment) -> tuple[int, int] | None:
        """The whole seconds of signal that a prompt at this moment rates, if there are any.

        They begin at the latest of: `window_s` ago, the trial's start, the last answer, and the
        end of the baseline.
        """
        if now.signal_s is None:
            return None
        since_s = self._unrated_since().signal_s or 0.0
        start_s = math.ceil(max(now.signal_s - self._rules.window_s, since_s, self.rest_end_s))
        end_s = math.floor(now.signal_s)
        return (start_s, end_s) if start_s < end_s else None

    def _unrated_since(self) -> Moment:
        """The start of the last trial or the end of the last prompt, whichever came later."""
        moments = [_BEGINNING_OF_TIME]
        if self.journal.trials:
            moments.append(self.journal.trials[-1].started)
        if self.journal.prompts and (closed := self.journal.prompts[-1].closed):
            moments.append(closed)
        return max(moments, key=lambda moment: moment.steady_s)

    def _driven_s(self, trial: Trial, now: Moment) -> float:
        """How long the trial has run, in this drive and earlier ones, without its prompts."""
        paused_s = sum(
            (prompt.closed or now).steady_s - prompt.asked.steady_s
            for prompt in self.journal.prompts
            if prompt.trial == trial.number
        )
        earlier_s = self._position.driven_s if trial.number == self._position.number else 0.0
        return earlier_s + now.steady_s - trial.started.steady_s - paused_s

    def _what_is_next(self) -> str:
        if self._is_plan_complete:
            return "the plan is complete"
        is_first_of_drive = not self.journal.trials
        parts = []
        if is_first_of_drive and self._position.is_repeat:
            parts.append("the plan was completed before")
        verb = "goes on with" if is_first_of_drive and self._position.driven_s else "starts"
        parts.append(f"F2 {verb} trial {self._next_number}")
        if self._plan and (condition := self._rules_of(self._next_number).condition):
            parts.append(condition)
        return ", ".join(parts)

    @property
    def _number(self) -> int:
        """The number of the running or last trial, or 0 before this drive's first."""
        return self.journal.trials[-1].number if self.journal.trials else 0

    @property
    def _next_number(self) -> int:
        return self._number + 1 if self._number else self._position.number

    @property
    def _rules(self) -> TrialRules:
        """The rules of the running or last trial, or of the first before there is any."""
        return self._rules_of(self._number or self._position.number)

    def _rules_of(self, number: int) -> TrialRules:
        if not self._plan:
            return self._usual
        return self._plan[min(number, len(self._plan)) - 1]

    @property
    def _running_trial(self) -> Trial | None:
        trials = self.journal.trials
        return trials[-1] if trials and not trials[-1].ended else None

    @property
    def _current_prompt(self) -> TrialPrompt | None:
        """The prompt that waits for an answer, if there is one."""
        prompts = self.journal.prompts or self._earlier_prompts
        return prompts[-1] if prompts and prompts[-1].unanswered else None

    @property
    def _is_plan_complete(self) -> bool:
        return 0 < len(self._plan) <= self._number
