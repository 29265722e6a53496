"""Trains the SVM methods: picks the episodes to learn from, and adapts them to the new person."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.model_selection import LeaveOneGroupOut, ParameterGrid, cross_val_predict
from sklearn.svm import SVC

from affect_teleop.errors import require
from affect_teleop.features.streaming import Flags
from affect_teleop.models.classes import is_in_upper_class, upper_share
from affect_teleop.models.concordance import TUNED_FACTOR
from affect_teleop.models.learner import TrainingOptions
from affect_teleop.models.predictor import Inputs
from affect_teleop.models.svm.episodes import (
    COLUMNS,
    EPISODE_COLUMNS,
    EPISODE_S,
    INPUTS,
    LABILITY_COLUMNS,
    RANGE_COLUMNS,
    widened,
)
from affect_teleop.models.svm.learners import Svm
from affect_teleop.models.svm.predictor import (
    LabilityClusters,
    Machine,
    Standardiser,
    SvmPredictor,
    squared_distances,
)
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.held_out import even_weights, fit_calibration
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.settings import spell
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

# The minus signs of these exponents are our reading of the paper. Of settings that score the same,
# the first wins, which is the one with the smoothest boundary.
GRID = ParameterGrid(
    [
        {"gamma": [2.0**exponent], "C": [2.0**exponent for exponent in range(-3, 6, 2)]}
        for exponent in range(-15, 0, 2)
    ]
)
_SHARPNESS_BOUNDS = (0.1, 10.0)


def fit_machine(
    rows: Floats, is_upper: Flags, groups: NDArray[Any], upper_share: float | None = None
) -> tuple[Machine, Floats]:
    """Choose C and gamma by leaving out one group at a time, and then fit to all the rows.

    With an `upper_share`, the classes are weighted by class-prior correction. Beside the machine,
    this returns each row's probability of the upper class from the fit that left the row out.
    """
    # Checking the arguments of each small fit would take longer than the fit itself.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        margins = cross_val_predict(
            _GridOfMachines(upper_share), rows, is_upper, groups=groups, cv=LeaveOneGroupOut()
        )
        best = int(mean_f_score(is_upper, margins.T > 0).argmax())
        gamma, cost = GRID[best]["gamma"], GRID[best]["C"]

        standardise = Standardiser.fit(rows)
        standardised = standardise(rows)
        kernel = np.exp(-gamma * squared_distances(standardised, standardised))
        solved = _solve(kernel, is_upper, cost, upper_share)
    sharpness = _fit_sharpness(margins[:, best], is_upper)
    machine = Machine(
        standardise,
        support_vectors=standardised[solved.support_],
        weights=solved.dual_coef_[0],
        intercept=float(solved.intercept_[0]),
        gamma=gamma,
        cost=cost,
        sharpness=sharpness,
    )
    return machine, expit(sharpness * margins[:, best])


def mean_f_score(is_upper: Flags, said_upper: Flags) -> Floats:
    """The paper's criterion, TN/(FN+FP+2TN) + TP/(FN+FP+2TP), along the last axis.

    It is the mean of the two classes' F-scores.
    """
    errors = (is_upper != said_upper).sum(axis=-1)
    true_positives = (is_upper & said_upper).sum(axis=-1)
    true_negatives = (~is_upper & ~said_upper).sum(axis=-1)
    return np.asarray(
        true_positives / np.maximum(errors + 2 * true_positives, 1)
        + true_negatives / np.maximum(errors + 2 * true_negatives, 1)
    )


def prior_weights(is_upper: Flags, upper_share: float | None) -> dict[int, float] | None:
    """Class-prior correction: each class's share for the new person, over its share in training."""
    if upper_share is None:
        return None
    trained_share = float(is_upper.mean())
    return {0: (1 - upper_share) / (1 - trained_share), 1: upper_share / trained_share}


class _GridOfMachines(BaseEstimator):  # type: ignore[misc]
    """An estimator that fits a machine for each setting of the grid, and predicts their margins.

    `GridSearchCV` does not serve here. It averages a score over the folds, whereas a left-out group
    may hold only one class, and so has no F-score by itself. It would also standardise the rows and
    compute their kernel anew for each setting, which takes three to four times as long.
    """

    def __init__(self, upper_share: float | None) -> None:
        self.upper_share = upper_share

    def fit(self, rows: Floats, is_upper: Flags) -> "_GridOfMachines":
        self.standardise_ = Standardiser.fit(rows)
        self.rows_ = self.standardise_(rows)
        self.classes_ = np.unique(is_upper)
        if len(self.classes_) == 2:
            self.solved_ = [
                _solve(kernel, is_upper, setting["C"], self.upper_share)
                for setting, kernel in zip(GRID, self._kernels(rows), strict=True)
            ]
        return self

    def predict(self, rows: Floats) -> Floats:
        """A column of margins for each setting. A positive margin means the upper class."""
        if len(self.classes_) == 1:
            return np.full((len(rows), len(GRID)), 1.0 if self.classes_[0] else -1.0)
        margins = [
            kernel[:, solved.support_] @ solved.dual_coef_[0] + solved.intercept_[0]
            for solved, kernel in zip(self.solved_, self._kernels(rows), strict=True)
        ]
        return np.column_stack(margins)

    def _kernels(self, rows: Floats) -> Iterable[Floats]:
        """For each setting, the kernel between these rows and the training rows."""
        distances = squared_distances(self.standardise_(rows), self.rows_)
        gamma = None
        for setting in GRID:
            if setting["gamma"] != gamma:
                gamma = setting["gamma"]
                kernel = np.exp(-gamma * distances)
            yield kernel


