"""Reading the parts of a model file. Each raises ValueError or TypeError on damage."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES
from affect_teleop.signals.recording import Floats

FAR = 1e30  # stands for infinity, which JSON lacks


def expect(condition: object, damage: str) -> None:
    if not condition:
        raise ValueError(damage)


def finite_array(numbers: Any, *shape: int) -> Floats:
    return np.asarray_chkfinite(numbers, dtype=np.float64).reshape(shape)


def places(numbers: Any, count: int, limit: int) -> NDArray[np.intp]:
    """Whole numbers from 0 to below the limit."""
    values = finite_array(numbers, count)
    expect(((values >= 0) & (values < limit) & (values % 1 == 0)).all(), "a place is out of range")
    return values.astype(np.intp)


def shares(numbers: Any, *shape: int) -> Floats:
    values = finite_array(numbers, *shape)
    expect(((values >= 0) & (values <= 1)).all(), "a share is outside 0 to 1")
    return values


def text(value: Any) -> str:
    expect(isinstance(value, str), f"{value!r:.40} is not text")
    return str(value)


def feature_name(value: Any) -> str:
    expect(text(value) in FEATURES, f"there is no feature {value:.40}")
    return str(value)


def rounded(values: Floats, digits: int = 5) -> Floats:
    """To significant digits. Done when fitting, so that a small file gives the same estimates."""
    shortened = [float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()]
    return np.reshape(shortened, np.shape(values))
