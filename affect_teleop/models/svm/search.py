"""Fits one RBF machine, and chooses its C and gamma by the paper's grid search."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.model_selection import LeaveOneGroupOut, ParameterGrid, cross_val_predict
from sklearn.svm import SVC

from affect_teleop.features.streaming import Flags
from affect_teleop.models.svm.predictor import Machine, Standardiser, squared_distances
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
