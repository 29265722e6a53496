"""The examples that the forest learns from: each epoch as it happened, and as if it had lasted.

Averages over the run so far catch up with any state that lasts, so a model that knew only the few
minutes of a protocol would let that state fade. Epochs that are looped for 25 minutes show it that
the state still holds. They also show every state both early and late, which weakens the protocol's
order as a clock.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.forest.inputs import (
    COLUMNS,
    WATCHED_COLUMNS,
    ForestInputs,
    InputFeature,
    RunningAverages,
)
from affect_teleop.models.predictor import Inputs
from affect_teleop.models.training.data import SETTLING_S, LabelledRecording, TrainingData
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

_LOOP_S = 1500
_LOOP_ROWS = np.arange(100, _LOOP_S, 200)  # the seconds of a loop that become examples
_SHORTEST_LOOPED_S = 50
_ENOUGH_LONG_EPOCHS = 4  # in each class, to do without the short ones
_DROP_OUT_SHARE = 0.05  # of the examples lose the skin's features, and as many lose all the others


@dataclass(frozen=True)
class TrainingSet:
    """The forest's examples."""

    columns: Floats  # examples × features × columns
    epoch_indices: NDArray[np.intp]  # into the data's epochs
    is_looped: NDArray[np.bool_]
    watched: Floats  # the watched columns of the examples, and of the seconds between them


class _Batch(NamedTuple):
    """Examples from one epoch."""

    columns: Floats
    epoch_index: int
    is_looped: bool


def make_training_set(data: TrainingData, features: tuple[InputFeature, ...]) -> TrainingSet:
    """Gather the examples of all the epochs that have signal."""
    indices_by_recording: dict[LabelledRecording, list[int]] = defaultdict(list)
    for index in _epochs_to_learn_from(data):
        indices_by_recording[data.recording_of(data.epochs[index])].append(index)

    batches = [_Batch(np.empty((0, len(features), len(COLUMNS))), 0, False)]
    watched = []
    for indices in indices_by_recording.values():
        epochs = [data.epochs[index] for index in indices]
        own_batches, own_watched = _examples_of_recording(data, epochs, features)
        batches += [each._replace(epoch_index=indices[each.epoch_index]) for each in own_batches]
        watched += own_watched

    sizes = [len(batch.columns) for batch in batches]
    columns = np.concatenate([batch.columns for batch in batches])
    epoch_indices = np.repeat([batch.epoch_index for batch in batches], sizes)
    is_looped = np.repeat([batch.is_looped for batch in batches], sizes)
    is_usable = np.isfinite(columns).any(axis=(1, 2))
    is_usable &= np.isin(epoch_indices, epoch_indices[is_usable & ~is_looped])
    columns = _with_drop_outs(columns[is_usable], ForestInputs.of(features))
    all_watched = np.concatenate([columns[..., WATCHED_COLUMNS], *watched])
    return TrainingSet(columns, epoch_indices[is_usable], is_looped[is_usable], all_watched)


def _epochs_to_learn_from(data: TrainingData) -> list[int]:
    """An epoch too short for the body to settle blurs a class that has enough longer ones."""
    is_long = np.array([epoch.end_s - epoch.start_s >= SETTLING_S for epoch in data.epochs])
    can_skip_short = not data.classes.is_graded and all(
        is_long[data.ratings == code].sum() >= _ENOUGH_LONG_EPOCHS for code in data.classes.distinct
    )
    return [index for index in range(len(is_long)) if is_long[index] or not can_skip_short]


def _examples_of_recording(
    data: TrainingData, epochs: list[Epoch], features: tuple[InputFeature, ...]
) -> tuple[list[_Batch], list[Floats]]:
    """The batches of one recording's epochs, indexed into `epochs`, and their watched columns.

    They are kept for the next fold, unless this fold holds a part of the recording out.
    """
    labelled = data.recording_of(epochs[0])
    is_whole = all(other.recording != epochs[0].recording for other in data.held_out)
    cache: dict[Hashable, Any] = labelled.cache if is_whole else {}
    key = features, tuple((epoch.start_s, epoch.end_s) for epoch in epochs)
    if key not in cache:
        batches = [
            *_as_they_happened(labelled, epochs, features, data.example_rows),
            *_as_if_they_lasted(data, epochs, features),
        ]
        throughout = _as_they_happened(labelled, epochs, features, data.all_rows)
        cache[key] = batches, [batch.columns[..., WATCHED_COLUMNS] for batch in throughout]
    examples: tuple[list[_Batch], list[Floats]] = cache[key]
    return examples


def _as_they_happened(
    labelled: LabelledRecording,
    epochs: list[Epoch],
    features: tuple[InputFeature, ...],
    rows_of: Callable[[Inputs, Epoch], NDArray[np.intp]],
) -> Iterator[_Batch]:
    inputs = ForestInputs.of(features)
    for run in labelled.runs(inputs):
        values = labelled.table(inputs).values[run]
        if not len(values):
            continue
        columns = RunningAverages(features).columns(values, labelled.baseline(inputs))
        for index, epoch in enumerate(epochs):
            rows = rows_of(inputs, epoch) - run.start
            is_in_run = (rows >= 0) & (rows < len(values))
            yield _Batch(columns[rows[is_in_run]], index, is_looped=False)


def _as_if_they_lasted(
    data: TrainingData, epochs: list[Epoch], features: tuple[InputFeature, ...]
) -> Iterator[_Batch]:
    inputs = ForestInputs.of(features)
    for index, epoch in enumerate(epochs):
        labelled = data.recording_of(epoch)
        inside = labelled.rows_in(inputs, epoch.start_s + min(inputs.windows_s), epoch.end_s)
        rows = data.usable_rows(inputs, epoch, inside)
        if len(rows) >= _SHORTEST_LOOPED_S:
            loop = labelled.table(inputs).values[np.resize(rows, _LOOP_S)]
            columns = RunningAverages(features).columns(loop, labelled.baseline(inputs), _LOOP_ROWS)
            yield _Batch(columns, index, is_looped=True)


def _with_drop_outs(columns: Floats, inputs: Inputs) -> Floats:
    """Remove a sensor from some examples, so that the model learns to do without one."""
    is_skin = np.array(["eda" in inputs.channels_of(name) for name in inputs.features])
    draws = np.random.default_rng(0).random((len(columns), 1))
    is_lost = np.where(is_skin, draws < _DROP_OUT_SHARE, draws > 1 - _DROP_OUT_SHARE)
    keeps_something = (np.isfinite(columns[..., 0]) & ~is_lost).any(axis=1, keepdims=True)
    return np.where((is_lost & keeps_something)[..., None], np.nan, columns)
