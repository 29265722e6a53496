"""Fits the forest.

The ensemble is fitted in four parts, each without some of the people, or without some of one
person's epochs. Everything that follows it is fitted to what those parts say about the examples
that they held out: the class weights, each person's use of the scale, and the calibration.

With n rated epochs, a person has a say of at least n / (n + 60) against other people's labels, and
of n / (n + 12) against the bundled starter.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression

from affect_teleop.errors import require
from affect_teleop.models.forest.inputs import (
    CANDIDATE_FEATURES,
    LEARNED_COUNT,
    ForestInputs,
    InputFeature,
)
from affect_teleop.models.forest.predictor import (
    Ensemble,
    Evidence,
    Forest,
    MarkovFilter,
    combined,
    standardised,
)
from affect_teleop.models.forest.training_set import TrainingSet, make_training_set
from affect_teleop.models.learner import TrainingOptions
from affect_teleop.models.model_file import load_model
from affect_teleop.models.stored import rounded
from affect_teleop.models.target import Target
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.held_out import (
    epoch_means,
    even_weights,
    fit_calibration,
    fold_numbers,
)
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.models.trees import Tree
from affect_teleop.settings import spell
from affect_teleop.signals.recording import Floats

_FOLDS = 4
_MARKOV = MarkovFilter()
_EPOCHS_WORTH_A_POOL = 60
_EPOCHS_WORTH_THE_STARTER = 12  # few, because it knows only task against rest


def inputs(data: TrainingData, options: TrainingOptions) -> ForestInputs:
    """The features and windows that a forest reads from these data."""
    return ForestInputs.of(_choose_features(data, _starter_for(data, options)))


def fit(data: TrainingData, options: TrainingOptions) -> Forest:
    """Fit a forest, on top of the bundled starter where that applies."""
    starter = _starter_for(data, options)
    features = _choose_features(data, starter)
    examples = make_training_set(data, features)
    epoch_indices = examples.epoch_indices
    data.check_usable(epoch_indices, ForestInputs.of(features))

    states = States.of(data, np.unique(epoch_indices))
    state_count = len(states.values)
    weights = _example_weights(data, examples, states, options.person)
    people = data.epoch_people[epoch_indices]
    folds = fold_numbers(people, epoch_indices, data.ratings[epoch_indices], _FOLDS, options.person)
    own, held_out = _fit_ensemble(examples.columns, states.of_epochs[epoch_indices], weights, folds)

    ensembles, evidences = [own], [held_out]
    training_range = TrainingRange.of_logarithms(examples.watched)
    votes = _balancing_weights(held_out.probabilities, weights)[None]
    own_share = 1.0
    if starter:
        epoch_count = len(np.unique(epoch_indices))
        own_share = epoch_count / (epoch_count + _EPOCHS_WORTH_THE_STARTER)
        borrowed = _with_states(starter.ensembles[0], state_count, _starter_sign(data.target))
        ensembles.append(borrowed)
        evidences.append(borrowed.evidence(examples.columns))
        votes = np.vstack([own_share * votes, np.full(state_count, 1 - own_share)])
        training_range = training_range.widened(starter.training_range)

    # From here on, only the examples that really happened count.
    is_real = ~examples.is_looped
    evidence = combined(evidences, votes)
    probabilities = evidence.probabilities[is_real]
    epoch_indices, people, weights = epoch_indices[is_real], people[is_real], weights[is_real]

    rater_bias = RaterBias.fit(data, epoch_indices, _MARKOV.settled(probabilities) @ states.values)
    # The cost of a missed alarm is applied last, or else the rater's bias would undo it.
    class_weights = _alarm_weights(data.target, options.settings.missed_alarm_cost, state_count)
    estimates = _MARKOV.settled(probabilities * class_weights) @ states.values
    person = options.person if options.person in rater_bias.levels else None
    as_rated = rater_bias.rated(estimates, [person])
    shifts = rater_bias.rated(estimates, people) - as_rated if person else 0.0
    # Where the starter has the greater say, it is enough that the ratings agree with it.
    z_threshold_factor = 1.0 if own_share >= 0.5 else 0.0
    calibration = fit_calibration(
        data, epoch_indices, as_rated, weights, shifts, z_threshold_factor=z_threshold_factor
    )
    importance = np.abs(evidence.contributions[is_real]).mean(axis=0) + 1e-12
    return Forest(
        features,
        tuple(ensembles),
        rounded(votes * class_weights),
        _MARKOV,
        rounded(rater_bias.rated(states.values, [person])),
        data.target.direction,
        training_range,
        rounded(importance / importance.sum()),
        calibration,
    )


def caveats(data: TrainingData, options: TrainingOptions) -> list[str]:
    """Warn the reader of an evaluation that the starter may have seen the scored recordings."""
    if _starter_for(data, options) is None:
        return []
    return [
        "This model builds on the bundled starter. If these recordings are from the public "
        "wearable_stress or noneeg sets, it has seen them: score them with "
        f"{spell('no_starter', style='option')}."
    ]


def _choose_features(data: TrainingData, starter: Forest | None) -> tuple[InputFeature, ...]:
    """The starter's features come first, because its ensemble reads only the first ones."""
    first = starter.features if starter else ()
    taken = {feature.name for feature in first}
    own = [name for name in data.features_among(CANDIDATE_FEATURES) if name not in taken]
    return (*first, *map(InputFeature.named, own))


