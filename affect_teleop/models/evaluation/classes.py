"""How values on a target's scale become the classes and levels that are scored."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.target import LEVEL_CUTS, LEVELS, Target
from affect_teleop.signals.recording import Floats

Places = NDArray[np.intp]
UNKNOWN = -1


class Classes:
    """A target with up to three ratings has those as its classes; any other has the levels."""

    def __init__(self, target: Target, ratings: Iterable[float]) -> None:
        self.target = target
        distinct = np.unique(list(ratings))
        are_ratings = len(distinct) <= len(LEVELS)
        self._cuts = (distinct[1:] + distinct[:-1]) / 2 if are_ratings else target.level_cuts()
        self.middle_cut = _cut_nearest(float(np.mean(target.scale)), distinct)
        self.count = len(self._cuts) + 1
        # A target that points neither way is taken to be a burden, like stress.
        self.alarm_level = 0 if target.higher_is else len(LEVELS) - 1

    def of(self, values: Floats) -> Places:
        return np.where(np.isnan(values), UNKNOWN, np.digitize(values, self._cuts))

    def levels_of(self, values: Floats) -> Places:
        """As `predict` names them."""
        levels = np.digitize(self.target.to_index(values), LEVEL_CUTS)
        return np.where(np.isnan(values), UNKNOWN, levels)


def _cut_nearest(middle: float, distinct: Floats) -> float:
    """Halfway between two neighbouring ratings, so that none lies on it; of two, the higher."""
    cuts = ((distinct[1:] + distinct[:-1]) / 2).tolist()
    return float(min(reversed(cuts), key=lambda cut: abs(cut - middle), default=middle))
