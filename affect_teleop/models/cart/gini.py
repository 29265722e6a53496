"""Rani and Sarkar's tree read literally: each rating is a class, split by the Gini index."""

from affect_teleop.models.cart.method import TreePredictor, fit_pruned, inputs, load
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.options import TrainingOptions

__all__ = ["fit", "inputs", "load"]


def fit(data: TrainingData, options: TrainingOptions) -> TreePredictor:
    from sklearn.tree import DecisionTreeClassifier

    return fit_pruned(data, options, grow=DecisionTreeClassifier)
