"""Hernandez, Morris and Picard's rule for turning ratings into two classes."""

from collections.abc import Sequence

import numpy as np

from affect_teleop.features.streaming import Flags
from affect_teleop.models.target import Target
from affect_teleop.signals.labels import Epoch

_RAREST_SHARE = 0.05


def in_upper_class(target: Target, epochs: Sequence[Epoch]) -> Flags:
    """Each person's best rating is one class, and all their other ratings are the other.

    Best is lowest, as for stress, unless higher is engaged. Somebody who always gave the same
    rating has no best one, so the middle of the scale decides.
    """
    cuts = personal_cuts(target, epochs)
    return np.array([each.ratings[target.name] > cuts[each.person] for each in epochs], dtype=bool)


def personal_cuts(target: Target, epochs: Sequence[Epoch]) -> dict[str, float]:
    """For each person, the rating halfway between their two classes."""
    ratings = np.array([epoch.ratings[target.name] for epoch in epochs])
    people = np.array([epoch.person for epoch in epochs])
    cuts = {}
    for person in np.unique(people).tolist():
        own = np.unique(ratings[people == person])
        best_two = own[-2:] if target.higher_is == "engaged" else own[:2]
        cuts[person] = float(np.mean(best_two if len(own) > 1 else target.scale))
    return cuts


def upper_share(target: Target, epochs: Sequence[Epoch]) -> float:
    """Never quite 0 or 1: one day without a class must not rule that class out."""
    return float(np.clip(in_upper_class(target, epochs).mean(), _RAREST_SHARE, 1 - _RAREST_SHARE))
