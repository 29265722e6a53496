"""Checked reading of the values in a model file. Damage raises a ValueError or a TypeError."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES
from affect_teleop.signals.recording import Floats

FAR = 1e30  # stands for infinity, which JSON lacks


def expect(condition: object, damage: str) -> None:
    """Raise a ValueError that describes the damage, unless the condition holds."""
    if not condition:
        raise ValueError(damage)


def finite_array(numbers: Any, *shape: int) -> Floats:
    """Finite numbers in this shape. As in NumPy, one length may be -1."""
    return np.asarray_chkfinite(numbers, dtype=np.float64).reshape(shape)


def indices(numbers: Any, count: int, limit: int) -> NDArray[np.intp]:
    """So many whole numbers, from 0 to below the limit."""
    values = finite_array(numbers, count)
    is_index = (values >= 0) & (values < limit) & (values % 1 == 0)
    expect(is_index.all(), "an index is out of range")
    return values.astype(np.intp)


def shares(numbers: Any, *shape: int) -> Floats:
    """Numbers from 0 to 1, in this shape."""
    values = finite_array(numbers, *shape)
    expect(((values >= 0) & (values <= 1)).all(), "a share is outside 0 to 1")
    return values


def text(value: Any) -> str:
    """The value, which must be text."""
    expect(isinstance(value, str), f"{value!r:.40} is not text")
    return str(value)


class UnknownFeatureError(ValueError):
    """A model reads a feature that no installed processor gives."""


def feature_name(value: Any) -> str:
    """The value, which must name a feature."""
    if text(value) not in FEATURES:
        raise UnknownFeatureError(f"{value:.40}")
    return str(value)


def rounded(values: Floats, digits: int = 5) -> Floats:
    """Round to significant digits, which keeps a model file small.

    Methods round while they fit, so that a model gives the same estimates before and after saving.
    """
    shortened = [float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()]
    return np.reshape(shortened, np.shape(values))
