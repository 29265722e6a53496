"""Every metric of one method, for any weighting of the people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affect_teleop.models.evaluation import alarms
from affect_teleop.models.evaluation.classes import UNKNOWN, Classes, Places
from affect_teleop.models.evaluation.curves import Curves, Ranking, ratio
from affect_teleop.models.evaluation.traces import Trace
from affect_teleop.models.target import LEVELS
from affect_teleop.signals.recording import Floats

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

    def __init__(self, traces: Sequence[Trace], truth: Truth) -> None:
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

        own: list[list[Trace]] = [[] for _ in numbers]
        for number, trace in zip(people, traces, strict=True):
            own[number].append(trace)
        self._alarms = np.array([alarms.tally(each, classes) for each in own]) * truth.is_live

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
        tallies = dict(zip(alarms.TALLIES, weights @ self._alarms, strict=True))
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
