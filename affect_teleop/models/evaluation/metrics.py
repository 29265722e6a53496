"""Every metric of one method, for any weighting of the people.

How often a method raises the alarm, and how soon it follows a change.

ROC and precision-recall curves that can be reweighted a thousand times without sorting again.

Bootstrap intervals over people: the windows of one person are not independent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.streaming import true_runs
from affect_teleop.models.evaluation.classes import UNKNOWN, Classes, Places
from affect_teleop.models.evaluation.traces import HeldOutEstimates
from affect_teleop.models.target import LEVELS
from affect_teleop.signals.recording import Floats


def ratio(part: float | Floats, whole: float | Floats) -> float:
    return float(part / whole) if whole else float("nan")


@dataclass(frozen=True)
class Curves:
    """Running totals of both classes, as the threshold falls from above every score."""

    uppers: Floats
    lowers: Floats

    @property
    def has_both_classes(self) -> bool:
        return bool(self.uppers[-1] and self.lowers[-1])

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates."""
        return self.lowers / self.lowers[-1], self.uppers / self.uppers[-1]

    def precision_recall(self) -> tuple[Floats, Floats]:
        """Recalls and their precisions."""
        uppers, lowers = self.uppers[self.uppers > 0], self.lowers[self.uppers > 0]
        return uppers / uppers[-1], uppers / (uppers + lowers)

    def area_under_roc(self) -> float:
        area = np.diff(self.lowers) @ (self.uppers[1:] + self.uppers[:-1]) / 2
        return ratio(area, self.uppers[-1] * self.lowers[-1])

    def precision_at(self, recall: float) -> float:
        if not self.has_both_classes:
            return float("nan")
        recalls, precisions = self.precision_recall()
        return float(precisions[np.searchsorted(recalls, recall)])


class Ranking:
    def __init__(self, is_upper: NDArray[np.bool_], scores: Floats) -> None:
        self._is_upper = is_upper
        self._ranks = 1 + np.unique(-scores, return_inverse=True)[1]

    def curves(self, weights: Floats) -> Curves:
        uppers, lowers = (
            np.bincount(self._ranks, weights * members, minlength=1).cumsum(dtype=np.float64)
            for members in (self._is_upper, ~self._is_upper)
        )
        return Curves(uppers, lowers)


RECALL = 0.6  # where Hernandez et al. read the precision


@dataclass(frozen=True)
class Truth:
    """What all the methods of one evaluation are scored against."""

    classes: Classes
    people: tuple[str, ...]
    cuts: Floats  # for each trace, the rating that parts the upper class from the lower
    fallbacks: Floats  # for each trace, the value that stands in for an unknown one
    is_live: bool  # alarms and delays need an estimate a second


