"""Fitting the forest.

What the forest learns from: each rated epoch as it happened, and as if it had lasted.

Averages over the run so far catch up with any state that lasts, so a model that knew only the
protocol's few minutes would let that state fade. Looped epochs show it that the state still holds.
They also show every state both early and late, which weakens the protocol's order as a clock.

The few states that the forest tells apart, and the rating that each stands for.

How much each example, and then each state's evidence, counts.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.confidence import Calibration
from affect_teleop.models.forest.inputs import (
    CUES,
    VIEWS,
    WATCHED,
    Context,
    InputFeature,
    inputs_of,
)
from affect_teleop.models.forest.predictor import Ensemble, Forest, MarkovFilter, tally
from affect_teleop.models.forest.starter import share_beside_starter, starter_for, starter_sign
from affect_teleop.models.learner import Inputs
from affect_teleop.models.stored import rounded
from affect_teleop.models.target import Target
from affect_teleop.models.training.data import (
    SETTLING_S,
    LabelledRecording,
    TrainingData,
    evenly_over,
    fold_numbers,
)
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

_LOOP_S = 1500
_LOOP_ROWS = np.arange(100, _LOOP_S, 200)
_SHORTEST_LOOPED_S = 50
_DROP_OUT_SHARE = 0.05  # of examples lose the skin's cues, and as many lose all the others

_Part = tuple[Floats, int, bool]  # views, their epoch's number, and whether it was looped


@dataclass(frozen=True)
class TrainingSet:
    views: Floats  # examples × cues × views
    epoch_rows: NDArray[np.intp]  # places in the data's epochs
    is_looped: NDArray[np.bool_]
    met: Floats  # the watched views of the examples, and of the seconds between them


def lessons_from(data: TrainingData, cues: tuple[InputFeature, ...]) -> TrainingSet:
    places_by_sitting: dict[LabelledRecording, list[int]] = {}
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
    return TrainingSet(views, epoch_rows[is_usable], is_looped[is_usable], watched)


def _telling_places(data: TrainingData) -> list[int]:
    """An epoch too short for the body to settle blurs a class that has enough longer ones."""
    is_long = np.array([epoch.end_s - epoch.start_s >= SETTLING_S for epoch in data.epochs])
    can_choose = data.classes is not None and all(
        is_long[data.ratings == value].sum() >= 4 for value in data.classes
    )
    return [place for place, is_kept in enumerate(is_long) if is_kept or not can_choose]


def _parts_of(
    data: TrainingData,
    sitting: LabelledRecording,
    epochs: list[Epoch],
    cues: tuple[InputFeature, ...],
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
    sitting: LabelledRecording,
    epochs: list[Epoch],
    cues: tuple[InputFeature, ...],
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
    data: TrainingData,
    sitting: LabelledRecording,
    epochs: list[Epoch],
    cues: tuple[InputFeature, ...],
) -> Iterator[_Part]:
    inputs = inputs_of(cues)
    for number, epoch in enumerate(epochs):
        inside = sitting.rows_in(inputs, epoch.start_s + min(inputs.windows_s), epoch.end_s)
        rows = data.clear_rows(inputs, epoch, inside)
        if len(rows) >= _SHORTEST_LOOPED_S:
            loop = sitting.table(inputs).values[np.resize(rows, _LOOP_S)]
            yield Context(cues).views(loop, sitting.baseline(inputs), _LOOP_ROWS), number, True


def _with_drop_outs(views: Floats, cues: tuple[InputFeature, ...]) -> Floats:
    """So that the model learns to do without a sensor. No example loses all that it has."""
    inputs = inputs_of(cues)
    is_skin = np.array(["eda" in inputs.channels_of(name) for name in inputs.features])
    draws = np.random.default_rng(0).random((len(views), 1))
    is_lost = np.where(is_skin, draws < _DROP_OUT_SHARE, draws > 1 - _DROP_OUT_SHARE)
    is_lost &= (np.isfinite(views[..., 0]) & ~is_lost).any(axis=1, keepdims=True)
    return np.where(is_lost[..., None], np.nan, views)


_GRADES = 4
_GAINS = np.arange(4, 17) / 10
_DOUBT_EPOCHS = 0.5  # keeps a single rating from setting a person's level alone


@dataclass(frozen=True)
class States:
    of_epochs: NDArray[np.intp]
    values: Floats  # on the target's scale, for a typical person

    @classmethod
    def of(cls, data: TrainingData, places: NDArray[np.intp]) -> "States":
        """Classes are states as they are. Graded ratings are grouped about each person's level."""
        ratings = groups = data.ratings[places]
        if data.classes is None:
            people = data.persons[places]
            levels = _personal_levels(people, ratings - ratings.mean())
            ratings = ratings - np.array([levels[person] for person in people.tolist()])
            groups = _grades(ratings)
        states = np.unique(groups, return_inverse=True)[1]
        of_epochs = np.zeros(len(data.epochs), dtype=np.intp)
        of_epochs[places] = states
        return cls(of_epochs, np.bincount(states, ratings) / np.bincount(states))