def _solve(kernel: Floats, is_upper: Flags, cost: float, upper_share: float | None) -> SVC:
    solver = SVC(C=cost, kernel="precomputed", class_weight=prior_weights(is_upper, upper_share))
    return solver.fit(kernel, is_upper.astype(int))


def _fit_sharpness(margins: Floats, is_upper: Flags) -> float:
    """Platt's scaling of left-out margins, but without its offset, which would undo the prior."""
    toward_truth = np.where(is_upper, margins, -margins)

    def log_loss(sharpness: float) -> float:
        return float(np.logaddexp(0, -sharpness * toward_truth).sum())

    return float(minimize_scalar(log_loss, bounds=_SHARPNESS_BOUNDS).x)


# The time of a fit grows with the square of its episodes, and those of one epoch are much alike.
_MOST_EPISODES_PER_EPOCH = 4
_ENOUGH_EPISODES = 1000
_FOLDS_OF_ONE_DAY = 5

# A function that gives some of an epoch's episodes, as rows that begin with `COLUMNS`.
EpisodesOf = Callable[[Epoch], Floats]


def inputs(data: TrainingData, options: TrainingOptions) -> Inputs:
    """What the SVM methods read. It is refused if the recordings have no skin conductance."""
    require(
        "eda" in data.channels,
        f"{options.method} reads skin conductance, which these recordings lack: "
        f"name it with {spell('channels', 'eda=SOURCE')}, or choose another {spell('method')}",
    )
    return INPUTS


def fit(data: TrainingData, options: TrainingOptions) -> SvmPredictor:
    """Train the live form, on up to four minutes of each epoch where the paper has whole epochs."""
    inputs(data, options)
    per_epoch = _ENOUGH_EPISODES // max(len(data.epochs), 1)
    per_epoch = int(np.clip(per_epoch, 1, _MOST_EPISODES_PER_EPOCH))
    return fit_to_episodes(
        data,
        options,
        examples_of=lambda epoch: _separate_minutes(data, epoch, per_epoch),
        all_of=lambda epoch: data.all_features(INPUTS, epoch)[:, 0],
    )


