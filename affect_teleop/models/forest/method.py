"""Fitting the forest."""

import numpy as np

from affect_teleop.models.forest.cues import CUES, Cue, inputs_of
from affect_teleop.models.forest.ensemble import Ensemble
from affect_teleop.models.forest.lessons import lessons_from
from affect_teleop.models.forest.markov import MarkovFilter
from affect_teleop.models.forest.predictor import Forest, tally
from affect_teleop.models.forest.starter import share_beside_starter, starter_for, starter_sign
from affect_teleop.models.forest.states import States, Usage
from affect_teleop.models.forest.weights import alarm_tilt, balancing_tilt, example_weights
from affect_teleop.models.learner import Inputs
from affect_teleop.models.parts.calibration import Calibration
from affect_teleop.models.parts.novelty import Familiar
from affect_teleop.models.parts.stored import rounded
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.folds import fold_numbers
from affect_teleop.models.training.options import TrainingOptions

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

    ensembles, opinions, familiar = [own], [held_out], Familiar.of_logarithms(lessons.met)
    votes = balancing_tilt(held_out[0], weights, _MARKOV)[None]
    share = share_beside_starter(len(np.unique(rows))) if starter else 1.0
    if starter:
        ensembles.append(starter.ensembles[0].spanning(count, starter_sign(data)))
        opinions.append(ensembles[1].read(views))
        votes = np.vstack([share * votes, np.full(count, 1 - share)])
        familiar = familiar.joined(starter.familiar)

    evidence, pulls = (part[~lessons.is_looped] for part in tally(opinions, votes))
    rows, weights = rows[~lessons.is_looped], weights[~lessons.is_looped]
    usage = Usage.fit(data, rows, _MARKOV.settled(evidence) @ states.values)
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


def _cues(data: TrainingData, starter: Forest | None) -> tuple[Cue, ...]:
    """The starter's come first, as it reads only the leading ones."""
    leading = {cue.feature: cue for cue in starter.cues} if starter else {}
    own = {name: CUES[name] for name in data.features_among(CUES) if name not in leading}
    return tuple((leading | own).values())