# ----- The states, and how people use a graded scale

_GRADES = 4
_GAINS = np.arange(4, 17) / 10
_PRIOR_EPOCHS = 0.5  # keeps a single rating from setting a person's level alone


@dataclass(frozen=True)
class States:
    """The few states that the forest tells apart."""

    of_epochs: NDArray[np.intp]  # the state of each of the data's epochs
    values: Floats  # the rating that a typical person gives each state

    @classmethod
    def of(cls, data: TrainingData, epoch_indices: NDArray[np.intp]) -> "States":
        """Codes are states as they are. Graded ratings are clustered about each person's level."""
        ratings = groups = data.ratings[epoch_indices]
        if data.classes.is_graded:
            people = data.epoch_people[epoch_indices]
            levels = _personal_levels(people, ratings - ratings.mean())
            ratings = ratings - np.array([levels[person] for person in people.tolist()])
            groups = _cluster_centres(ratings)
        states = np.unique(groups, return_inverse=True)[1]
        of_epochs = np.zeros(len(data.epochs), dtype=np.intp)
        of_epochs[epoch_indices] = states
        return cls(of_epochs, np.bincount(states, ratings) / np.bincount(states))


def _cluster_centres(ratings: Floats) -> Floats:
    """The centre of each rating's cluster. Unlike the levels, clusters reach the scale's ends."""
    count = min(_GRADES, len(np.unique(ratings.round(6))))
    clusters = KMeans(count, n_init=4, random_state=0).fit(ratings[:, None])
    return np.asarray(clusters.cluster_centers_[clusters.labels_, 0])


@dataclass(frozen=True)
class RaterBias:
    """How people use a graded scale: how widely all of them, and how high each of them."""

    scale: tuple[float, float]
    gain: float = 1.0
    usual_level: float = 0.0
    levels: dict[str, float] = field(default_factory=dict)  # each person's, above the usual one

    @classmethod
    def fit(
        cls, data: TrainingData, epoch_indices: NDArray[np.intp], estimates: Floats
    ) -> "RaterBias":
        """Find the gain and the levels that bring held-out estimates closest to the ratings."""
        if not data.classes.is_graded:
            return cls(data.target.scale)
        epochs, means = epoch_means(epoch_indices, estimates)
        people, ratings = data.epoch_people[epochs], data.ratings[epochs]

        def with_gain(gain: float) -> "RaterBias":
            misses = ratings - gain * means
            levels = _personal_levels(people, misses - misses.mean())
            return cls(data.target.scale, gain, float(misses.mean()), levels)

        def error(bias: "RaterBias") -> float:
            return float(np.abs(bias.rated(means, people) - ratings).sum())

        # A model that may drive is never narrowed, since near the mean it would never say low.
        gains = _GAINS[_GAINS >= 1] if data.target.higher_is else _GAINS
        return min(map(with_gain, gains.tolist()), key=error)

    def rated(self, estimates: Floats, people: Iterable[Any]) -> Floats:
        """The estimates as these people would rate them. A stranger rates as is usual.

        `people` has a name for each estimate, or one name for all.
        """
        levels = np.array([self.levels.get(person, 0.0) for person in people])
        return np.asarray(np.clip(self.gain * estimates + self.usual_level + levels, *self.scale))


