"""ROC and precision-recall curves that can be reweighted a thousand times without sorting again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats


def ratio(part: float | Floats, whole: float | Floats) -> float:
    return float(part / whole) if whole else float("nan")


@dataclass(frozen=True)
class Curves:
    """Running totals of both classes, as the threshold falls from above every score."""

    uppers: Floats
    lowers: Floats

    @property
    def has_both_classes(self) -> bool:
        return bool(self.uppers[-1] and self.lowers[-1])

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates."""
        return self.lowers / self.lowers[-1], self.uppers / self.uppers[-1]

    def precision_recall(self) -> tuple[Floats, Floats]:
        """Recalls and their precisions."""
        uppers, lowers = self.uppers[self.uppers > 0], self.lowers[self.uppers > 0]
        return uppers / uppers[-1], uppers / (uppers + lowers)

    def area_under_roc(self) -> float:
        area = np.diff(self.lowers) @ (self.uppers[1:] + self.uppers[:-1]) / 2
        return ratio(area, self.uppers[-1] * self.lowers[-1])

    def precision_at(self, recall: float) -> float:
        if not self.has_both_classes:
            return float("nan")
        recalls, precisions = self.precision_recall()
        return float(precisions[np.searchsorted(recalls, recall)])


class Ranking:
    def __init__(self, is_upper: NDArray[np.bool_], scores: Floats) -> None:
        self._is_upper = is_upper
        self._ranks = 1 + np.unique(-scores, return_inverse=True)[1]

    def curves(self, weights: Floats) -> Curves:
        uppers, lowers = (
            np.bincount(self._ranks, weights * members, minlength=1).cumsum(dtype=np.float64)
            for members in (self._is_upper, ~self._is_upper)
        )
        return Curves(uppers, lowers)
