"""Features over time, each either a number or missing for a reason.

The rules that turn a computed number into a missing one, applied to all features at once.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES, RATE_TOLERANCE
from affect_teleop.features.reasons import CODE_LIMIT, NO_SAMPLES, reason_code, reason_text
from affect_teleop.features.windows import Windows, WindowStore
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


_FILLING = reason_code("the window is still filling")


class ValidityRules:
    def __init__(self, names: tuple[str, ...], ledger: WindowStore, min_coverage: float) -> None:
        self._min_coverage = min_coverage
        self._gates = list(ledger.gates.values())
        features = [FEATURES[name] for name in names]
        depth = max((len(feature.gates) for feature in features), default=1)
        order = list(ledger.gates)
        padded = [(feature.gates * depth)[:depth] for feature in features]
        places = [[order.index(gate) for gate in gates] for gates in padded]
        self._places = np.array(places, dtype=np.int64).reshape(-1, depth).T
        self._valid_rows = np.array([gate.valid.row for gate in self._gates], dtype=int)
        self._fault_rows = np.array([gate.latest_fault.row for gate in self._gates], dtype=int)
        self._period_rows = np.array([gate.longest_period.row for gate in self._gates], dtype=int)

        def column(numbers: list[float]) -> Floats:
            return np.array(numbers)[:, None]

        self._min_window_s = column([each.min_window_s for each in features])
        self._min_rate_hz = column([RATE_TOLERANCE * each.min_rate_hz for each in features])
        self._undefined = column([reason_code(each.when_undefined) for each in features])
        self._too_short = column(
            [reason_code(f"needs a window of {each.min_window_s:g} s") for each in features]
        )
        self._too_slow = column(
            [reason_code(f"needs a rate of {each.min_rate_hz:g} Hz") for each in features]
        )

    def reasons(self, values: Floats, windows: Windows) -> Reasons:
        """Per feature and span, why the value cannot be given, or 0."""
        needed_s = self._min_coverage * windows.lengths_s - 1e-9
        is_shut = windows.moments[self._valid_rows, 0] < needed_s
        latest = windows.maxima[self._fault_rows] % CODE_LIMIT
        unexplained = [[_FILLING if len(gate.faults) else NO_SAMPLES] for gate in self._gates]
        faults = np.where(latest, latest, unexplained or 0) * is_shut
        periods_s = windows.maxima[self._period_rows]

        reasons = np.where(np.isfinite(values), 0, self._undefined)
        for place, gates in reversed(list(enumerate(self._places))):
            is_slow = periods_s[gates] * self._min_rate_hz > 1
            codes = np.where(is_slow, self._too_slow, faults[gates])
            reasons = np.where(codes, codes + place * CODE_LIMIT, reasons)
        is_short = windows.lengths_s < self._min_window_s
        return np.where(is_short, self._too_short, reasons).astype(np.uint16)
