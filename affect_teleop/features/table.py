"""Features over time, each either a number or missing for a reason."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.reasons import CODE_LIMIT, reason_text
from affect_teleop.signals.recording import Floats

Reasons = NDArray[np.uint16]  # CODE_LIMIT * the place of the gate in the feature's list + its code


@dataclass(frozen=True)
class FeatureTable:
    times_s: Floats  # the end of each row's windows
    features: tuple[str, ...]
    windows_s: tuple[float, ...]
    values: Floats  # rows × windows × features; NaN is missing
    reasons: Reasons

    def reason(self, row: int, window_index: int, feature_index: int) -> str:
        """Why this value is missing, led by its channel; empty when it is there."""
        place, code = divmod(int(self.reasons[row, window_index, feature_index]), CODE_LIMIT)
        if not code:
            return ""
        channel = FEATURES[self.features[feature_index]].gates[place].split()[0]
        return f"{channel}: {reason_text(code)}"

    def commonest_reason(self, window_index: int, feature_index: int) -> tuple[str, float]:
        """With the share of rows that it accounts for; empty when no value is missing."""
        reasons = self.reasons[:, window_index, feature_index]
        if not reasons.any():
            return "", 0.0
        applies = reasons == np.bincount(reasons[reasons > 0]).argmax()
        return self.reason(int(applies.argmax()), window_index, feature_index), applies.mean()

    def since(self, time_s: float) -> "FeatureTable":
        """The rows that end at this time or later."""
        rows = slice(np.searchsorted(self.times_s, time_s - 1e-9), None)
        return replace(
            self, times_s=self.times_s[rows], values=self.values[rows], reasons=self.reasons[rows]
        )

    def column(self, feature: str, window_index: int = 0) -> Floats:
        return self.values[:, window_index, self.features.index(feature)]


def joined(tables: list[FeatureTable]) -> FeatureTable:
    """One table from consecutive ones."""
    if len(tables) == 1:
        return tables[0]
    return FeatureTable(
        np.concatenate([table.times_s for table in tables]),
        tables[0].features,
        tables[0].windows_s,
        np.concatenate([table.values for table in tables]),
        np.concatenate([table.reasons for table in tables]),
    )
