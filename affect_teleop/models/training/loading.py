"""Training data from labels files, with every fault in them traced to its row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from affect_teleop.models.baseline import check_baseline, default_baseline
from affect_teleop.models.target import Target, direction_of
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.scales import scale_of, states_scale
from affect_teleop.models.training.sitting import Sitting
from affect_teleop.settings import require
from affect_teleop.signals.formats.contents import blaming
from affect_teleop.signals.labels import Epoch, Labels, Scale, column_name
from affect_teleop.signals.read_options import ReadOptions
from affect_teleop.signals.reading import read_recording

_OVERHANG_S = 5.0  # labels are rounded, and channels end at slightly different times


def load_training_data(
    labels: Labels,
    target: str,
    *,
    pool: Sequence[Labels] = (),
    higher_is: str | None = None,
    scale: Scale | None = None,
    pool_scale: Scale | None = None,
    scale_option: str = "--scale",
    read_options: ReadOptions = ReadOptions(),
) -> TrainingData:
    """A pool's ratings are mapped from their own scale onto that of `labels`.

    `pool_scale` is for the pools whose labels state none. Messages call `scale` by the name
    `scale_option`.
    """
    name = column_name(target)
    aim = Target(name, scale_of(labels, name, scale, scale_option), direction_of(name, higher_is))
    sittings = _sittings(labels, labels.epochs, name, read_options)
    for number, other in enumerate(pool, start=1):
        known = {sitting.epochs[0].recording.resolve() for sitting in sittings}
        given = None if states_scale(other, name) else pool_scale
        theirs = Target(name, scale_of(other, name, given, "--pool-scale"))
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
