"""Whether a model knows anything, judged on what it held out while it was fitted."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats

CHANCE = 0.5
LEAST_SKILL = 0.55
# Luck passes the first once in 20 times. Among people held out in turn, each one's ratings also
# shape the estimates of the others, which can double the variance.
_LEAST_SD_ALONE = 1.645
_LEAST_SD_POOLED = _LEAST_SD_ALONE * 2**0.5
# Where settings were chosen on the same held-out estimates, which flatters them.
TUNED_RIGOUR = 1.25
# A pilot study cannot reach those stricter limits however well it does, so this much is excused.
_PLAIN_SKILL = 0.75

_Group = tuple[Floats, Floats]  # estimates and ratings


def skill(
    estimates: Floats, ratings: Floats, people: NDArray[Any], *, rigour: float = 1.0
) -> float:
    """The share of differently rated pairs of epochs that the estimates put in the right order.

    It is CHANCE where luck could explain that share. Pairs are taken within a person where there
    are any: telling people apart is no skill.
    """
    groups = [(estimates[people == name], ratings[people == name]) for name in np.unique(people)]
    groups = [each for each in groups if np.ptp(each[1])] or [(estimates, ratings)]
    least_sd = rigour * (_LEAST_SD_POOLED if len(groups) > 1 else _LEAST_SD_ALONE)
    orders = [
        np.sign(estimate - guessed[rated < rating])
        for guessed, rated in groups
        for estimate, rating in zip(guessed, rated, strict=True)
    ]
    pairs = np.concatenate(orders)
    share = round(float(pairs.mean() + 1) / 2, 3) if len(pairs) else CHANCE
    least_sd = min(least_sd, _LEAST_SD_ALONE) if share >= _PLAIN_SKILL else least_sd
    return share if _sd_above_luck(groups) > least_sd else CHANCE


def _sd_above_luck(groups: list[_Group]) -> float:
    """The covariance of the ranks, over its exact spread among all shufflings within the groups."""
    covariance = variance = 0.0
    for group in groups:
        count = len(group[0])
        guessed, rated = scipy.stats.rankdata(group, axis=1) / (count + 1) - 0.5
        covariance += guessed @ rated
        variance += (guessed @ guessed) * (rated @ rated) / max(count - 1, 1)
    return float(covariance / np.sqrt(variance)) if variance else 0.0
