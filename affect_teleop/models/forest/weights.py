"""How much each example, and then each state's evidence, counts."""

import numpy as np

from affect_teleop.models.forest.lessons import Lessons
from affect_teleop.models.forest.markov import MarkovFilter
from affect_teleop.models.forest.states import States
from affect_teleop.models.target import Target
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.folds import evenly_over
from affect_teleop.signals.recording import Floats

_LOOPED_WEIGHT = 0.3  # of a state's looped examples together, against its real ones
_LOOPED_BASELINE_WEIGHT = 10.0  # nothing having changed since rest must not read as a task
_EPOCHS_WORTH_A_POOL = 60  # a person with so many ratings counts as much as all the others
_BALANCING_ROUNDS = 12
_BALANCING_TRUST = 0.5  # the imbalance is measured on few people


def example_weights(
    data: TrainingData, lessons: Lessons, states: States, person: str | None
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
