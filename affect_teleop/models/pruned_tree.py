"""The predictor of the methods `tree` and `gini-tree`: one tree over changes from rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES
from affect_teleop.models.confidence import Calibration
from affect_teleop.models.predictor import Inputs, Predictions, Predictor, name_drivers
from affect_teleop.models.stored import expect, feature_name, finite_array, shares
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.models.trees import Tree
from affect_teleop.models.withholding import Unknown, is_skin_noise
from affect_teleop.signals.recording import Floats


@dataclass(frozen=True)
class TreePredictor(Predictor):
    """A pruned tree. Its columns are each feature over each window, less the resting value."""

    inputs: Inputs
    tree: Tree
    training_range: TrainingRange
    importance: Floats
    calibration: Calibration

    @property
    def columns(self) -> list[str]:
        """The names of the tree's columns."""
        features, windows_s = self.inputs.features, self.inputs.windows_s
        return [f"{name} over {window_s:g} s" for window_s in windows_s for name in features]

    def start(self) -> "TreePredictor":
        return self

    def predict(self, rows: Floats, baseline: Floats) -> Predictions:
        """Estimate each second from its own row alone."""
        if self.lacks_signal(~self._depends_on_gain):
            return Predictions.unknown(len(rows), Unknown.RELIES_ON_GAIN)
        features = self.inputs.features
        changes = rows - baseline
        changes[..., self._depends_on_gain] *= 0  # as at rest, but a missing value stays missing
        leaves = self.tree.leaves(changes.reshape(len(rows), -1))[:, 0]
        drivers = name_drivers(self._contributions[leaves], features)
        watched = changes.swapaxes(1, 2)
        out_of_range = self.training_range.out_of_range(watched, features, self.importance)
        return (
            Predictions.calibrated(self.tree.value[leaves, 0], self.calibration, drivers)
            .withheld(Unknown.SKIN_NOISE, is_skin_noise(rows[:, 0], features))
            .withheld(Unknown.OUT_OF_RANGE, out_of_range)
        )

    def rules(self) -> str:
        return "\n".join(["Every feature is less its resting value.", *self._rules_below(0, "")])

    def to_json(self) -> dict[str, Any]:
        return {
            "features": self.inputs.features,
            "windows_s": self.inputs.windows_s,
            "tree": self.tree.to_json(),
            "familiar": self.training_range.to_json(),
            "reliance": self.importance.tolist(),
            "calibration": self.calibration.to_json(),
        }

    @cached_property
    def _depends_on_gain(self) -> NDArray[np.bool_]:
        """The features to hold at rest, because a sensor's gain moves them as much as the body.

        Trees of release 0.1.0 learned from such features. A tree that has no others keeps them.
        """
        in_device_units = np.array(
            [FEATURES[name].is_in_device_units for name in self.inputs.features]
        )
        return np.asarray(in_device_units & ~in_device_units.all())

    @cached_property
    def _contributions(self) -> Floats:
        count = len(self.inputs.features)
        feature_of_column = np.arange(len(self.columns)) % count
        return self.tree.contributions(self.tree.value[:, 0], feature_of_column, count)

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


def load(state: dict[str, Any]) -> TreePredictor:
    """Rebuild a tree from its part of a model file."""
    features = tuple(map(feature_name, state["features"]))
    windows_s = tuple(finite_array(state["windows_s"], -1).tolist())
    tree = Tree.from_json(state["tree"], len(features) * len(windows_s), output_count=1)
    expect(len(tree.roots) == 1, "its branches do not form one tree")
    return TreePredictor(
        Inputs(features, windows_s),
        tree,
        TrainingRange.from_json(state["familiar"], len(features), len(windows_s)),
        shares(state["reliance"], len(features)),
        Calibration.from_json(state["calibration"]),
    )
