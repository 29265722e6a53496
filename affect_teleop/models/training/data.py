"""Rated epochs over their recordings. A fold is a view that shares the cached features.

One person's labelled recording, with its features computed once.

Weights and inner folds for examples, which come in runs that are far from independent.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.errors import require
from affect_teleop.features.api import play
from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.table import FeatureTable, joined
from affect_teleop.models.baseline import resting_values
from affect_teleop.models.learner import Inputs
from affect_teleop.models.target import Target
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats, Recording, Span

SETTLING_S = 60.0  # the body lags behind a change of task


@dataclass(eq=False)
class LabelledRecording:
    person: str
    day: int
    recording: Recording
    epochs: list[Epoch]  # rated or not
    baseline_s: Span
    rested_in: "LabelledRecording | None" = None  # where the day's baseline is in another recording
    is_pooled: bool = False  # from another labels file: to learn from, never to score
    memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)  # what folds can share
    _tables: dict[Inputs, FeatureTable] = field(default_factory=dict, repr=False)
    _baselines: dict[Inputs, Floats] = field(default_factory=dict, repr=False)

    @property
    def has_rest(self) -> bool:
        """Whether the labels or the recording name its baseline."""
        is_labelled = any(epoch.condition == "baseline" for epoch in self.epochs)
        return is_labelled or self.recording.baseline_s is not None

    def offers(self, feature: str) -> bool:
        needs, signals = FEATURES[feature], self.recording.signals
        return all(
            name in signals and needs.is_fast_enough(signals[name].rate_hz or np.inf)
            for name in needs.channels
        )

    def table(self, inputs: Inputs) -> FeatureTable:
        if inputs not in self._tables:
            self._tables[inputs] = joined(list(play(self.recording, inputs.open_engine())))
        return self._tables[inputs]

    def baseline(self, inputs: Inputs) -> Floats:
        if inputs not in self._baselines:
            rest = self.rested_in or self
            table = rest.table(inputs)
            self._baselines[inputs] = resting_values(
                table.times_s, table.values, inputs, rest.baseline_s
            )
        return self._baselines[inputs]

    def runs(self, inputs: Inputs) -> tuple[slice, slice]:
        """The rows up to the baseline's end, and those that a live run would estimate."""
        end_s = -np.inf if self.rested_in else self.baseline_s[1]
        count = int(np.searchsorted(self.table(inputs).times_s, end_s, side="right"))
        return slice(0, count), slice(count, None)

    def rows_in(self, inputs: Inputs, start_s: float, end_s: float) -> NDArray[np.intp]:
        times_s = self.table(inputs).times_s
        return np.flatnonzero((times_s >= start_s) & (times_s <= end_s))

    def settled_rows(self, inputs: Inputs, epoch: Epoch) -> NDArray[np.intp]:
        """The rows that stand for an epoch: all but its first minute, or its second half."""
        settling_s = min(SETTLING_S, (epoch.end_s - epoch.start_s) / 2)
        return self.rows_in(inputs, epoch.start_s + settling_s, epoch.end_s)


_EXAMPLE_STEP_S = 15
_MET_STEP_S = 5
_FEWEST_ROWS_PER_EPOCH = 6
_MOST_CLASSES = 3
_FEWEST_EPOCHS = 4


@dataclass(frozen=True)
class Examples:
    rows: Floats  # examples × windows × features
    baselines: Floats  # the same shape
    ratings: Floats
    people: NDArray[np.str_]
    epoch_rows: NDArray[np.intp]  # the place of each example's epoch in the data's `epochs`
    times_s: Floats


