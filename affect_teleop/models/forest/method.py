"""Fitting the forest."""

from typing import Any

import numpy as np

from affect_teleop.features.catalog import features_of
from affect_teleop.models.calibration import Calibration
from affect_teleop.models.folds import evenly_over, fold_numbers
from affect_teleop.models.forest.cues import Cue, cues_among, inputs_of
from affect_teleop.models.forest.ensemble import Ensemble
from affect_teleop.models.forest.lessons import Lessons, lessons_from
from affect_teleop.models.forest.markov import MarkovFilter
from affect_teleop.models.forest.novelty import Familiar
from affect_teleop.models.forest.predictor import Forest, tally
from affect_teleop.models.forest.starter import starter_for, starter_sign
from affect_teleop.models.forest.states import States
from affect_teleop.models.learner import Inputs
from affect_teleop.models.stored import rounded
from affect_teleop.models.training_data import TrainingData
from affect_teleop.models.training_options import TrainingOptions
from affect_teleop.signals.recording import Floats

_FOLDS = 4
_LOOPED_WEIGHT = 0.5
_EPOCHS_WORTH_A_POOL = 12  # with so many ratings, a person counts as much as all the others
_MARKOV = MarkovFilter()


def inputs(data: TrainingData, options: TrainingOptions) -> Inputs:
    return inputs_of(_cues(data, starter_for(data, options)))


def fit(data: TrainingData, options: TrainingOptions) -> Forest:
    starter = starter_for(data, options)
    cues = _cues(data, starter)
    lessons = lessons_from(data, cues)
    rows = lessons.epoch_rows
    data.check_usable(rows, inputs_of(cues))
    places = np.unique(rows)
    states = States.of(data, places)
    weights = _weights(data, lessons, states, options.person)
    folds = fold_numbers(data.persons[rows], rows, data.ratings[rows], _FOLDS, options.person)
    own, held_out = Ensemble.fit(lessons.views, states.of_epochs[rows], weights, folds)

    is_real = ~lessons.is_looped
    views, rows = lessons.views[is_real], rows[is_real]
    ensembles, opinions = [own], [(held_out[is_real], own.read(views)[1])]
    shares, familiar = [1.0], Familiar.fit(lessons.views)
    if starter:
        ensembles.append(starter.ensembles[0].spanning(len(states.values), starter_sign(data)))
        opinions.append(ensembles[1].read(views))
        shares = [_own_share(len(places)), 1 - _own_share(len(places))]
        familiar = familiar.joined(starter.familiar)
    votes = rounded(np.outer(shares, _alarm_tilt(data, options, len(states.values))))
    evidence, pulls = tally(opinions, votes)
    beliefs = _MARKOV.settled(evidence)

    places = np.unique(rows)
    per_epoch = np.array([beliefs[rows == place].mean(axis=0) for place in places])
    values = states.fitted_values(data, places, per_epoch)
    person = options.person if options.person in values else None
    row_values = np.array([values[person and name] for name in data.persons[rows].tolist()])
    reliance = np.abs(np.where(np.isnan(views[..., 0]), 0, pulls)).mean(axis=0) + 1e-12
    return Forest(
        cues,
        tuple(ensembles),
        votes,
        _MARKOV,
        rounded(values[person]),
        familiar,
        rounded(reliance / reliance.sum()),
        Calibration.fit(
            data, (beliefs * row_values).sum(axis=1), data.ratings[rows], weights[is_real]
        ),
    )


def load(state: dict[str, Any]) -> Forest:
    return Forest.from_json(state)


def _cues(data: TrainingData, starter: Forest | None) -> tuple[Cue, ...]:
    """The starter's lead, as it reads only the leading ones."""
    own = cues_among(features_of(data.channels))
    data.inputs_from([cue.feature for cue in own], ())
    leading = starter.cues if starter else ()
    names = {cue.feature for cue in leading}
    return leading + tuple(cue for cue in own if cue.feature not in names)


def _weights(data: TrainingData, lessons: Lessons, states: States, person: str | None) -> Floats:
    rows = lessons.epoch_rows
    weights = np.where(lessons.is_looped, _LOOPED_WEIGHT, 1.0)
    if data.classes is None:
        weights = evenly_over(rows, weights)
    is_own = data.persons[rows] == person
    if is_own.any() and not is_own.all():
        share = _own_share(len(np.unique(rows[is_own])))
        boost = share / (1 - share) * weights[~is_own].sum() / weights[is_own].sum()
        weights[is_own] *= max(boost, 1.0)
    return evenly_over(states.of_epochs[rows], weights)


def _own_share(epoch_count: int) -> float:
    return epoch_count / (epoch_count + _EPOCHS_WORTH_A_POOL)


def _alarm_tilt(data: TrainingData, options: TrainingOptions, count: int) -> Floats:
    """The least engaged state counts for more than the most engaged, by the cost of missing it."""
    cost = options.missed_alarm_cost if data.target.higher_is else 1.0
    tilt = cost ** np.linspace(1, 0, count)[:: data.target.sign]
    return np.asarray(tilt / tilt.max())
