"""CART's cost-complexity pruning, with its strength chosen by cross-validation.

One grown tree serves every strength, where scikit-learn's `ccp_alpha` grows it anew for each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.parts.trees import DEEPEST, Tree
from affect_teleop.signals.recording import Floats

_STRENGTHS = np.geomspace(1, 1e-4, 33)  # the price of a leaf, as a share of the root's impurity
_FEWEST_IN_LEAF = 3


@dataclass(frozen=True)
class Grown:
    """A tree at full size."""

    tree: Tree
    risks: Floats  # each node's share of the impurity, were it a leaf

    @classmethod
    def fit(cls, learner: Any, columns: Floats, ratings: Floats, weights: Floats) -> "Grown":
        """A regressor's leaves hold their mean rating, a classifier's their commonest."""
        from sklearn.base import is_classifier

        fitted = learner(max_depth=DEEPEST, min_samples_leaf=_FEWEST_IN_LEAF, random_state=0)
        classes, codes = np.unique(ratings, return_inverse=True)
        grown = fitted.fit(columns, codes if is_classifier(fitted) else ratings, weights).tree_
        values = grown.value[:, 0]
        if is_classifier(fitted):
            values = classes[values.argmax(axis=1), None]
        risks = grown.impurity * grown.weighted_n_node_samples
        return cls(Tree.of(grown, values), risks / max(risks[0], np.finfo(float).tiny))

    def leaves_at(self, strength: float) -> NDArray[np.bool_]:
        """The nodes that cost no more as a leaf than as their best branch."""
        tree, costs = self.tree, self.risks + strength
        is_leaf = tree.left == 0
        for nodes in reversed(list(tree.generations())):
            branch_costs = costs[tree.left[nodes]] + costs[tree.right[nodes]]
            is_leaf[nodes] = costs[nodes] <= branch_costs
            costs[nodes] = np.minimum(costs[nodes], branch_costs)
        return np.asarray(is_leaf)

    def pruned(self, strength: float) -> Tree:
        return self.tree.cut_at(self.leaves_at(strength))


def choose_strength(
    learner: Any, columns: Floats, ratings: Floats, weights: Floats, folds: NDArray[np.intp]
) -> tuple[float, Floats]:
    """The strength with the least held-out error, and the held-out estimates at it."""
    from sklearn.base import is_classifier

    estimates = np.full((len(_STRENGTHS), len(ratings)), np.average(ratings, weights=weights))
    for fold in np.unique(folds):
        if (is_used := folds != fold).any():
            grown = Grown.fit(learner, columns[is_used], ratings[is_used], weights[is_used])
            for row, strength in zip(estimates, _STRENGTHS, strict=True):
                tree = grown.pruned(strength)
                row[~is_used] = tree.value[tree.leaves(columns[~is_used])[:, 0], 0]
    errors = np.square(estimates - ratings)
    best = int(np.argmin((errors > 1e-8 if is_classifier(learner()) else errors) @ weights))
    return float(_STRENGTHS[best]), estimates[best]
