"""The table of features over time, and the rules that decide which of its values are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from affect_teleop.errors import require
from affect_teleop.features.catalog import RATE_TOLERANCE, Feature
from affect_teleop.features.reasons import CODE_LIMIT, NO_SAMPLES, REASON_TEXTS, reason_code
from affect_teleop.features.windows import Windows, WindowStore
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats

# Each element is 0, or else a reason's code plus CODE_LIMIT times the number of the channel.
TableReasons = NDArray[np.uint16]

CHANNEL_NAMES = (*CHANNELS, "speech")  # all that the engine takes, by number
_FILLING = reason_code("the window is still filling")


@dataclass(frozen=True)
class FeatureTable:
    """Features over time. Each value is either a number, or NaN with a reason.

    Attributes
    ----------
    times_s
        The time at which each row's windows end.
    features
        The names of the features.
    windows_s
        The lengths of the windows.
    values
        An array of rows × windows × features.
    reasons
        Codes in the same shape, which are 0 where there is a value. `reason` gives their words.
    """

    times_s: Floats
    features: tuple[str, ...]
    windows_s: tuple[float, ...]
    values: Floats
    reasons: TableReasons
    # Another process may number the reasons differently, so a table takes their texts along.
    _texts: list[str] = field(default_factory=lambda: REASON_TEXTS, repr=False, compare=False)

    def column(self, feature: str, window_index: int = 0) -> Floats:
        """The values of one feature in one of the windows, with an element for each row."""
        return self.values[:, window_index, self.features.index(feature)]

    def reason(self, row: int, window_index: int, feature_index: int) -> str:
        """Why a value is missing, such as "eda: off the skin". It is empty if there is a value."""
        channel, code = divmod(int(self.reasons[row, window_index, feature_index]), CODE_LIMIT)
        return f"{CHANNEL_NAMES[channel]}: {self._texts[code]}" if code else ""

    def commonest_reason(self, window_index: int, feature_index: int) -> tuple[str, float]:
        """The commonest reason why a feature is missing, and the share of all rows that have it.

        Of equally common reasons it is the first to occur. It is empty if no value is missing.
        """
        reasons = self.reasons[:, window_index, feature_index]
        if not reasons.any():
            return "", 0.0
        rows_alike = np.where(reasons > 0, np.bincount(reasons)[reasons], 0)
        row = int(rows_alike.argmax())
        return self.reason(row, window_index, feature_index), rows_alike[row] / len(reasons)

    def since(self, time_s: float) -> "FeatureTable":
        """The rows that end at this time or later."""
        rows = slice(np.searchsorted(self.times_s, time_s - 1e-9), None)
        return replace(
            self, times_s=self.times_s[rows], values=self.values[rows], reasons=self.reasons[rows]
        )


def joined(tables: list[FeatureTable]) -> FeatureTable:
    """One table from consecutive tables of the same engine."""
    if len(tables) == 1:
        return tables[0]
    return replace(
        tables[0],
        times_s=np.concatenate([table.times_s for table in tables]),
        values=np.concatenate([table.values for table in tables]),
        reasons=np.concatenate([table.reasons for table in tables]),
    )


class ValidityRules:
    """Decides which computed values are missing and why, for all features at once.

    The first of these that applies is the reason:

    1. The window is too short for the feature.
    2. Taking the feature's masks in turn: the channel is sampled too slowly, or the mask passes
       less than `min_coverage` of the window. The reason is then the mask's latest.
    3. The processor gave no finite number.
    """

    def __init__(
        self, features: Sequence[Feature], store: WindowStore, min_coverage: float
    ) -> None:
        self._min_coverage = min_coverage
        self._masks = list(store.masks.values())
        self._usable_rows = np.array([mask.usable.row for mask in self._masks], dtype=int)
        self._reason_rows = np.array([mask.latest_reason.row for mask in self._masks], dtype=int)
        self._period_rows = np.array([mask.longest_period.row for mask in self._masks], dtype=int)

        keys = list(store.masks)
        for feature in features:
            for key in feature.masks:
                require(key in keys, f"{feature.name} needs {key}, which no processor has made")
        # Row k holds the k-th mask of every feature. A feature with fewer masks repeats its own.
        depth = max((len(feature.masks) for feature in features), default=1)
        padded = [(feature.masks * depth)[:depth] for feature in features]
        places = [[keys.index(key) for key in masks] for masks in padded]
        self._mask_places = np.array(places, dtype=np.int64).reshape(-1, depth).T
        offsets = _column([CODE_LIMIT * CHANNEL_NAMES.index(key.channel) for key in keys])
        self._channel_offsets = offsets[self._mask_places]

        self._min_window_s = _column([each.min_window_s for each in features])
        self._min_rate_hz = _column([RATE_TOLERANCE * each.min_rate_hz for each in features])
        self._too_slow = _codes([f"needs a rate of {each.min_rate_hz:g} Hz" for each in features])
        too_short = _codes([f"needs a window of {each.min_window_s:g} s" for each in features])
        undefined = _codes([each.reason_if_undefined for each in features])
        self._too_short = too_short + self._channel_offsets[0]
        self._undefined = undefined + self._channel_offsets[0]

    def reasons(self, values: Floats, windows: Windows) -> TableReasons:
        """For an array of features × windows, why each value cannot be given, or 0."""
        mask_reasons = self._mask_reasons(windows)
        periods_s = windows.maxima[self._period_rows]
        # The rules are applied from the last to the first, so that earlier ones overwrite.
        reasons = np.where(np.isfinite(values), 0, self._undefined)
        for masks, offsets in zip(
            self._mask_places[::-1], self._channel_offsets[::-1], strict=True
        ):
            is_slow = periods_s[masks] * self._min_rate_hz > 1
            codes = np.where(is_slow, self._too_slow, mask_reasons[masks])
            reasons = np.where(codes, codes + offsets, reasons)
        is_short = windows.lengths_s < self._min_window_s
        return np.where(is_short, self._too_short, reasons).astype(np.uint16)

    def _mask_reasons(self, windows: Windows) -> Floats:
        """For each mask and window, the code of why too little of it is usable, or 0."""
        needed_s = self._min_coverage * windows.lengths_s - 1e-9
        has_too_little = windows.moments[self._usable_rows, 0] < needed_s
        latest = windows.maxima[self._reason_rows] % CODE_LIMIT
        # Where no second was rejected, the window reaches back to before the channel began.
        unexplained = [[_FILLING if len(mask.reasons) else NO_SAMPLES] for mask in self._masks]
        reasons: Floats = np.where(latest, latest, unexplained or 0) * has_too_little
        return reasons


def _column(numbers: Sequence[float]) -> Floats:
    return np.array(numbers, dtype=np.float64)[:, None]


def _codes(texts: Sequence[str]) -> Floats:
    return _column([reason_code(text) for text in texts])