@dataclass(frozen=True)
class TrainingData:
    target: Target
    sittings: tuple[LabelledRecording, ...]  # all of them, in every fold
    epochs: tuple[Epoch, ...]  # the rated ones that may be learned from
    held_out: tuple[Epoch, ...] = ()
    is_synthetic: bool = False
    sources: tuple[str, ...] = ()  # the names of the labels' folders

    @property
    def people(self) -> list[str]:
        return list(dict.fromkeys(epoch.person for epoch in self.epochs))

    @cached_property
    def persons(self) -> NDArray[np.str_]:
        """Of each epoch."""
        return np.array([epoch.person for epoch in self.epochs], dtype=np.str_)

    @cached_property
    def ratings(self) -> Floats:
        return np.array([self.rating(epoch) for epoch in self.epochs])

    @property
    def channels(self) -> set[str]:
        return {name for sitting in self.sittings for name in sitting.recording.signals}

    @property
    def classes(self) -> Floats | None:
        """The values of a target such as rest and task; None for a graded one."""
        values = np.unique(self.ratings)
        spans_scale = set(self.target.scale) <= set(values.tolist())
        return values if spans_scale and len(values) <= _MOST_CLASSES else None

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading."""
        notes = Counter(note for each in self.sittings for note in each.recording.notes)
        for each in self.sittings:
            if not (each.has_rest or each.rested_in):
                notes[f"no baseline row, so the first {each.baseline_s[1]:g} s stand in"] += 1
        total = len(self.sittings)
        return [f"{note} ({count} of {total} recordings)" for note, count in notes.items()]

    def rating(self, epoch: Epoch) -> float:
        return epoch.ratings[self.target.name]

    def sitting_of(self, epoch: Epoch) -> LabelledRecording:
        return self._sittings_by_key[epoch.person, epoch.day, epoch.recording]

    def without(self, epochs: Iterable[Epoch]) -> "TrainingData":
        dropped = tuple(epochs)
        keys = {(epoch.person, epoch.row) for epoch in dropped}
        kept = tuple(epoch for epoch in self.epochs if (epoch.person, epoch.row) not in keys)
        return replace(self, epochs=kept, held_out=self.held_out + dropped)

    def only(self, person: str) -> "TrainingData":
        return replace(self, epochs=tuple(each for each in self.epochs if each.person == person))

    def features_among(self, names: Iterable[str]) -> tuple[str, ...]:
        """Those for which some recording has the channels, sampled fast enough."""
        found = tuple(name for name in names if any(each.offers(name) for each in self.sittings))
        require(
            bool(found),
            f"the recordings have {', '.join(sorted(self.channels)) or 'no known channel'}, "
            "which this method cannot learn from: name their channels with --channel NAME=SOURCE",
        )
        return found

    def check_usable(self, epoch_rows: NDArray[np.intp], inputs: Inputs) -> None:
        """Refuse to learn from these epochs, the ones with signal, if they are too few or alike."""
        usable = set(epoch_rows.tolist())
        name, whose = self.target.name, f" of {self.people[0]}" if len(self.people) == 1 else ""
        lost = [str(epoch.row) for place, epoch in enumerate(self.epochs) if place not in usable]
        remedy = (
            f"; in row {', '.join(lost[:5])}{' and more' if lost[5:] else ''}, the epoch or its "
            f"baseline lacks {min(inputs.windows_s):g} s of good signal"
            if lost
            else ""
        )
        require(
            len(usable) >= _FEWEST_EPOCHS,
            f"only {len(usable)} epochs{whose} have both a rating of {name} and usable signal, and "
            f"training needs {_FEWEST_EPOCHS}: rate more, or add other people with --pool{remedy}",
        )
        ratings = {self.rating(self.epochs[place]) for place in usable}
        require(
            len(ratings) > 1,
            f"every usable epoch{whose} has {name} {min(ratings):g}, so there is nothing to learn: "
            f"add epochs with other ratings{remedy}",
        )

    def clear_rows(self, inputs: Inputs, epoch: Epoch, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Of these rows, those with signal whose windows touch no held-out epoch."""
        table = self.sitting_of(epoch).table(inputs)
        ends_s = table.times_s[rows]
        is_clear = np.isfinite(table.values[rows]).any(axis=(1, 2))
        for other in self.held_out:
            if other.recording == epoch.recording:
                is_later = ends_s - max(inputs.windows_s) >= other.end_s
                is_clear &= is_later | (ends_s <= other.start_s)
        return np.asarray(rows[is_clear])

    def example_rows(
        self, inputs: Inputs, epoch: Epoch, step_s: int = _EXAMPLE_STEP_S
    ) -> NDArray[np.intp]:
        """Rows of the epoch's table to learn from, counted back from its end."""
        rows = self.clear_rows(inputs, epoch, self.sitting_of(epoch).settled_rows(inputs, epoch))
        return rows[:: -int(np.clip(len(rows) // _FEWEST_ROWS_PER_EPOCH, 1, step_s))][::-1]

    def met_rows(self, inputs: Inputs, epoch: Epoch) -> NDArray[np.intp]:
        """Rows all through the epoch: its examples never show what a change of state is like."""
        rows = self.sitting_of(epoch).rows_in(inputs, epoch.start_s, epoch.end_s)
        return self.clear_rows(inputs, epoch, rows[::_MET_STEP_S])

    def met_in(self, inputs: Inputs, epoch: Epoch) -> Floats:
        return self.sitting_of(epoch).table(inputs).values[self.met_rows(inputs, epoch)]

    def examples(self, inputs: Inputs) -> Examples:
        chosen = [self.example_rows(inputs, epoch) for epoch in self.epochs]
        sittings = [self.sitting_of(epoch) for epoch in self.epochs]
        parts = [(each.table(inputs), rows) for each, rows in zip(sittings, chosen, strict=True)]
        epoch_rows = np.repeat(np.arange(len(chosen)), [len(rows) for rows in chosen])
        return Examples(
            np.concatenate([table.values[rows] for table, rows in parts]),
            np.array([sitting.baseline(inputs) for sitting in sittings])[epoch_rows],
            self.ratings[epoch_rows],
            self.persons[epoch_rows],
            epoch_rows,
            np.concatenate([table.times_s[rows] for table, rows in parts]),
        )

    @cached_property
    def _sittings_by_key(self) -> dict[tuple[str, int, Path], LabelledRecording]:
        return {(each.person, each.day, each.epochs[0].recording): each for each in self.sittings}


def evenly_over(groups: NDArray[Any], weights: Floats | None = None) -> Floats:
    """Weights of mean 1, under which every group counts the same."""
    weights = np.ones(len(groups)) if weights is None else weights
    places = np.unique(groups, return_inverse=True)[1]
    even = weights / np.bincount(places, weights)[places]
    return np.asarray(even / even.mean())


def fold_numbers(
    people: NDArray[np.str_],
    epochs: NDArray[np.intp],
    ratings: Floats,
    count: int,
    person: str | None,
) -> NDArray[np.intp]:
    """Whole people go into one fold. A personal model's own, or too few, are dealt by epoch.

    Epochs are dealt in the order of their ratings, so that every fold sees the whole scale.
    """
    names, folds = np.unique(people, return_inverse=True)
    by_epoch = (people == person) | (len(names) < count)
    _, firsts, places = np.unique(epochs[by_epoch], return_index=True, return_inverse=True)
    folds[by_epoch] = np.argsort(np.argsort(ratings[by_epoch][firsts], kind="stable"))[places]
    return np.asarray(np.unique(folds % count, return_inverse=True)[1])
