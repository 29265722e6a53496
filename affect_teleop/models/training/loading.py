"""Training data from labels files, with every fault in them traced to its row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.models.baseline import check_baseline, default_baseline
from affect_teleop.models.target import Target, direction_of, scale_of
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.sitting import Sitting
from affect_teleop.settings import require, suggest
from affect_teleop.signals.formats.contents import blaming
from affect_teleop.signals.labels import STUDY_MANIFEST, Epoch, Labels, column_name
from affect_teleop.signals.read_options import ReadOptions
from affect_teleop.signals.reading import read_recording

_OVERHANG_S = 5.0  # labels are rounded, and channels end at slightly different times


def load_training_data(
    labels: Labels,
    target: str,
    *,
    pool: Sequence[Labels] = (),
    higher_is: str | None = None,
    scale: tuple[float, float] | None = None,
    read_options: ReadOptions = ReadOptions(),
) -> TrainingData:
    """A pool's ratings are mapped from their own scale onto that of `labels`."""
    name = column_name(target)
    aim = Target(name, _scale(labels, name, scale), direction_of(name, higher_is))
    sittings = _sittings(labels, labels.epochs, name, read_options)
    for number, other in enumerate(pool, start=1):
        known = {sitting.epochs[0].recording.resolve() for sitting in sittings}
        theirs = Target(name, _scale(other, name, scale=None))
        epochs = [
            _pooled(epoch, f"pool {number}", theirs, aim)
            for epoch in other.epochs
            if epoch.recording.resolve() not in known
        ]
        with blaming("in a pool, which --channel, --unit and --rate do not reach"):
            pooled = _sittings(other, epochs, name, ReadOptions(optional=read_options.optional))
        for sitting in pooled:
            sitting.is_pooled = True
        sittings += pooled
    return TrainingData(
        aim,
        tuple(sittings),
        tuple(epoch for each in sittings for epoch in each.epochs if name in epoch.ratings),
        is_synthetic=any(each.is_synthetic for each in (labels, *pool))
        or any(sitting.recording.is_synthetic for sitting in sittings),
        sources=tuple(each.path.resolve().parent.name for each in (labels, *pool)),
    )


def _scale(labels: Labels, name: str, scale: tuple[float, float] | None) -> tuple[float, float]:
    with blaming(labels.path):
        if name not in labels.columns:
            remedy = suggest(name, labels.columns) if labels.columns else "add one"
            raise UserError(f"it has no rating column {name}: {remedy}")
        ratings = {
            epoch.row: epoch.ratings[name] for epoch in labels.epochs if name in epoch.ratings
        }
        require(bool(ratings), f"no row has a rating of {name}: fill some in, or choose another")
        is_our_study = labels.path.with_name(STUDY_MANIFEST).exists()
        low, high = scale or scale_of(name, ratings.values(), is_our_study=is_our_study)
        require(
            scale is not None or low < high,
            f"every rating of {name} is {low:g}, so there is nothing to learn: "
            "add epochs with other ratings",
        )
        for row, rating in ratings.items():
            require(
                low <= rating <= high,
                f"row {row}: {name} is {rating:g}, outside the scale {low:g}:{high:g}: "
                "mend it, or change --scale",
            )
        return low, high


def _pooled(epoch: Epoch, pool_name: str, theirs: Target, ours: Target) -> Epoch:
    ratings = {
        name: float(ours.from_fraction(theirs.to_fraction(np.array(rating))))
        for name, rating in epoch.ratings.items()
        if name == ours.name
    }
    return replace(epoch, person=f"{epoch.person} of {pool_name}", ratings=ratings)


def _sittings(
    labels: Labels, epochs: list[Epoch], name: str, options: ReadOptions
) -> list[Sitting]:
    groups: dict[tuple[str, int, Path], list[Epoch]] = defaultdict(list)
    for epoch in epochs:
        groups[epoch.person, epoch.day, epoch.recording].append(epoch)
    with blaming(labels.path):
        sittings = [
            _sitting(group, options)
            for group in groups.values()
            if any(name in epoch.ratings or epoch.condition == "baseline" for epoch in group)
        ]
    rests = {(each.person, each.day): each for each in reversed(sittings) if each.has_rest}
    for sitting in sittings:
        if not sitting.has_rest:
            sitting.rested_in = rests.get((sitting.person, sitting.day))
    return sittings


def _sitting(epochs: list[Epoch], options: ReadOptions) -> Sitting:
    first = epochs[0]
    with blaming(f"row {first.row}"):
        recording = read_recording(first.recording, options)
    for epoch in epochs:
        require(
            epoch.end_s <= recording.duration_s + _OVERHANG_S,
            f"row {epoch.row}: the epoch ends at {epoch.end_s:g} s, but {recording.name} lasts "
            f"{recording.duration_s:.0f} s: give seconds from the start of the recording",
        )
    sitting = Sitting(first.person, first.day, recording, epochs, default_baseline(recording))
    if rest := next((epoch for epoch in epochs if epoch.condition == "baseline"), None):
        sitting.baseline_s = (rest.start_s, min(rest.end_s, recording.duration_s + 1))
        with blaming(f"row {rest.row}"):
            check_baseline(sitting.baseline_s, recording)
    return sitting