def _personal_levels(people: NDArray[np.str_], excesses: Floats) -> dict[str, float]:
    """By how much each person rates higher than expected."""
    names, groups = np.unique(people, return_inverse=True)
    levels = np.bincount(groups, excesses) / (np.bincount(groups) + _PRIOR_EPOCHS)
    return dict(zip(names.tolist(), levels.tolist(), strict=True))


# ----- How much each example and each state counts

_LOOPED_WEIGHT = 0.3  # of a state's looped examples together, against its real ones
_LOOPED_BASELINE_WEIGHT = 10.0  # so that no change since rest never reads as a task
_BALANCING_ROUNDS = 12
_BALANCING_TRUST = 0.5  # the imbalance is measured on few people


def _example_weights(
    data: TrainingData, examples: TrainingSet, states: States, person: str | None
) -> Floats:
    """Every state counts the same. So does every graded rating, however long its epoch is."""
    epoch_indices, is_looped = examples.epoch_indices, examples.is_looped

    def looped_apart(groups: NDArray[np.intp]) -> NDArray[np.intp]:
        """Split each group in two: its real examples and its looped ones."""
        return np.asarray(2 * groups + is_looped)

    weights = np.ones(len(epoch_indices))
    if data.classes.is_graded:
        weights = even_weights(looped_apart(epoch_indices))
    is_baseline = np.array([epoch.condition == "baseline" for epoch in data.epochs])
    weights[is_baseline[epoch_indices] & is_looped] *= _LOOPED_BASELINE_WEIGHT

    is_own = data.epoch_people[epoch_indices] == person
    if is_own.any() and not is_own.all():
        odds = len(np.unique(epoch_indices[is_own])) / _EPOCHS_WORTH_A_POOL
        weights[is_own] *= max(odds * weights[~is_own].sum() / weights[is_own].sum(), 1.0)

    example_states = states.of_epochs[epoch_indices]
    weights = even_weights(looped_apart(example_states), weights)
    return even_weights(example_states, weights * np.where(is_looped, _LOOPED_WEIGHT, 1))


def _balancing_weights(held_out: Floats, weights: Floats) -> Floats:
    """Class weights that partly make up for a rare state being missed more often in strangers."""
    class_weights = np.ones(held_out.shape[1])
    for _ in range(_BALANCING_ROUNDS):
        beliefs = _MARKOV.settled(held_out * class_weights)
        class_weights /= np.sqrt(np.average(beliefs, axis=0, weights=weights))
        class_weights /= class_weights.max()
    return np.asarray(class_weights**_BALANCING_TRUST)


def _alarm_weights(target: Target, missed_alarm_cost: float, state_count: int) -> Floats:
    """Class weights by which the least engaged state outweighs the most engaged by this cost."""
    cost = missed_alarm_cost if target.higher_is else 1.0
    exponents = np.linspace(1, 0, state_count)
    class_weights = cost ** (exponents if target.sign > 0 else exponents[::-1])
    return np.asarray(class_weights / class_weights.max())


# ----- The ensemble

_TREES_PER_FOLD = 24
_MOST_LEAVES = 130
_MAX_DEPTH = 16
_FEWEST_IN_LEAF = 5
_COLUMN_SHARE = 0.3
_PENALTY = 0.05  # on the linear weights, against the mean loss
_DIGITS = 3
_FAINT = 1e-3  # a weight or a probability that is all but zero


def _fit_ensemble(
    columns: Floats, states: NDArray[np.intp], weights: Floats, folds: NDArray[np.intp]
) -> tuple[Ensemble, Evidence]:
    """Fit a part without each fold. Give the parts as one, and their evidence on their folds."""
    known = np.ma.masked_invalid(columns[..., :LEARNED_COUNT])
    centres = rounded(known.mean(axis=0).filled(0))
    spreads = known.std(axis=0).filled(0)
    spreads = rounded(np.where(spreads > 1e-9, spreads, 1.0))
    scores = standardised(columns, centres, spreads)
    one_hot = np.eye(states.max() + 1)[states]

    parts = []
    held_out = Evidence(np.empty(one_hot.shape), np.empty(columns.shape[:2]))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        used = scores[~is_held_out], one_hot[~is_held_out], weights[~is_held_out]
        slopes, intercepts = _fit_regression(*used)
        part = Ensemble(centres, spreads, _grow_trees(*used, seed=fold), slopes, intercepts)
        evidence = part.evidence(columns[is_held_out])
        held_out.probabilities[is_held_out] = evidence.probabilities
        held_out.contributions[is_held_out] = evidence.contributions
        parts.append(part)
    whole = Ensemble(
        centres,
        spreads,
        Tree.joined([part.trees for part in parts]),
        rounded(np.mean([part.slopes for part in parts], axis=0)),
        rounded(np.mean([part.intercepts for part in parts], axis=0)),
    )
    return whole, held_out


