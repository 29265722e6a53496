"""Training data from labels files, with every fault in them traced to its row.

The scale of a rating column. It is stated or known, and never the range that was observed.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from affect_teleop.errors import UserError, error_context, require, suggest
from affect_teleop.models.baseline import check_baseline, default_baseline
from affect_teleop.models.target import INDEX_SCALE, Target, direction_of
from affect_teleop.models.training.data import LabelledRecording, TrainingData
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.labels import STUDY_MANIFEST, Epoch, Labels, Scale, column_name

_RATED_STATES = ("engagement", "anxiety", "boredom", "frustration", "anger")
# `demand` is no rating but a code: 0 is rest, 1 is a task, and 2 is a harder task.
_DEMAND_CODES = ({0, 1}, {0, 2}, {0, 1, 2})


def scale_of(labels: Labels, name: str, given: Scale | None, option: str) -> Scale:
    """`given` is what the user said with this option. All of the ratings must lie on the scale."""
    with error_context(labels.path):
        if name not in labels.columns:
            remedy = suggest(name, labels.columns) if labels.columns else "add one"
            raise UserError(f"it has no rating column {name}: {remedy}")
        ratings = {each.row: each.ratings[name] for each in labels.epochs if name in each.ratings}
        require(bool(ratings), f"no row has a rating of {name}: fill some in, or choose another")
        stated = labels.scales.get(name)
        if given and stated and given != stated:
            raise UserError(
                f"its heading gives {name} the scale {stated[0]:g}:{stated[1]:g}, but {option} "
                f"says {given[0]:g}:{given[1]:g}: mend the heading, or leave out {option}"
            )
        scale = given or stated or _known_scale(name, set(ratings.values()))
        if scale is None:
            raise UserError(
                f"nothing says on which scale {name} was rated: give its ends with {option} "
                f'LOW:HIGH, or in the column\'s heading, as in "{name} (0 to 10)"'
            )
        low, high = scale
        require(low < high, f"the scale of {name} is {low:g}:{high:g}: give the lower end first")
        for row, rating in ratings.items():
            require(
                low <= rating <= high,
                f"row {row}: {name} is {rating:g}, outside the scale {low:g}:{high:g}: "
                f"mend it, or state the right scale in the heading or with {option}",
            )
        return scale


def states_scale(labels: Labels, name: str) -> bool:
    """Whether the heading gives it, or the ratings are answers to our own questions."""
    is_our_study = labels.path.with_name(STUDY_MANIFEST).exists()
    return name in labels.scales or (is_our_study and name in _RATED_STATES)


def _known_scale(name: str, ratings: set[float]) -> Scale | None:
    """That of the columns which this package defines, where the column can be one of those."""
    if name == "demand" and ratings in _DEMAND_CODES:
        return 0.0, max(ratings)
    return INDEX_SCALE if name in _RATED_STATES else None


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
        with error_context("in a pool, which --channel, --unit and --rate do not reach"):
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
) -> list[LabelledRecording]:
    groups: dict[tuple[str, int, Path], list[Epoch]] = defaultdict(list)
    for epoch in epochs:
        groups[epoch.person, epoch.day, epoch.recording].append(epoch)
    with error_context(labels.path):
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


def _sitting(epochs: list[Epoch], options: ReadOptions) -> LabelledRecording:
    first = epochs[0]
    with error_context(f"row {first.row}"):
        recording = read_recording(first.recording, options)
    for epoch in epochs:
        require(
            epoch.end_s <= recording.duration_s + _OVERHANG_S,
            f"row {epoch.row}: the epoch ends at {epoch.end_s:g} s, but {recording.name} lasts "
            f"{recording.duration_s:.0f} s: give seconds from the start of the recording",
        )
    sitting = LabelledRecording(
        first.person, first.day, recording, epochs, default_baseline(recording)
    )
    if rest := next((epoch for epoch in epochs if epoch.condition == "baseline"), None):
        sitting.baseline_s = (rest.start_s, min(rest.end_s, recording.duration_s + 1))
        with error_context(f"row {rest.row}"):
            check_baseline(sitting.baseline_s, recording)
    return sitting
