"""How ratings fall into classes. Training, confidence and evaluation all use these rules."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.levels import DEFAULT_LIMITS, LEVELS
from affect_teleop.models.target import Target
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

UNKNOWN_CLASS = -1
_ORDINARY_SD = 0.5  # a graded rating this near to its person's mean is neither upper nor lower
_RAREST_SHARE = 0.05


class RatingClasses:
    """The classes of a set of ratings.

    Two or three distinct ratings that include both ends of the scale are codes, such as 0 for rest
    and 1 for a task, and each is a class. All other ratings are graded, and their classes are the
    levels low, medium and high. So somebody who only answers 4, 5 or 6 out of 9 is always medium,
    which is also how the robot would treat them.

    Attributes
    ----------
    is_graded
        Whether the ratings are graded, and not codes.
    distinct
        The ratings that occur, in rising order.
    cuts
        The values at which the class changes, on the target's scale.
    """

    def __init__(self, target: Target, ratings: Iterable[float]) -> None:
        self.target = target
        self.distinct = np.unique(list(ratings))
        self._midpoints = (self.distinct[1:] + self.distinct[:-1]) / 2
        has_both_ends = set(target.scale) <= set(self.distinct.tolist())
        self.is_graded = len(self.distinct) > len(LEVELS) or not has_both_ends
        self.cuts = target.level_cuts() if self.is_graded else self._midpoints

    @property
    def count(self) -> int:
        return len(self.cuts) + 1

    @property
    def middle_cut(self) -> float:
        """The cut between two neighbouring ratings that is nearest to the middle of the scale.

        It makes two classes, and no rating lies on it. Of two equally near cuts it is the higher.
        """
        middle = float(np.mean(self.target.scale))
        highest_first = self._midpoints[::-1].tolist()
        return float(min(highest_first, key=lambda cut: abs(cut - middle), default=middle))

    @property
    def alarm_level(self) -> int:
        """The level that raises an alarm: low, or high for a target such as stress."""
        return 0 if self.target.higher_is else len(LEVELS) - 1

    def of(self, values: Floats) -> NDArray[np.intp]:
        """The class of each value, counted from 0. NaN gives `UNKNOWN_CLASS`."""
        return np.where(np.isnan(values), UNKNOWN_CLASS, np.digitize(values, self.cuts))

    def levels_of(self, values: Floats) -> NDArray[np.intp]:
        """The level that `predict` gives each value, as an index into `LEVELS`."""
        limits = DEFAULT_LIMITS.low_below, DEFAULT_LIMITS.high_from
        levels = np.digitize(self.target.to_index(values), limits)
        return np.where(np.isnan(values), UNKNOWN_CLASS, levels)

    def sides(self, ratings: Floats, people: NDArray[Any]) -> Floats:
        """For each rating, 1 if it is clearly high, -1 if it is clearly low, and otherwise 0.

        A model's probability is that of the high side against the low one. A graded rating near
        its person's mean is on neither, because the side on which it fell is mostly luck.
        """
        if not self.is_graded:
            return np.where(ratings > self.middle_cut, 1.0, -1.0)
        person_indices = np.unique(people, return_inverse=True)[1]
        own_means = np.bincount(person_indices, ratings) / np.bincount(person_indices)
        excesses = ratings - own_means[person_indices]
        if np.allclose(excesses, 0):  # everybody gave one rating only
            excesses = ratings - ratings.mean()
        sides = np.sign(excesses) * (np.abs(excesses) >= _ORDINARY_SD * excesses.std())
        has_both_sides = np.ptp(sides) == 2
        return np.asarray(sides if has_both_sides else np.sign(excesses))


def personal_cuts(target: Target, epochs: Sequence[Epoch]) -> dict[str, float]:
    """For each person, the value between their best rating and all their other ratings.

    These are the two classes of Hernandez, Morris and Picard. The best rating is the lowest, as for
    stress, unless higher is engaged. For somebody who always gave the same rating, the cut is the
    middle of the scale.
    """
    ratings = np.array([epoch.ratings[target.name] for epoch in epochs])
    people = np.array([epoch.person for epoch in epochs])
    cuts = {}
    for person in np.unique(people).tolist():
        own = np.unique(ratings[people == person])
        best_two = own[-2:] if target.higher_is == "engaged" else own[:2]
        cuts[person] = float(np.mean(best_two if len(own) > 1 else target.scale))
    return cuts


def is_in_upper_class(target: Target, epochs: Sequence[Epoch]) -> NDArray[np.bool_]:
    """For each epoch, whether its rating is above its person's cut."""
    cuts = personal_cuts(target, epochs)
    return np.array([each.ratings[target.name] > cuts[each.person] for each in epochs], dtype=bool)


def upper_share(target: Target, epochs: Sequence[Epoch]) -> float:
    """The share of the epochs that are in their person's upper class.

    It is never quite 0 or 1, since one day without a class must not rule that class out.
    """
    share = is_in_upper_class(target, epochs).mean()
    return float(np.clip(share, _RAREST_SHARE, 1 - _RAREST_SHARE))
