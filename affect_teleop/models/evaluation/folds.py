"""Splits the rated epochs into folds, and collects the estimates for a fold's held-out epochs.

Every fold is a whole new fit, with its own pruning, grid search and calibration. No training window
overlaps a held-out epoch. People from a pool are learned from and never scored.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode

import numpy as np

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.features.streaming import Flags
from affect_teleop.models.evaluation import PROTOCOLS
from affect_teleop.models.learner import OfflineForm, TrainingOptions
from affect_teleop.models.predictor import Predictions, Predictor
from affect_teleop.models.training.data import LabelledRecording, TrainingData, median_estimate
from affect_teleop.settings import spell
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

# An estimate is scored at the end of each window of this length that lies wholly inside an epoch.
WINDOW_S = 60
WINDOW_STEP_S = 15


@dataclass(frozen=True)
class Fold:
    """What one model learns from, and the held-out epochs on which it is scored."""

    person: str | None  # whom the model is for; None means anybody
    training: TrainingData
    testing: TrainingData  # has the recordings and the rating scale of the held-out epochs
    epochs: tuple[Epoch, ...]  # the held-out ones

    def on_tested_scale(self, values: Floats) -> Floats:
        """Convert estimates from the training scale to the tested one, by matching their ends."""
        trained, tested = self.training.target, self.testing.target
        if trained.scale == tested.scale:
            return values
        # Without rounding, an estimate that equals a rating could fall just into another level.
        return tested.from_fraction(trained.to_fraction(values)).round(9)

    def without_overlap(self) -> "Fold":
        """A copy without the training epochs that overlap a held-out one.

        An offline form needs this. It learns from whole epochs, so it cannot skip the shared part.
        """
        overlapping = [
            epoch
            for epoch in self.training.epochs
            if any(_overlap(epoch, held_out) for held_out in self.epochs)
        ]
        return replace(self, training=self.training.without(overlapping))


def _overlap(one: Epoch, other: Epoch) -> bool:
    is_same_recording = one.recording == other.recording
    return is_same_recording and max(one.start_s, other.start_s) < min(one.end_s, other.end_s)


def leave_one_out(data: TrainingData, protocol: str, options: TrainingOptions) -> list[Fold]:
    """A fold for each person, day or epoch. People with a single day get no fold for that day."""
    if protocol not in PROTOCOLS:
        raise UserError(f"there is no protocol {protocol}: {suggest(protocol, PROTOCOLS)}")
    day_seen = options.learner.day_seen(options)
    groups: dict[tuple[object, ...], list[Epoch]] = defaultdict(list)
    for epoch in _epochs_to_score(data, options.person):
        if epoch.day != day_seen:
            shared_fields = tuple(getattr(epoch, name) for name in PROTOCOLS[protocol])
            groups[shared_fields].append(epoch)
    require(
        bool(groups),
        f"day {day_seen} is the only one, and it cannot be scored because {options.method} is "
        "given its ratings: rate another day, or leave out the setting that names it",
    )
    folds = [
        Fold(epochs[0].person, data.without(epochs), data, tuple(epochs))
        for epochs in groups.values()
    ]
    if protocol == "day":
        folds = [fold for fold in folds if fold.person in fold.training.people]
        require(
            bool(folds), f"nobody scored has ratings on two days: use {spell('protocol', 'epoch')}"
        )
    require(
        all(fold.training.epochs for fold in folds),
        f"leaving one {protocol} out leaves nothing to learn from: use {spell('protocol', 'day')} "
        f"or epoch, or add other people with {spell('pool')}",
    )
    return folds


def transfer_fold(training: TrainingData, testing: TrainingData, person: str | None) -> Fold:
    """The one fold that learns from all of one labels file, and is scored on another."""
    if shared := _recording_paths(training) & _recording_paths(testing):
        raise UserError(f"{min(shared)} is in both sets: give {spell('test')} other recordings")
    return Fold(None, training, testing, tuple(_epochs_to_score(testing, person)))


def unpooled_epochs(data: TrainingData) -> list[Epoch]:
    """The rated epochs of the labels file itself, without those of its pools."""
    return [epoch for epoch in data.epochs if not data.recording_of(epoch).is_pooled]


def _epochs_to_score(data: TrainingData, person: str | None) -> list[Epoch]:
    epochs = unpooled_epochs(data)
    if person is None:
        return epochs
    people = {epoch.person for epoch in epochs}
    if person not in people:
        raise UserError(f"{person} has no {data.target.name} rating: {suggest(person, people)}")
    return [epoch for epoch in epochs if epoch.person == person]


def _recording_paths(data: TrainingData) -> set[Path]:
    return {labelled.epochs[0].recording.resolve() for labelled in data.recordings}


@dataclass(frozen=True)
class HeldOutEstimates:
    """The estimates for one held-out epoch, on the scale of its rating. NaN means unknown."""

    epoch: Epoch
    rating: float
    value: float  # the estimate for the epoch as a whole
    times_s: Floats  # each second after the baseline; offline, only the epoch's end
    values: Floats  # the estimate at each of those times
    is_scored: Flags  # which of those times the metrics count as a window
    reason: str = ""  # the commonest reason why `value` is unknown
    class_boundary: float | None = None  # where a classifier's answer changes from low to high

    def scored_at_its_end(self) -> "HeldOutEstimates":
        """A copy in which only the last second is scored."""
        return replace(self, is_scored=self.times_s > self.epoch.end_s - 1)


def window_ends_s(epoch: Epoch) -> Floats:
    """The whole seconds at which the epoch's scored windows end. A short epoch has none."""
    ends_s: Floats = np.arange(epoch.start_s + WINDOW_S, epoch.end_s + 1e-6, WINDOW_STEP_S)
    return np.floor(ends_s)


