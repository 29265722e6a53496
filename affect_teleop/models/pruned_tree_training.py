"""Fits Rani and Sarkar's estimator: one pruned CART tree over features less the day's baseline.

The tree reads every feature that the recordings offer, over 60 and 120 s, and each split learns
which way a missing value goes. The strength of cost-complexity pruning is chosen by five-fold
cross-validation over people, or over the epochs of one person. With few ratings the tree may be
pruned to a constant, which may not drive.

There are two departures from the paper. The tree learns from sliding windows inside each epoch, as
it meets them in use, and not from one row per epoch. And it leaves out the features that
`TrainingData.trustworthy_features` describes.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from affect_teleop.models.concordance import TUNED_FACTOR
from affect_teleop.models.learner import TrainingOptions
from affect_teleop.models.methods import TreeLearner
from affect_teleop.models.predictor import Inputs
from affect_teleop.models.pruned_tree import TreePredictor
from affect_teleop.models.stored import rounded
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.held_out import example_weights, fit_calibration, fold_numbers
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.models.trees import MAX_DEPTH, Tree
from affect_teleop.signals.recording import Floats

_WINDOWS_S = (60.0, 120.0)
_FOLDS = 5
_STRENGTHS = np.geomspace(1, 1e-4, 33)  # the price of a leaf, as a share of the root's impurity
_FEWEST_IN_LEAF = 3


def inputs(data: TrainingData, options: TrainingOptions) -> Inputs:
    """The features and windows that a tree reads from these data."""
    return Inputs(data.trustworthy_features(), _WINDOWS_S)


def fit(data: TrainingData, options: TrainingOptions) -> TreePredictor:
    """Grow a tree, and prune it as far as held-out examples advise."""
    learner = options.learner
    assert isinstance(learner, TreeLearner)
    tree_class = (
        DecisionTreeClassifier if learner.treats_ratings_as_classes else DecisionTreeRegressor
    )
    tree_inputs = inputs(data, options)
    data = learner.learns_from(data, options)

    examples = data.examples(tree_inputs)
    column_count = len(tree_inputs.windows_s) * len(tree_inputs.features)
    columns = (examples.rows - examples.baselines).reshape(-1, column_count)
    ratings, epoch_indices = examples.ratings, examples.epoch_indices
    data.check_usable(epoch_indices[np.isfinite(columns).any(axis=1)], tree_inputs)
    weights = example_weights(data, epoch_indices)
    folds = fold_numbers(examples.people, epoch_indices, ratings, _FOLDS, options.person)

    strength, held_out = choose_strength(tree_class, columns, ratings, weights, folds)
    full_tree = FullTree.grow(tree_class, columns, ratings, weights)
    tree = full_tree.pruned(strength)
    # A tree that was calibrated on estimates beyond its own leaves would never reach the top of
    # its probability curve.
    leaf_values = tree.value[tree.left == 0]
    held_out = held_out.clip(leaf_values.min(), leaf_values.max())
    has_values = np.isfinite(examples.rows).any(axis=(0, 1))
    return TreePredictor(
        tree_inputs,
        tree,
        TrainingRange.of_values(data.all_changes(tree_inputs).swapaxes(1, 2)),
        _importance(full_tree, strength, has_values),
        fit_calibration(data, epoch_indices, held_out, weights, z_threshold_factor=TUNED_FACTOR),
    )


@dataclass(frozen=True)
class FullTree:
    """A tree before pruning.

    One full tree serves every strength of pruning, whereas scikit-learn's `ccp_alpha` grows the
    tree again for each.
    """

    tree: Tree
    risks: Floats  # each node's impurity if it were a leaf, as a share of the root's

    @classmethod
    def grow(cls, tree_class: Any, columns: Floats, ratings: Floats, weights: Floats) -> "FullTree":
        """Grow one of scikit-learn's two kinds of tree.

        A node of a regressor holds its mean rating, and a node of a classifier its commonest.
        """
        estimator = tree_class(
            max_depth=MAX_DEPTH, min_samples_leaf=_FEWEST_IN_LEAF, random_state=0
        )
        if tree_class is DecisionTreeClassifier:
            distinct, codes = np.unique(ratings, return_inverse=True)
            grown = estimator.fit(columns, codes, weights).tree_
            values = distinct[grown.value[:, 0].argmax(axis=1), None]
        else:
            grown = estimator.fit(columns, ratings, weights).tree_
            values = grown.value[:, 0]
        risks = grown.impurity * grown.weighted_n_node_samples
        return cls(Tree.from_sklearn(grown, values), risks / max(risks[0], np.finfo(float).tiny))

    def leaves_at(self, strength: float) -> NDArray[np.bool_]:
        """The nodes that cost no more as a leaf than as their best branch."""
        tree = self.tree
        costs = self.risks + strength
        is_leaf = tree.left == 0
        for nodes in reversed(list(tree.generations())):
            branch_costs = costs[tree.left[nodes]] + costs[tree.right[nodes]]
            is_leaf[nodes] = costs[nodes] <= branch_costs
            costs[nodes] = np.minimum(costs[nodes], branch_costs)
        return np.asarray(is_leaf)

    def pruned(self, strength: float) -> Tree:
        """The tree after cost-complexity pruning of this strength."""
        return self.tree.cut_at(self.leaves_at(strength))


def choose_strength(
    tree_class: Any, columns: Floats, ratings: Floats, weights: Floats, folds: NDArray[np.intp]
) -> tuple[float, Floats]:
    """The strength of pruning with the least held-out error, and its held-out estimates."""
    estimates = np.full((len(_STRENGTHS), len(ratings)), np.average(ratings, weights=weights))
    for fold in np.unique(folds):
        is_used = folds != fold
        if not is_used.any():
            continue
        full_tree = FullTree.grow(tree_class, columns[is_used], ratings[is_used], weights[is_used])
        for row, strength in zip(estimates, _STRENGTHS, strict=True):
            tree = full_tree.pruned(strength)
            row[~is_used] = tree.value[tree.leaves(columns[~is_used])[:, 0], 0]
    errors = np.square(estimates - ratings)
    if tree_class is DecisionTreeClassifier:
        errors = errors > 1e-8  # a class is right or wrong
    best = int(np.argmin(errors @ weights))
    return float(_STRENGTHS[best]), estimates[best]


def _importance(full_tree: FullTree, strength: float, has_values: Any) -> Floats:
    """Each feature's share of the impurity that the pruned tree removes.

    A tree without splits relies equally on all the features that had values.
    """
    feature_count = len(has_values)
    # Pruning a copy whose values are the risks gives the risks of the nodes that remain.
    tree = replace(full_tree.tree, value=full_tree.risks[:, None])
    tree = tree.cut_at(full_tree.leaves_at(strength))
    risks = tree.value[:, 0]
    splits = np.flatnonzero(tree.left)
    removed = risks[splits] - risks[tree.left[splits]] - risks[tree.right[splits]]
    totals = np.bincount(tree.feature[splits] % feature_count, removed.clip(0), feature_count)
    if not totals.any():
        totals = has_values
    return rounded(totals / totals.sum())
