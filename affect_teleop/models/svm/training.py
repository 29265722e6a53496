"""Who a machine learns from, and how class-prior correction and sample selection adapt it.

Hernandez, Morris and Picard's grid search for an RBF machine, with class-prior correction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from sklearn.cluster import KMeans
from sklearn.svm import SVC

from affect_teleop.errors import require
from affect_teleop.features.streaming import Flags
from affect_teleop.models.concordance import TUNED_RIGOUR
from affect_teleop.models.confidence import Calibration
from affect_teleop.models.svm.classes import in_upper_class, upper_share
from affect_teleop.models.svm.episodes import COLUMNS, EPISODE, INPUTS, LABILITY, RANGE, widened
from affect_teleop.models.svm.predictor import (
    Clusters,
    Machine,
    Standardiser,
    SvmPredictor,
    squared_distances,
)
from affect_teleop.models.training.data import TrainingData, evenly_over
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

COSTS = 2.0 ** np.arange(-3, 6, 2)
GAMMAS = 2.0 ** np.arange(-15, 0, 2)


def prior_weights(is_upper: Flags, upper_share: float | None) -> dict[int, float] | None:
    """Each class's share for the new person, divided by its share in training."""
    if upper_share is None:
        return None
    trained_share = float(is_upper.mean())
    return {0: (1 - upper_share) / (1 - trained_share), 1: upper_share / trained_share}


def mean_f_score(is_upper: Flags, said_upper: Flags) -> Floats:
    """The paper's criterion, TN/(FN+FP+2TN) + TP/(FN+FP+2TP), along the last axis."""
    errors = (is_upper != said_upper).sum(axis=-1)
    rights = (is_upper & said_upper).sum(axis=-1), (~is_upper & ~said_upper).sum(axis=-1)
    return np.asarray(sum(right / np.maximum(errors + 2 * right, 1) for right in rights))


def fit_machine(
    rows: Floats, is_upper: Flags, groups: NDArray[Any], upper_share: float | None = None
) -> tuple[Machine, Floats]:
    """Choose C and gamma by leaving one group out at a time, then fit to all the rows.

    Also gives each row's probability from the machine that left it out.
    """
    # Checking the arguments would take longer than these small fits do.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        margins = np.empty((len(GAMMAS), len(COSTS), len(rows)))
        for group in np.unique(groups):
            is_left_out = groups == group
            margins[..., is_left_out] = _margins_over_grid(
                rows[~is_left_out], is_upper[~is_left_out], rows[is_left_out], upper_share
            )
        scores = mean_f_score(is_upper, margins > 0)
        best = np.unravel_index(scores.argmax(), scores.shape)
        gamma, cost = float(GAMMAS[best[0]]), float(COSTS[best[1]])

        standardise = Standardiser.fit(rows)
        rows = standardise(rows)
        kernel = np.exp(-gamma * squared_distances(rows, rows))
        support, weights, intercept = _solve(kernel, is_upper, cost, upper_share)
    sharpness = _fit_sharpness(margins[best], is_upper)
    machine = Machine(standardise, rows[support], weights, intercept, gamma, cost, sharpness)
    return machine, machine.of_margins(margins[best])


def _margins_over_grid(
    rows: Floats, is_upper: Flags, left_out: Floats, upper_share: float | None
) -> Floats:
    margins = np.full((len(GAMMAS), len(COSTS), len(left_out)), 1.0 if is_upper.all() else -1.0)
    if is_upper.all() or not is_upper.any():
        return margins
    standardise = Standardiser.fit(rows)
    distances = squared_distances(standardise(np.vstack([rows, left_out])), standardise(rows))
    for gamma, margins_by_cost in zip(GAMMAS, margins, strict=True):
        kernel, left_out_kernel = np.split(np.exp(-gamma * distances), [len(rows)])
        for place, cost in enumerate(COSTS):
            support, weights, intercept = _solve(kernel, is_upper, cost, upper_share)
            margins_by_cost[place] = left_out_kernel[:, support] @ weights + intercept
    return margins


def _solve(
    kernel: Floats, is_upper: Flags, cost: float, upper_share: float | None
) -> tuple[NDArray[np.intp], Floats, float]:
    solver = SVC(C=cost, kernel="precomputed", class_weight=prior_weights(is_upper, upper_share))
    solver.fit(kernel, is_upper.astype(int))
    return solver.support_, solver.dual_coef_[0], float(solver.intercept_[0])


def _fit_sharpness(margins: Floats, is_upper: Flags) -> float:
    """Platt's scaling of left-out margins, less its offset, which would undo the prior weights."""
    signed = np.where(is_upper, margins, -margins)
    fitted = minimize_scalar(
        lambda sharpness: np.logaddexp(0, -sharpness * signed).sum(), bounds=(0.1, 10.0)
    )
    return float(fitted.x)


_EPOCH_FOLDS = 5

_RowsOf = Callable[[Epoch], Floats]