@dataclass(frozen=True)
class RaterBias:
    """How people use a graded scale: how widely, and how high each of them."""

    scale: tuple[float, float]
    gain: float = 1.0
    usual_level: float = 0.0
    levels: dict[str, float] = field(default_factory=dict)  # above the usual one

    @classmethod
    def fit(cls, data: TrainingData, epoch_rows: NDArray[np.intp], guesses: Floats) -> "RaterBias":
        """A model that may drive is never narrowed: hugging the mean, it would never say low."""
        if data.classes is not None:
            return cls(data.target.scale)
        places, groups = np.unique(epoch_rows, return_inverse=True)
        guessed = np.bincount(groups, guesses) / np.bincount(groups)
        people, ratings = data.persons[places], data.ratings[places]

        def with_gain(gain: float) -> "RaterBias":
            misses = ratings - gain * guessed
            levels = _personal_levels(people, misses - misses.mean())
            return cls(data.target.scale, gain, float(misses.mean()), levels)

        gains = _GAINS[_GAINS >= 1] if data.target.higher_is else _GAINS
        usages = map(with_gain, gains.tolist())
        return min(usages, key=lambda each: np.abs(each.rated(guessed, people) - ratings).sum())

    def rated(self, guesses: Floats, people: Iterable[Any]) -> Floats:
        """`people` has a name for each guess or one for all; a stranger rates as is usual."""
        levels = np.array([self.levels.get(person, 0.0) for person in people])
        return np.asarray(np.clip(self.gain * guesses + self.usual_level + levels, *self.scale))


def _personal_levels(people: NDArray[np.str_], excesses: Floats) -> dict[str, float]:
    """By how much each person rates higher than expected."""
    names, groups = np.unique(people, return_inverse=True)
    levels = np.bincount(groups, excesses) / (np.bincount(groups) + _DOUBT_EPOCHS)
    return dict(zip(names.tolist(), levels.tolist(), strict=True))


def _grades(ratings: Floats) -> Floats:
    """The centre of each rating's cluster. Clusters reach the scale's ends, as thirds would not."""
    from sklearn.cluster import KMeans

    count = min(_GRADES, len(np.unique(ratings.round(6))))
    clusters = KMeans(count, n_init=4, random_state=0).fit(ratings[:, None])
    return np.asarray(clusters.cluster_centers_[clusters.labels_, 0])


_LOOPED_WEIGHT = 0.3  # of a state's looped examples together, against its real ones
_LOOPED_BASELINE_WEIGHT = 10.0  # nothing having changed since rest must not read as a task
_EPOCHS_WORTH_A_POOL = 60  # a person with so many ratings counts as much as all the others
_BALANCING_ROUNDS = 12
_BALANCING_TRUST = 0.5  # the imbalance is measured on few people


def example_weights(
    data: TrainingData, lessons: TrainingSet, states: States, person: str | None
) -> Floats:
    """Every state counts the same; so does every rating of a graded target, however long."""
    rows, is_looped = lessons.epoch_rows, lessons.is_looped
    weights = np.ones(len(rows)) if data.classes is not None else evenly_over(2 * rows + is_looped)
    is_baseline = np.array([epoch.condition == "baseline" for epoch in data.epochs])[rows]
    weights[is_baseline & is_looped] *= _LOOPED_BASELINE_WEIGHT
    is_own = data.persons[rows] == person
    if is_own.any() and not is_own.all():
        odds = len(np.unique(rows[is_own])) / _EPOCHS_WORTH_A_POOL
        weights[is_own] *= max(odds * weights[~is_own].sum() / weights[is_own].sum(), 1.0)
    weights = evenly_over(2 * states.of_epochs[rows] + is_looped, weights)
    return evenly_over(states.of_epochs[rows], weights * np.where(is_looped, _LOOPED_WEIGHT, 1))


