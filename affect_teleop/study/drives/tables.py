"""A drive's estimates, events and ratings as tidy tables."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from affect_teleop.study.drives.log import DriveLog
from affect_teleop.study.drives.timeline import trial_numbers
from affect_teleop.study.trials.journal import Prompt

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