@dataclass(frozen=True)
class _Episodes:
    rows: Floats
    is_upper: Flags
    people: NDArray[np.str_]
    days: NDArray[np.intp]
    epochs: NDArray[np.intp]

    def __getitem__(self, chosen: Flags) -> "_Episodes":
        return _Episodes(*(part[chosen] for part in vars(self).values()))

    @property
    def has_both_classes(self) -> bool:
        return len(set(self.is_upper)) == 2

    def inner_folds(self) -> NDArray[Any]:
        """By person; for one person by day; for one day by epoch."""
        wide: list[NDArray[Any]] = [self.people, self.days]
        return next((each for each in wide if len(set(each)) > 1), self.epochs % _EPOCH_FOLDS)


def fit_to_episodes(
    data: TrainingData, options: TrainingOptions, episodes_of: _RowsOf, met_in: _RowsOf
) -> SvmPredictor:
    """Plain `svm` learns from the person alone if it can; the adapted ones learn from others."""
    episodes = _gather(data, episodes_of)
    data.check_usable(episodes.epochs, INPUTS)
    is_own = episodes.people == options.person
    own_range_us = None
    if options.method == "svm" and episodes[is_own].has_both_classes:
        episodes = episodes[is_own]
        own_range_us = np.array([episodes.rows[:, RANGE].min(), episodes.rows[:, RANGE].max()])
        episodes.rows[:] = widened(episodes.rows, own_range_us)
    elif episodes[~is_own].has_both_classes:
        episodes = episodes[~is_own]
    require(
        episodes.has_both_classes,
        f"{options.method} needs epochs with a person's best {data.target.name} rating and with "
        "another, but those with skin conductance are all of one kind: add the other kind",
    )
    share = _new_persons_share(data, options) if "ccp" in options.method else None
    clusters, memberships = _cluster(episodes, count=2 if "sts" in options.method else 1)

    machines, held_out = [], np.empty(len(memberships))
    for cluster in range(len(clusters.centres)):
        is_member = memberships == cluster
        is_used = is_member | (not episodes[is_member].has_both_classes)
        used = episodes[is_used]
        machine, said = fit_machine(used.rows[:, EPISODE], used.is_upper, used.inner_folds(), share)
        machines.append(machine)
        held_out[is_member] = said[is_member[is_used]]
    # A best rating of 5 out of 9 must not be reported as 9, so values stay among the ratings.
    rated = float(data.ratings.min()), float(data.ratings.max())
    values, weights = np.interp(held_out, (0, 1), rated), evenly_over(episodes.epochs)
    met = np.vstack([met_in(data.epochs[place]) for place in np.unique(episodes.epochs)])
    if own_range_us is not None:
        met = widened(met, own_range_us)
    return SvmPredictor(
        rated,
        clusters,
        tuple(machines),
        own_range_us,
        TrainingRange.of_values(met[:, EPISODE, None]),
        Calibration.fit(
            data, episodes.epochs, values, weights, upper_share=share or 0.5, rigour=TUNED_RIGOUR
        ),
    )


def _gather(data: TrainingData, episodes_of: _RowsOf) -> _Episodes:
    parts = [episodes_of(epoch)[:, : len(COLUMNS)] for epoch in data.epochs]
    places = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return _Episodes(
        np.vstack([np.empty((0, len(COLUMNS))), *parts]),
        in_upper_class(data.target, data.epochs)[places],
        np.array([epoch.person for epoch in data.epochs], dtype=str)[places],
        np.array([epoch.day for epoch in data.epochs])[places],
        places,
    )


def _new_persons_share(data: TrainingData, options: TrainingOptions) -> float:
    """Of the upper class: as given, or from the person's ratings, or else one half."""
    if options.prior is not None:
        return options.prior
    own = [epoch for epoch in data.epochs if epoch.person == options.person]
    if options.prior_day is not None:
        own = [epoch for epoch in own if epoch.day == options.prior_day]
        require(
            bool(own),
            f"--prior-day needs ratings of day {options.prior_day} by the --person: "
            "name a person and day that have some, or give the share with --prior",
        )
    return upper_share(data.target, own) if own else 0.5


def _cluster(episodes: _Episodes, count: int) -> tuple[Clusters, NDArray[np.intp]]:
    """Clusters of people by k-means, and the cluster of each episode's person."""
    names, places = np.unique(episodes.people, return_inverse=True)
    lability = np.array([_lability(episodes[episodes.people == name]) for name in names])
    standardise = Standardiser.fit(lability)
    count = min(count, len(np.unique(lability, axis=0)))
    labels = KMeans(count, n_init=10, random_state=0).fit_predict(standardise(lability))
    centres = np.array([lability[labels == cluster].mean(axis=0) for cluster in range(count)])
    return Clusters(standardise, centres), labels[places]


def _lability(own: _Episodes) -> Floats:
    """The last episode of a day has seen the most signal."""
    latest = [own.rows[own.days == day][-1, LABILITY] for day in np.unique(own.days)]
    return np.asarray(np.mean(latest, axis=0))