def balancing_tilt(held_out: Floats, weights: Floats, markov: MarkovFilter) -> Floats:
    """A model recognises a rare state less often in strangers. This makes up for some of that."""
    tilt = np.ones(held_out.shape[1])
    for _ in range(_BALANCING_ROUNDS):
        tilt /= np.sqrt(np.average(markov.settled(held_out * tilt), axis=0, weights=weights))
        tilt /= tilt.max()
    return np.asarray(tilt**_BALANCING_TRUST)


def alarm_tilt(target: Target, missed_alarm_cost: float, state_count: int) -> Floats:
    """The least engaged state outweighs the most engaged by the cost of missing it."""
    cost = missed_alarm_cost if target.higher_is else 1.0
    tilt = cost ** np.linspace(1, 0, state_count)[:: target.sign]
    return np.asarray(tilt / tilt.max())


_FOLDS = 4
_MARKOV = MarkovFilter()

load = Forest.from_json


def inputs(data: TrainingData, options: TrainingOptions) -> Inputs:
    return inputs_of(_cues(data, starter_for(data, options)))


def fit(data: TrainingData, options: TrainingOptions) -> Forest:
    """All that follows the ensemble is fitted to evidence on examples that it held out."""
    starter = starter_for(data, options)
    cues = _cues(data, starter)
    lessons = lessons_from(data, cues)
    views, rows = lessons.views, lessons.epoch_rows
    data.check_usable(rows, inputs_of(cues))
    states = States.of(data, np.unique(rows))
    count = len(states.values)
    weights = example_weights(data, lessons, states, options.person)
    folds = fold_numbers(data.persons[rows], rows, data.ratings[rows], _FOLDS, options.person)
    own, held_out = Ensemble.fit(views, states.of_epochs[rows], weights, folds)

    ensembles, opinions, familiar = [own], [held_out], TrainingRange.of_logarithms(lessons.met)
    votes = balancing_tilt(held_out[0], weights, _MARKOV)[None]
    share = share_beside_starter(len(np.unique(rows))) if starter else 1.0
    if starter:
        ensembles.append(starter.ensembles[0].spanning(count, starter_sign(data)))
        opinions.append(ensembles[1].read(views))
        votes = np.vstack([share * votes, np.full(count, 1 - share)])
        familiar = familiar.joined(starter.familiar)

    evidence, pulls = (part[~lessons.is_looped] for part in tally(opinions, votes))
    rows, weights = rows[~lessons.is_looped], weights[~lessons.is_looped]
    usage = RaterBias.fit(data, rows, _MARKOV.settled(evidence) @ states.values)
    tilt = alarm_tilt(data.target, options.missed_alarm_cost, count)  # last, or usage would undo it
    guesses = _MARKOV.settled(evidence * tilt) @ states.values
    person = options.person if options.person in usage.levels else None
    rated = usage.rated(guesses, [person])
    shifts = usage.rated(guesses, data.persons[rows]) - rated if person else 0.0
    reliance = np.abs(pulls).mean(axis=0) + 1e-12
    return Forest(
        cues,
        tuple(ensembles),
        rounded(votes * tilt),
        _MARKOV,
        rounded(usage.rated(states.values, [person])),
        data.target.direction,
        familiar,
        rounded(reliance / reliance.sum()),
        # Where the starter has the greater say, it is enough that the ratings agree with it.
        Calibration.fit(data, rows, rated, weights, shifts, rigour=1.0 if share >= 0.5 else 0.0),
    )


def _cues(data: TrainingData, starter: Forest | None) -> tuple[InputFeature, ...]:
    """The starter's come first, as it reads only the leading ones."""
    leading = {cue.feature: cue for cue in starter.cues} if starter else {}
    own = {name: CUES[name] for name in data.features_among(CUES) if name not in leading}
    return tuple((leading | own).values())
