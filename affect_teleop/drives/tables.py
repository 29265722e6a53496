"""A drive's estimates, events and ratings as tidy tables.

A drive as one table, ten rows a second. A cell is empty where nothing recent was recorded.

One row of figures for each trial of a drive.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from affect_teleop.drives.log import STEP_S, DriveLog
from affect_teleop.drives.trial_store import Prompt
from affect_teleop.errors import require
from affect_teleop.signals.recording import Floats
from affect_teleop.ui.questions import QUESTIONS

GOOD_SUFFIX = "_good"
_LONGEST_H = 48
_STALE_S = 1.0  # of what is repeated many times a second
_ESTIMATE_STALE_S = 3.0
_ROW_OF_NOTHING = (math.nan,) * 3


def timeline(log: DriveLog) -> pd.DataFrame:
    require(
        log.duration_s <= _LONGEST_H * 3600,
        f"{log.name} spans over {_LONGEST_H} hours, the limit: was the clock set while it ran?",
    )
    times_s = np.arange(0, log.duration_s, STEP_S).round(1)
    behaviors = log.behavior.at(times_s, _STALE_S)
    worlds = log.progress.at(times_s, _STALE_S)
    poses = [world and world.pose for world in worlds] if log.progress.values else None
    columns: dict[str, Any] = {
        "time_s": times_s,
        "signal_s": log.signal_s(times_s),
        "trial": trial_numbers(log, times_s),
        "is_held": [bool(held) for held in log.topic("hold").at(times_s, _STALE_S)],
        "engagement": _numbers(log.topic("engagement").at(times_s, _ESTIMATE_STALE_S)),
        "stress": _numbers(log.topic("stress").at(times_s, _ESTIMATE_STALE_S)),
        "behavior": _field(behaviors, "behavior"),
        "shadow_behavior": log.topic("behavior/shadow").at(times_s),
        "adapt": _field(behaviors, "adapt"),
        "speed_share": _numbers(_field(behaviors, "speed_share")),
    }
    for prefix, role in (("asked", "operator/cmd_vel"), ("allowed", "cmd_vel")):
        names = (f"{prefix}_linear_mps", f"{prefix}_angular_radps")
        columns |= _split(log.topic(role).at(times_s, _STALE_S), names)
    columns |= _split(
        poses or log.topic("odom").at(times_s, _STALE_S), ("x_m", "y_m", "heading_rad")
    )
    for name in ("cans_delivered", "collisions"):
        columns[name] = pd.array(_field(worlds, name), dtype="Int64")
    return pd.DataFrame(columns | _quality(log, times_s))


def trial_spans(log: DriveLog) -> list[tuple[float, float]]:
    """A trial that was never ended lasts as long as the drive."""
    return [
        (log.time_s(trial.started), log.time_s(trial.ended) if trial.ended else log.duration_s)
        for trial in log.journal.trials
    ]


def trial_numbers(log: DriveLog, times_s: Floats) -> Any:
    numbers = pd.array([None] * len(times_s), dtype="Int64")
    for trial, (start_s, end_s) in zip(log.journal.trials, trial_spans(log), strict=True):
        numbers[(times_s >= start_s) & (times_s <= end_s)] = trial.number
    return numbers


def _quality(log: DriveLog, times_s: Floats) -> dict[str, Any]:
    faults = _field(log.quality.at(times_s, _ESTIMATE_STALE_S), "faults")
    channels = sorted({channel for status in log.quality.values for channel in status.faults})
    return {
        channel + GOOD_SUFFIX: pd.array(
            [not each[channel] if each and channel in each else None for each in faults],
            dtype="boolean",
        )
        for channel in channels
    }


def _field(statuses: list[Any], name: str) -> list[Any]:
    return [getattr(status, name, None) for status in statuses]


def _numbers(values: list[Any]) -> Floats:
    return np.array(values, dtype=np.float64).round(4)


def _split(rows: list[Any], names: tuple[str, ...]) -> dict[str, Floats]:
    return {
        name: _numbers([(row or _ROW_OF_NOTHING)[place] for row in rows])
        for place, name in enumerate(names)
    }


MISSED_ALARM, FALSE_ALARM = "missed alarm", "false alarm"
_RATING_COLUMNS = (
    *("prompt", "trial", "condition", "question", "rating", "state", "asked_s", "answered_s"),
    *("window_start_signal_s", "window_end_signal_s", "estimate", "outcome"),
)


def estimates(log: DriveLog) -> pd.DataFrame:
    names = ["time_s", "value", "index", "level", "confidence", "drivers", "reason"]
    table = pd.DataFrame(log.estimates.values, columns=names).rename(columns={"time_s": "signal_s"})
    for name in ("signal_s", "value", "index", "confidence"):
        table[name] = table[name].map(float)
    table.insert(0, "time_s", log.estimates.times_s.round(3))
    table.insert(2, "trial", trial_numbers(log, log.estimates.times_s))
    return table


def events(log: DriveLog) -> pd.DataFrame:
    """Changes of behaviour, sentences, markers, trials and signal faults."""
    rows = sorted(_events(log), key=lambda row: row[0])
    table = pd.DataFrame(rows, columns=["time_s", "kind", "text"])
    times_s = table["time_s"].to_numpy(float).round(3)
    table["time_s"] = times_s
    table.insert(1, "signal_s", log.signal_s(times_s))
    table.insert(2, "trial", trial_numbers(log, times_s))
    return table


def _events(log: DriveLog) -> Iterator[tuple[float, str, str]]:
    last = ""
    for time_s, status in zip(log.behavior.times_s, log.behavior.values, strict=True):
        if (text := f"{status.behavior}: {status.reason}") != last:
            yield time_s, "behavior", text
        last = text
    faults: dict[str, str] = {}
    for time_s, quality in zip(log.quality.times_s, log.quality.values, strict=True):
        for channel, fault in quality.faults.items():
            if fault != faults.get(channel, ""):
                yield time_s, "signal", f"{channel}: {fault or 'good'}"
        faults |= quality.faults
    speech = log.topic("speech")
    yield from ((t, "speech", text) for t, text in zip(speech.times_s, speech.values, strict=True))
    yield from ((log.time_s(each.at), "marker", each.text) for each in log.journal.markers)
    for trial in log.journal.trials:
        yield log.time_s(trial.started), "trial start", trial.condition
        if trial.ended:
            yield log.time_s(trial.ended), "trial end", f"by {trial.ended_by}"


def ratings(log: DriveLog, timeline: pd.DataFrame) -> pd.DataFrame:
    """A row for each question that was put, answered or not."""
    rows = []
    for number, prompt in enumerate(log.journal.prompts, start=1):
        answers = {answer.question: answer for answer in prompt.answers}
        for question in prompt.questions:
            answer, rating = answers.get(question), prompt.ratings.get(question, math.nan)
            state = "unanswered" if not answer else "skipped" if math.isnan(rating) else "answered"
            estimate = _estimate(log, timeline, prompt) if question == "engagement" else math.nan
            rows.append(
                [
                    *(number, prompt.trial or None, prompt.condition, question, rating, state),
                    *(log.time_s(prompt.asked), log.time_s(answer.at) if answer else None),
                    *(prompt.window_s or (None, None)),
                    *(estimate, _outcome(rating, estimate, log.level_cuts)),
                ]
            )
    table = pd.DataFrame(rows, columns=_RATING_COLUMNS)
    return table.astype({"trial": "Int64", "rating": "Int64", "estimate": float})


def _estimate(log: DriveLog, timeline: pd.DataFrame, prompt: Prompt) -> float:
    """The mean of what the arbiter was told, over what the rating covers."""
    is_before = timeline["time_s"] <= log.time_s(prompt.asked)
    is_rated = is_before & (timeline["time_s"] >= log.time_s(prompt.asked) - prompt.covers_s)
    if prompt.window_s:
        is_rated = is_before & timeline["signal_s"].between(*prompt.window_s)
    return round(float(timeline["engagement"][is_rated].mean()), 2)


def _outcome(rating: float, estimate: float, level_cuts: tuple[float, float]) -> str | None:
    """As Rani and Sarkar count them: too high a level is a missed alarm, too low a false one."""
    if np.isnan([rating, estimate]).any():
        return None
    excess = np.digitize(estimate, level_cuts) - np.digitize(rating, level_cuts)
    return MISSED_ALARM if excess > 0 else FALSE_ALARM if excess < 0 else "same level"


BEHAVIORS = ("follow", "announce", "slow", "stop")
JUMP_M = 0.3  # in one step of the timeline: a reset of the world or of odometry, not driving


@dataclass(frozen=True)
class Summary:
    log: DriveLog

    @cached_property
    def timeline(self) -> pd.DataFrame:
        return timeline(self.log)

    @cached_property
    def ratings(self) -> pd.DataFrame:
        return ratings(self.log, self.timeline)

    @cached_property
    def events(self) -> pd.DataFrame:
        return events(self.log)

    def whole(self) -> dict[str, Any]:
        """The drive as if it were one trial."""
        settings = set(self.timeline["adapt"].dropna())
        head = {
            "trial": None,
            "condition": self.log.manifest.condition,
            "adapt": settings.pop() if len(settings) == 1 else None,
            "ended_by": "the drive's end",
        }
        return self._row(head, 0.0, self.log.duration_s, self.ratings)

    def trials(self) -> list[dict[str, Any]]:
        rows = []
        for trial, span_s in zip(self.log.journal.trials, trial_spans(self.log), strict=True):
            head = {
                "trial": trial.number,
                "condition": trial.condition,
                "adapt": trial.adapt,
                "ended_by": trial.ended_by or "the drive's end",
            }
            ratings = self.ratings[self.ratings["trial"].isin([trial.number])]
            rows.append(self._row(head, *span_s, ratings))
        return rows

    def _row(
        self, head: dict[str, Any], start_s: float, end_s: float, ratings: pd.DataFrame
    ) -> dict[str, Any]:
        manifest, events = self.log.manifest, self.events
        is_marker = (events["kind"] == "marker") & events["time_s"].between(start_s, end_s)
        outcomes = ratings["outcome"].dropna()
        means = ratings.astype({"rating": float}).groupby("question")["rating"].mean()
        return {
            "person": manifest.person,
            "day": manifest.day,
            "drive": self.log.name,
            "synthetic": manifest.synthetic,
            **head,
            "start_s": round(start_s, 1),
            "duration_s": round(max(end_s - start_s, 0.0), 1),
            **_figures(self.timeline[self.timeline["time_s"].between(start_s, end_s)]),
            **{f"rated_{name}": round(means.get(name, np.nan), 2) for name in QUESTIONS},
            "compared_ratings": len(outcomes),
            "missed_alarms": int((outcomes == MISSED_ALARM).sum()),
            "false_alarms": int((outcomes == FALSE_ALARM).sum()),
            "markers": "; ".join(events["text"][is_marker]),
        }


def _figures(rows: pd.DataFrame) -> dict[str, Any]:
    """Times and shares leave out what was not recorded, and the pauses for ratings."""
    driven = rows[~rows["is_held"].astype(bool) & rows["behavior"].notna()]
    is_stopped = rows["behavior"].dropna() == "stop"
    steps_m = np.hypot(rows["x_m"].diff(), rows["y_m"].diff())
    good = driven.filter(like=GOOD_SUFFIX).astype(float)
    return {
        "driving_s": _seconds(len(driven)),
        **{f"{name}_s": _seconds((driven["behavior"] == name).sum()) for name in BEHAVIORS},
        **{
            f"shadow_{name}_s": _seconds((driven["shadow_behavior"] == name).sum())
            for name in BEHAVIORS
        },
        "stops": int((is_stopped.astype(int).diff() > 0).sum()),
        "distance_m": round(steps_m[steps_m < JUMP_M].sum(min_count=1), 2),
        "cans_delivered": _gain(rows["cans_delivered"]),
        "collisions": _gain(rows["collisions"]),
        "mean_engagement": round(driven["engagement"].mean(), 2),
        "estimated_share": round(driven["engagement"].notna().mean(), 3),
        "good_signal_share": round(good.mean().mean(), 3),
    }


def _seconds(row_count: int) -> float:
    return round(row_count * STEP_S, 1)


def _gain(counts: pd.Series) -> int | None:
    """Rises only, since a reset of the world sets its counts to zero."""
    known = counts.dropna()
    return int(known.diff().clip(lower=0).sum()) if len(known) else None
