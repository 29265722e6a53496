"""What a method said about epochs that it never saw."""

from dataclasses import dataclass, replace
from statistics import mode

import numpy as np

from affect_teleop.features.streaming import Flags
from affect_teleop.models.evaluation.folds import Fold
from affect_teleop.models.learner import Predictor
from affect_teleop.models.scoring import median_estimate, rate_epoch, score_sitting
from affect_teleop.models.svm.offline import WholeEpisodes
from affect_teleop.models.svm.predictor import SvmPredictor
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

WINDOW_S = 60
WINDOW_STEP_S = 15


@dataclass(frozen=True)
class HeldOutEstimates:
    """One epoch, on the scale of its labels. NaN is unknown."""

    epoch: Epoch
    rating: float
    value: float  # for the epoch as a whole
    times_s: Floats  # every second after the baseline, or the epoch's end alone when offline
    values: Floats
    is_scored: Flags
    why_unknown: str = ""  # the commonest reason, where the whole epoch has no estimate
    boundary: float | None = None  # between the two classes, where the method has its own

    def at_its_end(self) -> "HeldOutEstimates":
        return replace(self, is_scored=self.times_s > self.epoch.end_s - 1)


def window_ends_s(epoch: Epoch) -> Floats:
    """Of the trailing windows that lie wholly inside the epoch."""
    ends_s = np.arange(epoch.start_s + WINDOW_S, epoch.end_s + 1e-6, WINDOW_STEP_S)
    return ends_s // 1


def live_traces(
    fold: Fold, predictor: Predictor | None, options: TrainingOptions
) -> list[HeldOutEstimates]:
    """The estimates that `predict` gives; all are unknown without a predictor."""
    sittings = [fold.testing.sitting_of(epoch) for epoch in fold.epochs]
    runs = {each: score_sitting(predictor, each, options) for each in set(sittings) if predictor}
    traces = []
    for epoch, sitting in zip(fold.epochs, sittings, strict=True):
        times_s = np.arange(np.floor(epoch.start_s) + 1, np.floor(epoch.end_s) + 1)
        times_s = times_s[_is_after_baseline(fold, epoch, times_s)]
        value, values, why = np.nan, np.full(len(times_s), np.nan), ""
        if predictor:
            run_times_s, readings = runs[sitting]
            values[np.isin(times_s, run_times_s)] = readings.values[np.isin(run_times_s, times_s)]
            settled = sitting.settled_rows(predictor.inputs, epoch)
            is_live = _is_after_baseline(fold, epoch, run_times_s[settled]).all()
            value = (
                median_estimate(readings.values[settled])
                if is_live
                else rate_epoch(predictor, sitting, epoch)
            )
            if is_live and np.isnan(value):
                why = mode(np.array(readings.reasons)[settled].tolist() or [""])
        is_scored = np.isin(times_s, window_ends_s(epoch))
        trace = _trace(fold, epoch, value, times_s, values, is_scored)
        traces.append(replace(trace, why_unknown=why, boundary=_boundary(fold, predictor)))
    return traces


def offline_traces(
    fold: Fold, predictor: Predictor | None, episodes: WholeEpisodes
) -> list[HeldOutEstimates]:
    """Each epoch is scored once, at its end."""
    traces = []
    for epoch in fold.epochs:
        value = episodes.rate(predictor, epoch) if predictor else np.nan
        end_s = np.array([epoch.end_s])
        is_scored = _is_after_baseline(fold, epoch, end_s)
        trace = _trace(fold, epoch, value, end_s, np.array([value]), is_scored)
        traces.append(replace(trace, boundary=_boundary(fold, predictor)))
    return traces


def _boundary(fold: Fold, predictor: Predictor | None) -> float | None:
    """An SVM's value tells a class, and is no estimate of the rating."""
    if isinstance(predictor, SvmPredictor):
        return float(fold.on_tested_scale(np.array(predictor.boundary)))
    return None


def _is_after_baseline(fold: Fold, epoch: Epoch, times_s: Floats) -> Flags:
    sitting = fold.testing.sitting_of(epoch)
    return times_s > (-np.inf if sitting.rested_in else sitting.baseline_s[1])


def _trace(
    fold: Fold, epoch: Epoch, value: float, times_s: Floats, values: Floats, is_scored: Flags
) -> HeldOutEstimates:
    value = float(fold.on_tested_scale(np.array(value)))
    rating = fold.testing.rating(epoch)
    return HeldOutEstimates(epoch, rating, value, times_s, fold.on_tested_scale(values), is_scored)