class Scorecard:
    """Sums are kept per person, so that a bootstrap or one person's score is only a weighting."""

    def __init__(self, traces: Sequence[HeldOutEstimates], truth: Truth) -> None:
        self.traces, self._truth = traces, truth
        classes = truth.classes
        numbers = {person: number for number, person in enumerate(truth.people)}
        people = np.array([numbers[trace.epoch.person] for trace in traces])
        ratings, whole = np.array([(trace.rating, trace.value) for trace in traces]).T
        errors = np.abs(np.where(np.isnan(whole), truth.fallbacks, whole) - ratings)
        self._errors, self._epochs = np.bincount(people, errors), np.bincount(people)

        places = np.repeat(np.arange(len(traces)), [trace.is_scored.sum() for trace in traces])
        values = np.concatenate([trace.values[trace.is_scored] for trace in traces])
        self._people, actual = people[places], ratings[places]
        is_upper = actual > truth.cuts[places]
        # An estimate is classed by the same cut as its rating, so a right one is always right.
        boundaries = [
            cut if trace.boundary is None else trace.boundary
            for trace, cut in zip(traces, truth.cuts, strict=True)
        ]
        margins = values - np.array(boundaries)[places]
        halves = np.where(np.isnan(margins), UNKNOWN, margins > 0)
        self._classes = self._confusions(classes.of(actual), classes.of(values), classes.count)
        self._levels = self._confusions(
            classes.levels_of(actual), classes.levels_of(values), len(LEVELS)
        )
        self._halves = self._confusions(is_upper.astype(np.intp), halves, 2)
        self._ranking = Ranking(is_upper, np.nan_to_num(margins))

        own: list[list[HeldOutEstimates]] = [[] for _ in numbers]
        for number, trace in zip(people, traces, strict=True):
            own[number].append(trace)
        self._alarms = np.array([tally(each, classes) for each in own]) * truth.is_live

    @property
    def window_count(self) -> int:
        return len(self._people)

    def confusion(self) -> Floats:
        """Actual level × estimated level, with a last column for unknown."""
        return np.asarray(self._levels.sum(axis=0))

    def curves(self) -> Curves:
        return self._ranking.curves(np.ones(self.window_count))

    def metrics(self, weights: Floats) -> dict[str, float]:
        """With a weight for each person. A metric that these people cannot give is NaN."""
        classes, levels, halves = (
            self._tossed(each, weights) for each in (self._classes, self._levels, self._halves)
        )
        windows, actual = classes.sum(), classes.sum(axis=1)
        recalls = classes.diagonal()[actual > 0] / actual[actual > 0]
        too_high, too_low = np.triu(levels, 1).sum(), np.tril(levels, -1).sum()
        missed, false = (
            (too_low, too_high) if self._truth.classes.alarm_level else (too_high, too_low)
        )
        curves = self._ranking.curves(weights[self._people])
        tallies = dict(zip(TALLIES, weights @ self._alarms, strict=True))
        return {
            "balanced_accuracy": ratio(recalls.sum(), len(recalls)),
            "accuracy": ratio(classes.trace(), windows),
            "mae": ratio(weights @ self._errors, weights @ self._epochs),
            "auc": curves.area_under_roc(),
            "two_class_accuracy": ratio(halves.trace(), windows),
            "precision_at_recall": curves.precision_at(RECALL),
            "missed_alarms": ratio(missed, windows),
            "false_alarms": ratio(false, windows),
            "unknown": ratio(weights @ self._levels[:, :, UNKNOWN].sum(axis=1), windows),
            "alarms_per_hour": ratio(tallies["alarms"], tallies["hours"]),
            "false_alarms_per_hour": ratio(tallies["false_alarms"], tallies["hours"]),
            "changes_detected": ratio(tallies["detected"], tallies["changes"]),
            "seconds_to_detect": ratio(tallies["delay_s"], tallies["detected"]),
        }

    def _confusions(self, actual: Places, said: Places, count: int) -> Floats:
        counts = np.zeros((len(self._truth.people), count, count + 1))
        np.add.at(counts, (self._people, actual, said), 1)
        return counts

    @staticmethod
    def _tossed(confusions: Floats, weights: Floats) -> Floats:
        """An unknown is a coin toss among the classes that occur in the labels."""
        occurs = confusions.sum(axis=(0, 2)) > 0
        counts = np.tensordot(weights, confusions, axes=1)
        tosses = np.outer(counts[:, UNKNOWN], occurs / max(occurs.sum(), 1))
        return np.asarray(counts[:, :UNKNOWN] + tosses)


HOLD_S = 5  # a shorter visit to the right class is a flicker
TALLIES = ("hours", "alarms", "false_alarms", "changes", "detected", "delay_s")


def tally(traces: Sequence[HeldOutEstimates], classes: Classes) -> Floats:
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


def _with_previous(
    traces: Sequence[HeldOutEstimates],
) -> Iterator[tuple[HeldOutEstimates | None, HeldOutEstimates]]:
    """Each trace that has estimates, after the one before it in the same recording."""
    ordered = sorted(
        (trace for trace in traces if len(trace.times_s)),
        key=lambda trace: (trace.epoch.recording, trace.epoch.start_s),
    )
    for before, trace in pairwise([None, *ordered]):
        assert trace is not None
        yield before if before and before.epoch.recording == trace.epoch.recording else None, trace


def _first_hold_s(trace: HeldOutEstimates, classes: Classes) -> float | None:
    """From the epoch's first estimate until the estimates settle in the right class."""
    is_right = classes.of(trace.values) == classes.of(np.array(trace.rating))
    hold_s = min(HOLD_S, len(is_right))
    starts = (start for start, stop in true_runs(is_right) if stop - start >= hold_s)
    return next((float(trace.times_s[start] - trace.times_s[0]) for start in starts), None)


RESAMPLES = 1000
COVERAGE = 0.95


@dataclass(frozen=True)
class Score:
    value: float
    low: float = np.nan  # one person gives no interval
    high: float = np.nan


def scores(card: Scorecard, people: int) -> dict[str, Score]:
    overall = card.metrics(np.ones(people))
    if people < 2:
        return {name: Score(value) for name, value in overall.items()}
    draws = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    resampled = np.array([list(card.metrics(weights).values()) for weights in draws.astype(float)])
    found = {}
    for (name, value), samples in zip(overall.items(), resampled.T, strict=True):
        known = samples[np.isfinite(samples)]
        bounds = np.quantile(known, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]) if len(known) else ()
        found[name] = Score(value, *map(float, bounds))
    return found
