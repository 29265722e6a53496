"""What the forest learns from: each rated epoch as it happened, and as if it had lasted.

Averages over the run so far catch up with any state that lasts, so a model that knew only the
protocol's few minutes would let that state fade. Looped epochs show it that the state still holds.
They also show every state both early and late, which takes away the protocol's order as a clock.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.forest.context import VIEWS, Context
from affect_teleop.models.forest.cues import Cue, inputs_of
from affect_teleop.models.sitting import Sitting
from affect_teleop.models.training_data import TrainingData
from affect_teleop.signals.recording import Floats

_LOOP_S = 1500
_LOOP_ROWS = np.arange(100, _LOOP_S, 200)
_SHORTEST_LOOPED_S = 40


@dataclass(frozen=True)
class Lessons:
    views: Floats  # examples × cues × views
    epoch_rows: NDArray[np.intp]  # places in the data's epochs
    is_looped: NDArray[np.bool_]


def lessons_from(data: TrainingData, cues: tuple[Cue, ...]) -> Lessons:
    inputs = inputs_of(cues)
    rows_by_sitting: dict[Sitting, dict[int, NDArray[np.intp]]] = {}
    for place, epoch in enumerate(data.epochs):
        rows_by_sitting.setdefault(data.sitting_of(epoch), {})[place] = data.example_rows(
            inputs, epoch
        )
    parts = [(np.empty((0, len(cues), len(VIEWS))), 0, False)]
    for sitting, rows in rows_by_sitting.items():
        parts += [(views, place, False) for views, place in _as_it_happened(sitting, cues, rows)]
    for place, epoch in enumerate(data.epochs):
        sitting = data.sitting_of(epoch)
        rows = data.example_rows(inputs, epoch, step_s=1)
        if len(rows) >= _SHORTEST_LOOPED_S:
            loop = sitting.table(inputs).values[np.resize(rows, _LOOP_S)]
            parts.append(
                (Context(cues).views(loop, sitting.baseline(inputs), _LOOP_ROWS), place, True)
            )
    each_views, places, is_looped = zip(*parts, strict=True)
    views, counts = np.concatenate(each_views), [len(each) for each in each_views]
    is_usable = np.isfinite(views).any(axis=(1, 2))
    return Lessons(
        views[is_usable],
        np.repeat(places, counts)[is_usable],
        np.repeat(is_looped, counts)[is_usable],
    )


def _as_it_happened(
    sitting: Sitting, cues: tuple[Cue, ...], rows_by_epoch: dict[int, NDArray[np.intp]]
) -> Iterator[tuple[Floats, int]]:
    inputs = inputs_of(cues)
    rows = np.concatenate(list(rows_by_epoch.values()))
    places = np.repeat(list(rows_by_epoch), [len(each) for each in rows_by_epoch.values()])
    for run in sitting.runs(inputs):
        values = sitting.table(inputs).values[run]
        is_inside = (rows >= run.start) & (rows < run.start + len(values))
        if is_inside.any():
            views = Context(cues).views(
                values, sitting.baseline(inputs), rows[is_inside] - run.start
            )
            for place in np.unique(places[is_inside]):
                yield views[places[is_inside] == place], int(place)