def _grow_trees(scores: Floats, one_hot: Floats, weights: Floats, seed: int) -> Tree:
    fitted = ExtraTreesRegressor(
        _TREES_PER_FOLD,
        min_samples_leaf=int(np.clip(len(scores) // 30, 1, _FEWEST_IN_LEAF)),
        max_features=_COLUMN_SHARE,
        max_leaf_nodes=_MOST_LEAVES,
        max_depth=_MAX_DEPTH,
        random_state=seed,
    ).fit(scores, one_hot, weights)
    grown = [each.tree_ for each in fitted.estimators_]
    return Tree.joined([Tree.from_sklearn(each, each.value[..., 0], _DIGITS) for each in grown])


def _fit_regression(scores: Floats, one_hot: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The slopes and the intercept of each state in a multinomial logistic regression."""
    state_count = one_hot.shape[1]
    # A fold may lack a state, so one faint and average example of each is added. The penalty goes
    # into the weights, because the name of its argument differs between scikit-learn's versions.
    fitted = LogisticRegression(tol=1e-4, max_iter=500).fit(
        np.vstack([scores, np.zeros((state_count, scores.shape[1]))]),
        np.concatenate([one_hot.argmax(axis=1), np.arange(state_count)]),
        np.concatenate([weights / weights.sum(), np.full(state_count, _FAINT)]) / _PENALTY,
    )
    if state_count == 2:  # scikit-learn then gives only the difference between the two states
        halves = np.array([-0.5, 0.5])
        return halves[:, None] * fitted.coef_, halves * fitted.intercept_
    return fitted.coef_, fitted.intercept_


# ----- Building on the bundled starter

_RISING_WITH_DEMAND = ("stress", "anxiety", "mental_load")


def _starter_for(data: TrainingData, options: TrainingOptions) -> Forest | None:
    """The starter, if the forest is to build on it.

    Unless the settings say otherwise, it is used for a real person who is alone in the data.
    """
    is_asked_for = options.settings.starter
    is_alone = len({each.person for each in data.recordings}) == 1
    is_wanted = is_alone and not data.is_synthetic if is_asked_for is None else is_asked_for
    if not is_wanted:
        return None
    channels = _load_starter().inputs.channels
    has_channel = not data.channels.isdisjoint(channels)
    has_direction = _starter_sign(data.target) != 0
    if is_asked_for:
        require(has_channel, f"the starter needs one of {', '.join(channels)}: train without it")
        require(
            has_direction,
            f"the starter cannot tell which way {data.target.name} points: "
            f"add {spell('higher_is')}",
        )
    return _load_starter() if has_channel and has_direction else None


@cache
def _load_starter() -> Forest:
    predictor = load_model("starter").predictor
    assert isinstance(predictor, Forest)
    return predictor


def _starter_sign(target: Target) -> int:
    """1 where the target rises with demand, -1 where it falls, and 0 where that is not known."""
    return 1 if target.name in _RISING_WITH_DEMAND else target.direction


def _with_states(ensemble: Ensemble, count: int, sign: int) -> Ensemble:
    """The ensemble with `count` states, spread between its own lowest and highest one.

    A negative sign swaps the two ends.
    """
    upper_shares = np.linspace(0, 1, count)[::sign]
    mixing = np.zeros((count, len(ensemble.intercepts)))
    mixing[:, 0] = 1 - upper_shares
    mixing[:, -1] = upper_shares
    values = softmax(np.log(ensemble.trees.value + _FAINT) @ mixing.T, axis=1)
    return replace(
        ensemble,
        trees=replace(ensemble.trees, value=values.round(_DIGITS)),
        slopes=rounded(mixing @ ensemble.slopes),
        intercepts=rounded(mixing @ ensemble.intercepts),
    )
