"""Rani and Sarkar's estimator: one pruned tree over features less the day's baseline.

Departures from the paper: it learns from sliding windows inside each epoch, as it meets them in
use, not from one row per epoch. The level of skin temperature is left out, because it drifts
with time worn and so acts as a clock. So is all that is in a device's own units, such as the pulse
wave's height, because it changes whenever the sensor is loosened or moved. Heart sound has no
other features, and is read only where it is all that was recorded.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES
from affect_teleop.models.cart.pruning import Grown, choose_strength
from affect_teleop.models.learner import Inputs, Readings, is_starved
from affect_teleop.models.parts.calibration import Calibration
from affect_teleop.models.parts.drivers import name_drivers
from affect_teleop.models.parts.novelty import Familiar
from affect_teleop.models.parts.skill import TUNED_RIGOUR
from affect_teleop.models.parts.stored import expect, feature_name, finite_array, rounded, shares
from affect_teleop.models.parts.trees import Tree
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.folds import evenly_over, fold_numbers
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.recording import Floats

_WINDOWS_S = (60.0, 120.0)
_LEFT_OUT = ("acc_motion_g", "temp_mean_degc")  # a joystick would fake the first
_FOLDS = 5
_READS_GAIN = "this model relies on a sensor's gain, which is no evidence: train it again"


@dataclass(frozen=True)
class TreePredictor:
    inputs: Inputs
    tree: Tree
    familiar: Familiar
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
        Familiar.of_values(np.concatenate(met).swapaxes(1, 2)),
        _reliance(grown, strength, np.isfinite(examples.rows).any(axis=(0, 1))),
        Calibration.fit(data, examples.epoch_rows, held_out, weights, rigour=TUNED_RIGOUR),
    )


def load(state: dict[str, Any]) -> TreePredictor:
    features = tuple(map(feature_name, state["features"]))
    windows_s = tuple(finite_array(state["windows_s"], -1).tolist())
    tree = Tree.from_json(state["tree"], len(features) * len(windows_s), output_count=1)
    expect(len(tree.roots) == 1, "its branches do not form one tree")
    familiar = Familiar.from_json(state["familiar"], len(features), len(windows_s))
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
