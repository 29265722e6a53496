"""How often a method raises the alarm, and how soon it follows a change."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from affect_teleop.features.blocks import true_runs
from affect_teleop.models.evaluation.classes import Classes
from affect_teleop.models.evaluation.traces import Trace
from affect_teleop.signals.recording import Floats

HOLD_S = 5  # a shorter visit to the right class is a flicker
TALLIES = ("hours", "alarms", "false_alarms", "changes", "detected", "delay_s")


def tally(traces: Sequence[Trace], classes: Classes) -> Floats:
    """TALLIES of one person's traces, which hold an estimate a second."""
    totals = dict.fromkeys(TALLIES, 0.0)
    for before, trace in _with_previous(traces):
        rating = np.array(trace.rating)
        last = before.values[-1] if before else np.nan
        is_alarm = classes.levels_of(np.append(last, trace.values)) == classes.alarm_level
        onsets = np.count_nonzero(is_alarm[1:] & ~is_alarm[:-1])
        totals["hours"] += len(trace.times_s) / 3600
        totals["alarms"] += onsets
        totals["false_alarms"] += onsets * (classes.levels_of(rating) != classes.alarm_level)
        if before and classes.of(np.array(before.rating)) != classes.of(rating):
            totals["changes"] += 1
            if _first_hold_s(before, classes) is not None:  # a constant answer detects nothing
                delay_s = _first_hold_s(trace, classes)
                totals["detected"] += delay_s is not None
                totals["delay_s"] += delay_s or 0
    return np.array(list(totals.values()))


def _with_previous(traces: Sequence[Trace]) -> Iterator[tuple[Trace | None, Trace]]:
    """Each trace that has estimates, after the one before it in the same recording."""
    ordered = sorted(
        (trace for trace in traces if len(trace.times_s)),
        key=lambda trace: (trace.epoch.recording, trace.epoch.start_s),
    )
    for before, trace in pairwise([None, *ordered]):
        assert trace is not None
        yield before if before and before.epoch.recording == trace.epoch.recording else None, trace


def _first_hold_s(trace: Trace, classes: Classes) -> float | None:
    """From the epoch's first estimate until the estimates settle in the right class."""
    is_right = classes.of(trace.values) == classes.of(np.array(trace.rating))
    hold_s = min(HOLD_S, len(is_right))
    starts = (start for start, stop in true_runs(is_right) if stop - start >= hold_s)
    return next((float(trace.times_s[start] - trace.times_s[0]) for start in starts), None)
