"""The table of learners.

A method is a module with three functions, plus a line here:
`inputs(data, options) -> Inputs`, `fit(data, options) -> Predictor` and `load(state) -> Predictor`.
It imports scikit-learn only inside `fit`, so that a live run starts without it.
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affect_teleop.models.learner import Predictor
    from affect_teleop.models.training.data import TrainingData
    from affect_teleop.models.training.options import TrainingOptions


@dataclass(frozen=True)
class Method:
    module: str
    summary: str
    channels: tuple[str, ...] = ()  # all that it reads; empty where that depends on the recordings


DEFAULT_METHOD = "forest"
METHODS = {
    "forest": Method("forest.method", "trees and a linear model, smoothed over time"),
    "tree": Method("cart.method", "Rani and Sarkar's pruned regression tree"),
    "gini-tree": Method("cart.gini", "the same, split by the Gini index over the ratings"),
    "svm": Method("svm.method", "Hernandez, Morris and Picard's support vector machine", ("eda",)),
    "svm-ccp": Method("svm.method", "with class-prior correction", ("eda",)),
    "svm-sts": Method("svm.method", "with training-sample selection", ("eda",)),
    "svm-ccp-sts": Method("svm.method", "with both", ("eda",)),
}


def can_spare(method: str, channel: str) -> bool:
    """Whether training goes on when this channel cannot be read."""
    channels = METHODS[method].channels
    return channel not in channels if channels else channel.startswith(("temp", "acc_"))


def prepare(data: TrainingData, options: TrainingOptions) -> None:
    """Compute the features now, so that every fold and worker finds them cached."""
    inputs = _module(options.method).inputs(data, options)
    for sitting in data.sittings:
        sitting.table(inputs)


def fit(data: TrainingData, options: TrainingOptions) -> Predictor:
    predictor: Predictor = _module(options.method).fit(data, options)
    return predictor


def load(method: str, state: dict[str, Any]) -> Predictor:
    predictor: Predictor = _module(method).load(state)
    return predictor


def _module(method: str) -> ModuleType:
    return import_module(f"{__package__}.{METHODS[method].module}")
