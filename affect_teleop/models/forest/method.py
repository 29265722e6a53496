"""Fitting the forest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.calibration import Calibration
from affect_teleop.models.folds import fold_numbers
from affect_teleop.models.forest.cues import CUES, Cue, inputs_of
from affect_teleop.models.forest.ensemble import Ensemble
from affect_teleop.models.forest.lessons import lessons_from
from affect_teleop.models.forest.markov import MarkovFilter
from affect_teleop.models.forest.novelty import Familiar
from affect_teleop.models.forest.predictor import Forest, tally
from affect_teleop.models.forest.starter import starter_for, starter_sign
from affect_teleop.models.forest.states import States, personal_levels
from affect_teleop.models.forest.weights import (
    alarm_tilt,
    balancing_tilt,
    example_weights,
    own_share,
)
from affect_teleop.models.learner import Inputs
from affect_teleop.models.stored import rounded
from affect_teleop.models.training_data import TrainingData
from affect_teleop.models.training_options import TrainingOptions
from affect_teleop.signals.recording import Floats

_FOLDS = 4
_MARKOV = MarkovFilter()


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

    ensembles, opinions, familiar = [own], [held_out], Familiar.fit(views)
    votes = balancing_tilt(held_out[0], weights, _MARKOV)[None]
    if starter:
        ensembles.append(starter.ensembles[0].spanning(count, starter_sign(data)))
        opinions.append(ensembles[1].read(views))
        share = own_share(len(np.unique(rows)))
        votes = np.vstack([share * votes, np.full(count, 1 - share)])
        familiar = familiar.joined(starter.familiar)
    votes = rounded(votes * alarm_tilt(data.target, options.missed_alarm_cost, count))

    evidence, pulls = (part[~lessons.is_looped] for part in tally(opinions, votes))
    rows, weights = rows[~lessons.is_looped], weights[~lessons.is_looped]
    guesses = _MARKOV.settled(evidence) @ states.values
    offset, offsets = _offsets(data, rows, guesses, options.person)
    reliance = np.abs(pulls).mean(axis=0) + 1e-12
    return Forest(
        cues,
        tuple(ensembles),
        votes,
        _MARKOV,
        rounded((states.values + offset).clip(*data.target.scale)),
        familiar,
        rounded(reliance / reliance.sum()),
        Calibration.fit(data, guesses + offsets, data.ratings[rows], weights),
    )


def load(state: dict[str, Any]) -> Forest:
    return Forest.from_json(state)


def _cues(data: TrainingData, starter: Forest | None) -> tuple[Cue, ...]:
    """The starter's come first, as it reads only the leading ones."""
    leading = {cue.feature: cue for cue in starter.cues} if starter else {}
    own = {name: CUES[name] for name in data.features_among(CUES) if name not in leading}
    return tuple((leading | own).values())


def _offsets(
    data: TrainingData, rows: NDArray[np.intp], guesses: Floats, person: str | None
) -> tuple[float, Floats]:
    """People use a graded scale differently. The shift for this model, and for each example."""
    if data.classes is not None:
        return 0.0, np.zeros(len(rows))
    places, groups = np.unique(rows, return_inverse=True)
    misses = data.ratings[places] - np.bincount(groups, guesses) / np.bincount(groups)
    usual = float(misses.mean())
    levels = personal_levels(data.persons[places], misses - usual)
    if person not in levels:
        return usual, np.full(len(rows), usual)
    return usual + levels[person], usual + np.array([levels[name] for name in data.persons[rows]])
