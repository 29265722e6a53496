"""Hernandez, Morris and Picard's grid search for an RBF machine, with class-prior correction."""

from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from sklearn.svm import SVC

from affect_teleop.features.blocks import Flags
from affect_teleop.models.svm.machine import Machine, Standardiser, squared_distances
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