def live_estimates(
    fold: Fold, predictor: Predictor | None, cadence_s: int
) -> list[HeldOutEstimates]:
    """What `predict` says during each held-out epoch. Without a predictor, all is unknown."""
    predictions: dict[LabelledRecording, Predictions] = {}
    estimates = []
    for epoch in fold.epochs:
        labelled = fold.testing.recording_of(epoch)
        times_s = np.arange(np.floor(epoch.start_s) + 1, np.floor(epoch.end_s) + 1)
        times_s = times_s[_is_after_baseline(labelled, times_s)]
        values = np.full(len(times_s), np.nan)
        value, reason = np.nan, ""
        if predictor:
            if labelled not in predictions:
                predictions[labelled] = labelled.predict(predictor, cadence_s)
            predicted = predictions[labelled]
            row_times_s = labelled.table(predictor.inputs).times_s
            values[np.isin(times_s, row_times_s)] = predicted.values[np.isin(row_times_s, times_s)]
            value, reason = _estimate_whole_epoch(labelled, epoch, predictor, predicted)
        estimates.append(
            HeldOutEstimates(
                epoch,
                fold.testing.rating(epoch),
                float(fold.on_tested_scale(np.array(value))),
                times_s,
                fold.on_tested_scale(values),
                is_scored=np.isin(times_s, window_ends_s(epoch)),
                reason=reason,
                class_boundary=_class_boundary(fold, predictor),
            )
        )
    return estimates


def _estimate_whole_epoch(
    labelled: LabelledRecording, epoch: Epoch, predictor: Predictor, predicted: Predictions
) -> tuple[float, str]:
    """The median estimate once the body has settled into the epoch, and why there is none."""
    rows = labelled.settled_rows(predictor.inputs, epoch)
    if not _is_after_baseline(labelled, labelled.table(predictor.inputs).times_s[rows]).all():
        # A live run says nothing during its baseline, so a rated baseline needs hindsight.
        return labelled.estimate_epoch(predictor, epoch), ""
    value = median_estimate(predicted.values[rows])
    if np.isnan(value) and len(rows):
        return value, mode(predicted.reasons[row] for row in rows)
    return value, ""


def offline_estimates(
    fold: Fold, predictor: Predictor | None, offline: OfflineForm
) -> list[HeldOutEstimates]:
    """One estimate for each held-out epoch, at its end. Without a predictor, all is unknown."""
    estimates = []
    for epoch in fold.epochs:
        value = offline.rate(predictor, epoch) if predictor else np.nan
        values = fold.on_tested_scale(np.array([value]))
        end_s = np.array([epoch.end_s])
        estimates.append(
            HeldOutEstimates(
                epoch,
                fold.testing.rating(epoch),
                float(values[0]),
                end_s,
                values,
                is_scored=_is_after_baseline(fold.testing.recording_of(epoch), end_s),
                class_boundary=_class_boundary(fold, predictor),
            )
        )
    return estimates


def _is_after_baseline(labelled: LabelledRecording, times_s: Floats) -> Flags:
    baseline_end_s = -np.inf if labelled.baseline_from else labelled.baseline_s[1]
    return times_s > baseline_end_s


def _class_boundary(fold: Fold, predictor: Predictor | None) -> float | None:
    if predictor is None or predictor.class_boundary is None:
        return None
    return float(fold.on_tested_scale(np.array(predictor.class_boundary)))
