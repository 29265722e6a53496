"""Whether a model knows anything, judged on what it held out while it was fitted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats

CHANCE = 0.5
LEAST_SKILL = 0.55


def skill(estimates: Floats, ratings: NDArray[Any], groups: NDArray[Any]) -> float:
    """The share of differently rated pairs that the estimates put in the right order.

    Pairs are taken within a group where there are any: telling people apart is no skill.
    """
    right = pairs = 0.0
    for place, rating in enumerate(ratings):
        lower = estimates[(ratings < rating) & (groups == groups[place])]
        right += (np.sign(estimates[place] - lower) + 1).sum() / 2
        pairs += len(lower)
    if pairs:
        return round(float(right / pairs), 3)
    return skill(estimates, ratings, np.zeros(len(groups))) if len(set(groups)) > 1 else CHANCE
