"""Rani and Sarkar's estimator: one pruned tree over features less the day's baseline.

Departures from the paper: it learns from sliding windows inside each epoch, as it meets them in
use, not from one row per epoch. The level of skin temperature is left out, because it drifts
with time worn and so acts as a clock. So is all that is in a device's own units, such as the pulse
wave's height, because it changes whenever the sensor is loosened or moved. Heart sound has no
other features, and is read only where it is all that was recorded.

CART's cost-complexity pruning, with its strength chosen by cross-validation.

One grown tree serves every strength, where scikit-learn's `ccp_alpha` grows it anew for each.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES
from affect_teleop.models.concordance import TUNED_RIGOUR
from affect_teleop.models.confidence import Calibration
from affect_teleop.models.importance import name_drivers
from affect_teleop.models.learner import Inputs, Readings, is_starved
from affect_teleop.models.stored import expect, feature_name, finite_array, rounded, shares
from affect_teleop.models.training.data import TrainingData, evenly_over, fold_numbers
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.models.trees import DEEPEST, Tree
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


_WINDOWS_S = (60.0, 120.0)
_LEFT_OUT = ("acc_motion_g", "temp_mean_degc")  # a joystick would fake the first
_FOLDS = 5
_READS_GAIN = "this model relies on a sensor's gain, which is no evidence: train it again"


@dataclass(frozen=True)
class TreePredictor:
    inputs: Inputs
    tree: Tree
    familiar: TrainingRange
    reliance: Floats
    calibration: Calibration
    needs_baseline = True

    @property
    def columns(self) -> list[str]:
        features, windows_s = self.inputs.features, self.inputs.windows_s
        return [f"{name} over {window_s:g} s" for window_s in windows_s for name in features]

    def start(self) -> "TreePredictor":
        return self

    def read(self, rows: Floats, baseline: Floats) -> Readings:
        changes, features = rows - baseline, self.inputs.features
        if is_starved(~self._reads_gain, self.reliance):
            return Readings.unknown(len(rows), _READS_GAIN)
        changes[..., self._reads_gain] *= 0  # as at rest, unless missing
        leaves = self.tree.leaves(changes.reshape(len(rows), -1))[:, 0]
        drivers = name_drivers(self._pulls[leaves], features)
        doubts = self.familiar.doubts(changes.swapaxes(1, 2), rows[:, 0], features, self.reliance)
        return self.calibration.readings(self.tree.value[leaves, 0], drivers).withheld(doubts)

    def rules(self) -> str:
        return "\n".join(["Every feature is less its resting value.", *self._rules_below(0, "")])

    def to_json(self) -> dict[str, Any]:
        return {
            "features": self.inputs.features,
            "windows_s": self.inputs.windows_s,
            "tree": self.tree.to_json(),
            "familiar": self.familiar.to_json(),
            "reliance": self.reliance.tolist(),
            "calibration": self.calibration.to_json(),
        }

    @cached_property
    def _reads_gain(self) -> NDArray[np.bool_]:
        """The features to hold at rest: a stored tree's sizes, unless it was given nothing else."""
        is_size = np.array([FEATURES[name].is_in_device_units for name in self.inputs.features])
        return np.asarray(is_size & ~is_size.all())

    @cached_property
    def _pulls(self) -> Floats:
        count = len(self.inputs.features)
        return self.tree.credits(self.tree.value[:, 0], np.arange(len(self.columns)) % count, count)

    def _rules_below(self, node: int, indent: str) -> Iterator[str]:
        tree = self.tree
        if not tree.left[node]:
            yield f"{indent}estimate {tree.value[node, 0]:.3g}"
            return
        test = f"{self.columns[tree.feature[node]]} <= {tree.threshold[node]:g}"
        yield f"{indent}if {test}{' or is missing' if tree.missing_left[node] else ''}:"
        yield from self._rules_below(tree.left[node], f"{indent}    ")
        yield f"{indent}else:"
        yield from self._rules_below(tree.right[node], f"{indent}    ")


def inputs(data: TrainingData, options: TrainingOptions) -> Inputs:
    offered = data.features_among(name for name in FEATURES if name not in _LEFT_OUT)
    free_of_gain = tuple(name for name in offered if not FEATURES[name].is_in_device_units)
    return Inputs(free_of_gain or offered, _WINDOWS_S)


def fit(data: TrainingData, options: TrainingOptions) -> TreePredictor:
    from sklearn.tree import DecisionTreeRegressor

    return fit_pruned(data, options, grow=DecisionTreeRegressor)


def fit_pruned(data: TrainingData, options: TrainingOptions, grow: Any) -> TreePredictor:
    """`grow` is scikit-learn's tree class. A personal tree learns from its person alone."""
    used = inputs(data, options)
    if options.person is not None and options.person in data.people:
        data = data.only(options.person)
    examples = data.examples(used)
    count = len(used.windows_s) * len(used.features)
    columns = (examples.rows - examples.baselines).reshape(-1, count)
    data.check_usable(examples.epoch_rows[np.isfinite(columns).any(axis=1)], used)
    ratings = examples.ratings
    weights = evenly_over(examples.epoch_rows if data.classes is None else ratings)
    folds = fold_numbers(examples.people, examples.epoch_rows, ratings, _FOLDS, options.person)
    strength, held_out = choose_strength(grow, columns, ratings, weights, folds)
    grown = Grown.fit(grow, columns, ratings, weights)
    tree = grown.pruned(strength)
    # Calibrated to estimates beyond its own leaves, a tree would never reach the curve's top.
    leaves = tree.value[tree.left == 0]
    held_out = held_out.clip(leaves.min(), leaves.max())
    met = [data.met_in(used, each) - data.sitting_of(each).baseline(used) for each in data.epochs]
    return TreePredictor(
        used,
        tree,
        TrainingRange.of_values(np.concatenate(met).swapaxes(1, 2)),
        _reliance(grown, strength, np.isfinite(examples.rows).any(axis=(0, 1))),
        Calibration.fit(data, examples.epoch_rows, held_out, weights, rigour=TUNED_RIGOUR),
    )


def load(state: dict[str, Any]) -> TreePredictor:
    features = tuple(map(feature_name, state["features"]))
    windows_s = tuple(finite_array(state["windows_s"], -1).tolist())
    tree = Tree.from_json(state["tree"], len(features) * len(windows_s), output_count=1)
    expect(len(tree.roots) == 1, "its branches do not form one tree")
    familiar = TrainingRange.from_json(state["familiar"], len(features), len(windows_s))
    reliance = shares(state["reliance"], len(features))
    calibration = Calibration.from_json(state["calibration"])
    return TreePredictor(Inputs(features, windows_s), tree, familiar, reliance, calibration)


def _reliance(grown: Grown, strength: float, is_seen: Any) -> Floats:
    """By the impurity that a feature's splits remove; a bare root relies on all alike."""
    tree = replace(grown.tree, value=grown.risks[:, None]).cut_at(grown.leaves_at(strength))
    risks, splits = tree.value[:, 0], np.flatnonzero(tree.left)
    removed = risks[splits] - risks[tree.left[splits]] - risks[tree.right[splits]]
    totals = np.bincount(tree.feature[splits] % len(is_seen), removed.clip(0), len(is_seen))
    totals = totals if totals.any() else is_seen
    return rounded(totals / totals.sum())
