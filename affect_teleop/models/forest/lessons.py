"""What the forest learns from: each rated epoch as it happened, and as if it had lasted.

Averages over the run so far catch up with any state that lasts, so a model that knew only the
protocol's few minutes would let that state fade. Looped epochs show it that the state still holds.
They also show every state both early and late, which weakens the protocol's order as a clock.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.forest.context import VIEWS, WATCHED, Context
from affect_teleop.models.forest.cues import Cue, inputs_of
from affect_teleop.models.learner import Inputs
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.sitting import SETTLING_S, Sitting
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

_LOOP_S = 1500
_LOOP_ROWS = np.arange(100, _LOOP_S, 200)
_SHORTEST_LOOPED_S = 50
_DROP_OUT_SHARE = 0.05  # of examples lose the skin's cues, and as many lose all the others

_Part = tuple[Floats, int, bool]  # views, their epoch's number, and whether it was looped


@dataclass(frozen=True)
class Lessons:
    views: Floats  # examples × cues × views
    epoch_rows: NDArray[np.intp]  # places in the data's epochs
    is_looped: NDArray[np.bool_]
    met: Floats  # the watched views of the examples, and of the seconds between them


def lessons_from(data: TrainingData, cues: tuple[Cue, ...]) -> Lessons:
    places_by_sitting: dict[Sitting, list[int]] = {}
    for place in _telling_places(data):
        places_by_sitting.setdefault(data.sitting_of(data.epochs[place]), []).append(place)
    parts: list[_Part] = [(np.empty((0, len(cues), len(VIEWS))), 0, False)]
    met = []
    for sitting, places in places_by_sitting.items():
        own, own_met = _parts_of(data, sitting, [data.epochs[place] for place in places], cues)
        parts += [(views, places[number], is_looped) for views, number, is_looped in own]
        met += own_met
    views, epoch_rows, is_looped = (
        np.concatenate([part[0] for part in parts]),
        np.concatenate([np.full(len(part[0]), part[1]) for part in parts]),
        np.concatenate([np.full(len(part[0]), part[2]) for part in parts]),
    )
    is_usable = np.isfinite(views).any(axis=(1, 2))
    is_usable &= np.isin(epoch_rows, epoch_rows[is_usable & ~is_looped])
    views = _with_drop_outs(views[is_usable], cues)
    watched = np.concatenate([views[..., WATCHED], *met])
    return Lessons(views, epoch_rows[is_usable], is_looped[is_usable], watched)


def _telling_places(data: TrainingData) -> list[int]:
    """An epoch too short for the body to settle blurs a class that has enough longer ones."""
    is_long = np.array([epoch.end_s - epoch.start_s >= SETTLING_S for epoch in data.epochs])
    can_choose = data.classes is not None and all(
        is_long[data.ratings == value].sum() >= 4 for value in data.classes
    )
    return [place for place, is_kept in enumerate(is_long) if is_kept or not can_choose]


def _parts_of(
    data: TrainingData, sitting: Sitting, epochs: list[Epoch], cues: tuple[Cue, ...]
) -> tuple[list[_Part], list[Floats]]:
    """Kept for the next fold, unless this one holds a part of the recording out."""
    is_whole = all(other.recording != epochs[0].recording for other in data.held_out)
    memo: dict[Hashable, tuple[list[_Part], list[Floats]]] = sitting.memo if is_whole else {}
    key = cues, tuple((epoch.start_s, epoch.end_s) for epoch in epochs)
    if key not in memo:
        whose = sitting, epochs, cues
        parts = [*_as_they_happened(*whose, data.example_rows), *_as_if_they_lasted(data, *whose)]
        met = [views[..., WATCHED] for views, *_ in _as_they_happened(*whose, data.met_rows)]
        memo[key] = parts, met
    return memo[key]


def _as_they_happened(
    sitting: Sitting,
    epochs: list[Epoch],
    cues: tuple[Cue, ...],
    rows_of: Callable[[Inputs, Epoch], NDArray[np.intp]],
) -> Iterator[_Part]:
    inputs = inputs_of(cues)
    for run in sitting.runs(inputs):
        values = sitting.table(inputs).values[run]
        if len(values):
            views = Context(cues).views(values, sitting.baseline(inputs))
            for number, epoch in enumerate(epochs):
                rows = rows_of(inputs, epoch) - run.start
                yield views[rows[(rows >= 0) & (rows < len(values))]], number, False


def _as_if_they_lasted(
    data: TrainingData, sitting: Sitting, epochs: list[Epoch], cues: tuple[Cue, ...]
) -> Iterator[_Part]:
    inputs = inputs_of(cues)
    for number, epoch in enumerate(epochs):
        inside = sitting.rows_in(inputs, epoch.start_s + min(inputs.windows_s), epoch.end_s)
        rows = data.clear_rows(inputs, epoch, inside)
        if len(rows) >= _SHORTEST_LOOPED_S:
            loop = sitting.table(inputs).values[np.resize(rows, _LOOP_S)]
            yield Context(cues).views(loop, sitting.baseline(inputs), _LOOP_ROWS), number, True


def _with_drop_outs(views: Floats, cues: tuple[Cue, ...]) -> Floats:
    """So that the model learns to do without a sensor. No example loses all that it has."""
    inputs = inputs_of(cues)
    is_skin = np.array(["eda" in inputs.channels_of(name) for name in inputs.features])
    draws = np.random.default_rng(0).random((len(views), 1))
    is_lost = np.where(is_skin, draws < _DROP_OUT_SHARE, draws > 1 - _DROP_OUT_SHARE)
    is_lost &= (np.isfinite(views[..., 0]) & ~is_lost).any(axis=1, keepdims=True)
    return np.where(is_lost[..., None], np.nan, views)
