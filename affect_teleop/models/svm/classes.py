"""Hernandez, Morris and Picard's rule for turning ratings into two classes."""

from collections.abc import Sequence

import numpy as np

from affect_teleop.features.blocks import Flags
from affect_teleop.models.target import Target
from affect_teleop.signals.labels import Epoch

_RAREST_SHARE = 0.05


def in_upper_class(target: Target, epochs: Sequence[Epoch]) -> Flags:
    """Each person's best rating is one class, and all their other ratings are the other.

    Best is lowest, as for stress, unless higher is engaged. Somebody who always gave the same
    rating has no best one, so the middle of the scale decides.
    """
    ratings = np.array([epoch.ratings[target.name] for epoch in epochs])
    people = np.array([epoch.person for epoch in epochs])
    is_upper = target.to_fraction(ratings) > 0.5
    for person in np.unique(people):
        own = ratings[people == person]
        if own.min() < own.max():
            is_top_best = target.higher_is == "engaged"
            is_upper[people == person] = own == own.max() if is_top_best else own > own.min()
    return is_upper


def upper_share(target: Target, epochs: Sequence[Epoch]) -> float:
    """Never quite 0 or 1: one day without a class must not rule that class out."""
    return float(np.clip(in_upper_class(target, epochs).mean(), _RAREST_SHARE, 1 - _RAREST_SHARE))
