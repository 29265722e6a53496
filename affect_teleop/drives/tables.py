"""Turns a recorded drive into tables: a timeline, its estimates, events and ratings, and trials.

`export` writes these tables as they are, and `report` draws them. A cell is empty where nothing
recent was recorded.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affect_teleop.drives.log import STEP_S, DriveLog
from affect_teleop.drives.trial_store import TrialPrompt
from affect_teleop.errors import require
from affect_teleop.levels import LEVELS, UNKNOWN, LevelLimits, level_of
from affect_teleop.signals.recording import Floats, Span
from affect_teleop.ui.questions import QUESTIONS

BEHAVIORS = ("follow", "announce", "slow", "stop")
GOOD_SUFFIX = "_good"  # the timeline has a column `<channel>_good` for each channel
JUMP_M = 0.3  # a longer move in one step is a reset of the world or of odometry, not driving
MISSED_ALARM = "missed alarm"
FALSE_ALARM = "false alarm"

_LONGEST_DRIVE_H = 48
_STALE_S = 1.0  # for topics that are repeated many times a second
_ESTIMATE_STALE_S = 3.0  # for those that come once a second
_ENDED_WITH_DRIVE = "the drive's end"


class _EventRow(NamedTuple):
    time_s: float
    kind: str
    text: str


class _RatingRow(NamedTuple):
    prompt: int
    trial: int | None
    condition: str
    question: str
    rating: float
    state: str  # answered, skipped or unanswered
    asked_s: float
    answered_s: float | None
    window_start_signal_s: float | None
    window_end_signal_s: float | None
    estimate: float
    outcome: str | None


@dataclass(frozen=True)
class DriveTables:
    """The tables of one drive. Each is computed when it is first asked for."""

    log: DriveLog

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """A row for each 0.1 s: engagement, behaviour, speeds, pose, score and signal quality."""
        log = self.log
        require(
            log.duration_s <= _LONGEST_DRIVE_H * 3600,
            f"{log.name} spans over {_LONGEST_DRIVE_H} hours, the limit: "
            "was the clock set while it ran?",
        )
        times_s = np.arange(0, log.duration_s, STEP_S).round(1)
        behaviors = log.behavior.at(times_s, _STALE_S)
        progress = log.progress.at(times_s, _STALE_S)
        if log.progress.values:
            poses = _attribute(progress, "pose")  # the simulator's truth is better than odometry
        else:
            poses = log.topic("odom").at(times_s, _STALE_S)
        asked = log.topic("operator/cmd_vel").at(times_s, _STALE_S)
        allowed = log.topic("cmd_vel").at(times_s, _STALE_S)
        columns = {
            "time_s": times_s,
            "signal_s": log.signal_s(times_s),
            "trial": self._trial_numbers(times_s),
            "is_held": np.array(log.topic("hold").at(times_s, _STALE_S), dtype=bool),
            "engagement": _numbers(log.topic("engagement").at(times_s, _ESTIMATE_STALE_S)),
            "stress": _numbers(log.topic("stress").at(times_s, _ESTIMATE_STALE_S)),
            "behavior": _attribute(behaviors, "behavior"),
            "shadow_behavior": log.topic("behavior/shadow").at(times_s),
            "adapt": _attribute(behaviors, "adapt"),
            "speed_share": _numbers(_attribute(behaviors, "speed_share")),
            **_as_columns(asked, ("asked_linear_mps", "asked_angular_radps")),
            **_as_columns(allowed, ("allowed_linear_mps", "allowed_angular_radps")),
            **_as_columns(poses, ("x_m", "y_m", "heading_rad")),
            "cans_delivered": pd.array(_attribute(progress, "cans_delivered"), dtype="Int64"),
            "collisions": pd.array(_attribute(progress, "collisions"), dtype="Int64"),
            **self._quality_columns(times_s),
        }
        return pd.DataFrame(columns)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each second of signal, as the engagement node published it."""
        estimates = self.log.estimates
        names = ["time_s", "value", "index", "level", "confidence", "drivers", "reason"]
        table = pd.DataFrame(estimates.values, columns=names).rename(columns={"time_s": "signal_s"})
        for name in ("signal_s", "value", "index", "confidence"):
            table[name] = table[name].map(float)
        table.insert(0, "time_s", estimates.times_s.round(3))
        table.insert(2, "trial", self._trial_numbers(estimates.times_s))
        return table

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row for each change of behaviour or signal quality, sentence, marker and trial."""
        rows = sorted(_events_of(self.log), key=lambda row: row.time_s)
        table = pd.DataFrame(rows, columns=_EventRow._fields)
        times_s = table["time_s"].to_numpy(float).round(3)
        table["time_s"] = times_s
        table.insert(1, "signal_s", self.log.signal_s(times_s))
        table.insert(2, "trial", self._trial_numbers(times_s))
        return table

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """A row for each question that was put, whether it was answered or not."""
        rows = [
            self._rating_row(number, prompt, question)
            for number, prompt in enumerate(self.log.journal.prompts, start=1)
            for question in prompt.questions
        ]
        table = pd.DataFrame(rows, columns=_RatingRow._fields)
        return table.astype({"trial": "Int64", "rating": "Int64", "estimate": float})

    @cached_property
    def trial_spans(self) -> list[Span]:
        """The start and end of each trial. One that was never ended lasts as long as the drive."""
        log = self.log
        return [
            (log.time_s(trial.started), log.time_s(trial.ended) if trial.ended else log.duration_s)
            for trial in log.journal.trials
        ]

    def trials(self) -> list[dict[str, Any]]:
        """The figures of each trial, as the rows of trials.csv.

        A trial's ratings include those that were given after it and before the next trial.
        """
        rows = []
        for trial, span in zip(self.log.journal.trials, self.trial_spans, strict=True):
            heading = {
                "trial": trial.number,
                "condition": trial.condition,
                "adapt": trial.adapt,
                "ended_by": trial.ended_by or _ENDED_WITH_DRIVE,
            }
            ratings = self.ratings[self.ratings["trial"].isin([trial.number])]
            rows.append(self._trial_row(heading, span, ratings))
        return rows

    def whole_drive(self) -> dict[str, Any]:
        """The figures of the drive, as if it were one trial."""
        adapt_values = set(self.timeline["adapt"].dropna())
        heading = {
            "trial": None,
            "condition": self.log.manifest.condition,
            "adapt": adapt_values.pop() if len(adapt_values) == 1 else None,
            "ended_by": _ENDED_WITH_DRIVE,
        }
        return self._trial_row(heading, (0.0, self.log.duration_s), self.ratings)

    def _trial_numbers(self, times_s: Floats) -> Any:
        numbers = pd.array([None] * len(times_s), dtype="Int64")
        for trial, (start_s, end_s) in zip(self.log.journal.trials, self.trial_spans, strict=True):
            numbers[(times_s >= start_s) & (times_s <= end_s)] = trial.number
        return numbers

    def _quality_columns(self, times_s: Floats) -> dict[str, Any]:
        quality = self.log.quality
        reasons_by_row = _attribute(quality.at(times_s, _ESTIMATE_STALE_S), "faults")
        columns = {}
        for channel in sorted({name for status in quality.values for name in status.faults}):
            is_good = [
                reasons[channel] == "" if reasons and channel in reasons else None
                for reasons in reasons_by_row
            ]
            columns[channel + GOOD_SUFFIX] = pd.array(is_good, dtype="boolean")
        return columns

    def _rating_row(self, number: int, prompt: TrialPrompt, question: str) -> _RatingRow:
        answer = {each.question: each for each in prompt.answers}.get(question)
        if answer is None:
            state = "unanswered"
        else:
            state = "skipped" if answer.value is None else "answered"
        rating = prompt.ratings.get(question, math.nan)
        estimate = self._mean_estimate(prompt) if question == "engagement" else math.nan
        window_start_s, window_end_s = prompt.window_s or (None, None)
        return _RatingRow(
            prompt=number,
            trial=prompt.trial or None,
            condition=prompt.condition,
            question=question,
            rating=rating,
            state=state,
            asked_s=self.log.time_s(prompt.asked),
            answered_s=self.log.time_s(answer.at) if answer else None,
            window_start_signal_s=window_start_s,
            window_end_signal_s=window_end_s,
            estimate=estimate,
            outcome=_outcome(rating, estimate, self.log.level_limits),
        )

    def _mean_estimate(self, prompt: TrialPrompt) -> float:
        """The mean engagement that the arbiter was given during the time that a prompt rates."""
        timeline = self.timeline
        asked_s = self.log.time_s(prompt.asked)
        if prompt.window_s:
            is_covered = timeline["signal_s"].between(*prompt.window_s)
        else:
            is_covered = timeline["time_s"] >= asked_s - prompt.covers_s
        is_rated = is_covered & (timeline["time_s"] <= asked_s)
        return round(float(timeline["engagement"][is_rated].mean()), 2)

    def _trial_row(
        self, heading: dict[str, Any], span: Span, ratings: pd.DataFrame
    ) -> dict[str, Any]:
        start_s, end_s = span
        events = self.events
        is_marker = (events["kind"] == "marker") & events["time_s"].between(start_s, end_s)
        outcomes = ratings["outcome"].dropna()
        mean_ratings = ratings.astype({"rating": float}).groupby("question")["rating"].mean()
        return {
            "person": self.log.manifest.person,
            "day": self.log.manifest.day,
            "drive": self.log.name,
            "synthetic": self.log.is_synthetic,
            **heading,
            "start_s": round(start_s, 1),
            "duration_s": round(max(end_s - start_s, 0.0), 1),
            **_driving_figures(self.timeline[self.timeline["time_s"].between(start_s, end_s)]),
            **{f"rated_{name}": round(mean_ratings.get(name, np.nan), 2) for name in QUESTIONS},
            "compared_ratings": len(outcomes),
            "missed_alarms": int((outcomes == MISSED_ALARM).sum()),
            "false_alarms": int((outcomes == FALSE_ALARM).sum()),
            "markers": "; ".join(events["text"][is_marker]),
        }


def _attribute(statuses: list[Any], name: str) -> list[Any]:
    """One attribute of each status, and None where there is no status."""
    return [getattr(status, name, None) for status in statuses]


def _numbers(values: list[Any]) -> Floats:
    return np.array(values, dtype=np.float64).round(4)


def _as_columns(rows: list[Any], names: tuple[str, ...]) -> dict[str, Floats]:
    """Split tuples of numbers into named columns. A missing tuple gives NaN in each."""
    return {
        name: _numbers([row[place] if row else math.nan for row in rows])
        for place, name in enumerate(names)
    }


def _events_of(log: DriveLog) -> Iterator[_EventRow]:
    last_text = ""
    for time_s, status in zip(log.behavior.times_s, log.behavior.values, strict=True):
        text = f"{status.behavior}: {status.reason}"
        if text != last_text:
            yield _EventRow(time_s, "behavior", text)
        last_text = text

    last_reasons: dict[str, str] = {}
    for time_s, quality in zip(log.quality.times_s, log.quality.values, strict=True):
        for channel, reason in quality.faults.items():
            if reason != last_reasons.get(channel, ""):
                yield _EventRow(time_s, "signal", f"{channel}: {reason or 'good'}")
        last_reasons |= quality.faults

    speech = log.topic("speech")
    for time_s, sentence in zip(speech.times_s, speech.values, strict=True):
        yield _EventRow(time_s, "speech", sentence)
    for marker in log.journal.markers:
        yield _EventRow(log.time_s(marker.at), "marker", marker.text)
    for trial in log.journal.trials:
        yield _EventRow(log.time_s(trial.started), "trial start", trial.condition)
        if trial.ended:
            yield _EventRow(log.time_s(trial.ended), "trial end", f"by {trial.ended_by}")


def _outcome(rating: float, estimate: float, limits: LevelLimits) -> str | None:
    """Compare the levels of a rating and an estimate, as Rani and Sarkar do.

    An estimate in a higher level than the rating is a missed alarm, and one in a lower level is a
    false alarm.
    """
    rated_level = level_of(rating, limits)
    estimated_level = level_of(estimate, limits)
    if UNKNOWN in (rated_level, estimated_level):
        return None
    if estimated_level == rated_level:
        return "same level"
    is_too_high = LEVELS.index(estimated_level) > LEVELS.index(rated_level)
    return MISSED_ALARM if is_too_high else FALSE_ALARM


def _driving_figures(rows: pd.DataFrame) -> dict[str, Any]:
    """The figures of a stretch of the timeline.

    Times, means and shares leave out the pauses for ratings and the gaps in the recording. `stops`
    counts the changes into `stop`, for any reason.
    """
    driven = rows[~rows["is_held"] & rows["behavior"].notna()]
    figures: dict[str, Any] = {"driving_s": _seconds(len(driven))}
    for prefix in ("", "shadow_"):
        for name in BEHAVIORS:
            figures[f"{prefix}{name}_s"] = _seconds((driven[f"{prefix}behavior"] == name).sum())
    is_stopped = rows["behavior"].dropna() == "stop"
    steps_m = np.hypot(rows["x_m"].diff(), rows["y_m"].diff())
    good_shares = driven.filter(like=GOOD_SUFFIX).astype(float).mean()
    return figures | {
        "stops": int((is_stopped.astype(int).diff() > 0).sum()),
        "distance_m": round(steps_m[steps_m < JUMP_M].sum(min_count=1), 2),
        "cans_delivered": _total_rise(rows["cans_delivered"]),
        "collisions": _total_rise(rows["collisions"]),
        "mean_engagement": round(driven["engagement"].mean(), 2),
        "estimated_share": round(driven["engagement"].notna().mean(), 3),
        "good_signal_share": round(good_shares.mean(), 3),
    }


def _seconds(row_count: int) -> float:
    return round(row_count * STEP_S, 1)


def _total_rise(counts: pd.Series) -> int | None:
    """How much a counter rose. Falls are ignored, since a reset of the world sets it to zero."""
    known = counts.dropna()
    return int(known.diff().clip(lower=0).sum()) if len(known) else None
