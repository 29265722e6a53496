"""The rules that turn a computed number into a missing one, applied to all features at once."""

import numpy as np

from affect_teleop.features.catalog import FEATURES, RATE_TOLERANCE
from affect_teleop.features.ledger import Ledger, Windows
from affect_teleop.features.reasons import CODE_LIMIT, NO_SAMPLES, reason_code
from affect_teleop.features.table import Reasons
from affect_teleop.signals.recording import Floats

_FILLING = reason_code("the window is still filling")


class Screen:
    def __init__(self, names: tuple[str, ...], ledger: Ledger, min_coverage: float) -> None:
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
