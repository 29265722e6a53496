"""Splitting rated epochs into those to learn from and those to score."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.models.evaluation.protocols import PROTOCOLS
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats


@dataclass(frozen=True)
class Fold:
    person: str | None  # whom the model is for
    training: TrainingData
    testing: TrainingData  # where the scored epochs' recordings and scale are found
    epochs: tuple[Epoch, ...]  # to score

    def on_tested_scale(self, values: Floats) -> Floats:
        """Another labels file may have another scale; its ends are taken to mean the same."""
        trained, tested = self.training.target, self.testing.target
        if trained.scale == tested.scale:
            return values
        # Rounded, or an estimate that equals a rating could fall just across a level's edge.
        return tested.from_fraction(trained.to_fraction(values)).round(9)

    def without_overlap(self) -> "Fold":
        """For a method that learns from whole epochs, and so cannot spare their shared part."""
        overlapping = [
            epoch
            for epoch in self.training.epochs
            for other in self.epochs
            if epoch.recording == other.recording
            and max(epoch.start_s, other.start_s) < min(epoch.end_s, other.end_s)
        ]
        return replace(self, training=self.training.without(overlapping))


def own_epochs(data: TrainingData) -> list[Epoch]:
    """Those of the labels file itself, without the pool's."""
    return [epoch for epoch in data.epochs if not data.sitting_of(epoch).is_pooled]


def leave_one_out(data: TrainingData, protocol: str, options: TrainingOptions) -> list[Fold]:
    if protocol not in PROTOCOLS:
        raise UserError(f"there is no protocol {protocol}: {suggest(protocol, PROTOCOLS)}")
    groups: dict[tuple[object, ...], list[Epoch]] = defaultdict(list)
    for epoch in _scorable(data, options.person):
        if epoch.day != options.prior_day:  # the model has seen that day's ratings
            groups[tuple(getattr(epoch, name) for name in PROTOCOLS[protocol])].append(epoch)
    folds = [
        Fold(epochs[0].person, data.without(epochs), data, tuple(epochs))
        for epochs in groups.values()
    ]
    require(bool(folds), f"day {options.prior_day} is the only one: give the share with --prior")
    if protocol == "day":
        folds = [fold for fold in folds if fold.person in fold.training.people]
        require(bool(folds), "nobody scored has ratings on two days: use --protocol epoch")
    require(
        all(fold.training.epochs for fold in folds),
        f"leaving one {protocol} out leaves nothing to learn from: use --protocol day or epoch, "
        "or add other people with --pool",
    )
    return folds


def transfer(data: TrainingData, test: TrainingData, options: TrainingOptions) -> list[Fold]:
    if shared := _recordings(data) & _recordings(test):
        raise UserError(f"{min(shared)} is in both sets: give --test other recordings")
    return [Fold(None, data, test, tuple(_scorable(test, options.person)))]


def _scorable(data: TrainingData, person: str | None) -> list[Epoch]:
    epochs = own_epochs(data)
    people = {epoch.person for epoch in epochs}
    if person is not None and person not in people:
        raise UserError(f"{person} has no {data.target.name} rating: {suggest(person, people)}")
    return [epoch for epoch in epochs if person in (None, epoch.person)]


def _recordings(data: TrainingData) -> set[Path]:
    return {sitting.epochs[0].recording.resolve() for sitting in data.sittings}