def _separate_minutes(data: TrainingData, epoch: Epoch, most: int) -> Floats:
    """At most this many episodes that do not overlap, spread over the epoch."""
    every_second = data.example_rows(INPUTS, epoch, step_s=1)
    every_minute = np.flip(every_second[::-EPISODE_S])  # counted back from the epoch's end
    chosen = [part[len(part) // 2] for part in np.array_split(every_minute, most) if len(part)]
    return data.recording_of(epoch).table(INPUTS).values[chosen, 0]


@dataclass(frozen=True)
class _Episodes:
    """Training examples. Each array has an item for each episode."""

    rows: Floats
    is_upper: Flags
    people: NDArray[np.str_]
    days: NDArray[np.intp]
    epoch_indices: NDArray[np.intp]  # in the training data's epochs

    def __getitem__(self, is_chosen: Flags) -> "_Episodes":
        return _Episodes(*(array[is_chosen] for array in vars(self).values()))

    @property
    def has_both_classes(self) -> bool:
        return len(set(self.is_upper)) == 2

    def search_groups(self) -> NDArray[Any]:
        """What the grid search leaves out in turn: people, or else days, or else some epochs."""
        if len(set(self.people)) > 1:
            return self.people
        if len(set(self.days)) > 1:
            return self.days
        return self.epoch_indices % _FOLDS_OF_ONE_DAY


def fit_to_episodes(
    data: TrainingData, options: TrainingOptions, examples_of: EpisodesOf, all_of: EpisodesOf
) -> SvmPredictor:
    """Train on the `examples_of` each epoch. `all_of` them tell which inputs count as in range."""
    learner = options.learner
    assert isinstance(learner, Svm)
    episodes = _gather(data, examples_of)
    data.check_usable(episodes.epoch_indices, INPUTS)

    is_own = episodes.people == options.person
    is_adapted = learner.corrects_prior or learner.selects_samples
    own_range_us = None
    if not is_adapted and episodes[is_own].has_both_classes:
        episodes = episodes[is_own]
        ranges_us = episodes.rows[:, RANGE_COLUMNS]
        own_range_us = np.array([ranges_us.min(), ranges_us.max()])
        episodes = replace(episodes, rows=widened(episodes.rows, own_range_us))
    elif episodes[~is_own].has_both_classes:
        episodes = episodes[~is_own]
    require(
        episodes.has_both_classes,
        f"{options.method} needs epochs with a person's best {data.target.name} rating and with "
        "another, but those with skin conductance are all of one kind: add the other kind",
    )

    prior = _prior(data, options) if learner.corrects_prior else None
    clusters, episode_clusters = _cluster_people(episodes, 2 if learner.selects_samples else 1)
    machines, held_out_probabilities = _fit_each_cluster(episodes, episode_clusters, prior)

    # The values stay among the ratings, so that a best rating of 5 out of 9 is not reported as 9.
    rating_range = float(data.ratings.min()), float(data.ratings.max())
    calibration = fit_calibration(
        data,
        episodes.epoch_indices,
        np.interp(held_out_probabilities, (0, 1), rating_range),
        even_weights(episodes.epoch_indices),
        upper_share=0.5 if prior is None else prior,
        z_threshold_factor=TUNED_FACTOR,
    )
    seen = np.vstack([all_of(data.epochs[index]) for index in np.unique(episodes.epoch_indices)])
    if own_range_us is not None:
        seen = widened(seen, own_range_us)
    training_range = TrainingRange.of_values(seen[:, EPISODE_COLUMNS, None])
    return SvmPredictor(rating_range, clusters, machines, own_range_us, training_range, calibration)


def _gather(data: TrainingData, examples_of: EpisodesOf) -> _Episodes:
    per_epoch = [examples_of(epoch)[:, : len(COLUMNS)] for epoch in data.epochs]
    epoch_indices = np.repeat(np.arange(len(per_epoch)), [len(rows) for rows in per_epoch])
    return _Episodes(
        rows=np.vstack([np.empty((0, len(COLUMNS))), *per_epoch]),
        is_upper=is_in_upper_class(data.target, data.epochs)[epoch_indices],
        people=data.epoch_people[epoch_indices],
        days=np.array([epoch.day for epoch in data.epochs])[epoch_indices],
        epoch_indices=epoch_indices,
    )


def _prior(data: TrainingData, options: TrainingOptions) -> float:
    """The new person's share of the upper class: as given, or as they rated, or else one half."""
    settings = options.settings
    if settings.prior is not None:
        return float(settings.prior)
    own = [epoch for epoch in data.epochs if epoch.person == options.person]
    if settings.prior_day is not None:
        own = [epoch for epoch in own if epoch.day == settings.prior_day]
        require(
            bool(own),
            f"{spell('prior_day')} needs ratings of day {settings.prior_day} by the "
            f"{spell('person')}: name a person and day that have some, or give the share with "
            f"{spell('prior')}",
        )
    return upper_share(data.target, own) if own else 0.5


def _cluster_people(episodes: _Episodes, count: int) -> tuple[LabilityClusters, NDArray[np.intp]]:
    """Group the people by k-means on their standardised lability, and give each episode's group."""
    people, person_indices = np.unique(episodes.people, return_inverse=True)
    lability = np.array([_lability(episodes[episodes.people == person]) for person in people])
    standardise = Standardiser.fit(lability)
    count = min(count, len(np.unique(lability, axis=0)))
    clusters = KMeans(count, n_init=10, random_state=0).fit_predict(standardise(lability))
    centres = np.array([lability[clusters == cluster].mean(axis=0) for cluster in range(count)])
    return LabilityClusters(standardise, centres), clusters[person_indices]


def _lability(own: _Episodes) -> Floats:
    """One person's mean over their days. The last episode of a day has seen the most signal."""
    per_day = [own.rows[own.days == day][-1, LABILITY_COLUMNS] for day in np.unique(own.days)]
    return np.asarray(np.mean(per_day, axis=0))


def _fit_each_cluster(
    episodes: _Episodes, episode_clusters: NDArray[np.intp], prior: float | None
) -> tuple[tuple[Machine, ...], Floats]:
    """A machine for each cluster, and each episode's probability from a fit that left it out."""
    machines = []
    held_out_probabilities = np.empty(len(episode_clusters))
    for cluster in np.unique(episode_clusters):
        is_member = episode_clusters == cluster
        # A cluster that holds only one class cannot train a machine, so it learns from everybody.
        is_used = is_member if episodes[is_member].has_both_classes else np.ones_like(is_member)
        used = episodes[is_used]
        machine, probabilities = fit_machine(
            used.rows[:, EPISODE_COLUMNS], used.is_upper, used.search_groups(), prior
        )
        machines.append(machine)
        held_out_probabilities[is_member] = probabilities[is_member[is_used]]
    return tuple(machines), held_out_probabilities
