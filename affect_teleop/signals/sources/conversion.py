"""Brings a live column into our unit, by the checks that a file gets, as its values come in."""

from collections import deque

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals import skin_shape
from affect_teleop.signals.channels import CHANNELS, typical_size
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.scaling import RESISTANCE_REFUSAL, choose_unit
from affect_teleop.signals.units import Unit

_REVIEWED_S = 120.0
_SKIN_MEMORY_S = 3600


class Converter:
    """Values are NaN while there is a `fault`."""

    def __init__(self, channel: str, stated: str, given: str | None) -> None:
        self.fault = ""
        self._channel, self._stated, self._given = channel, stated, given
        self._unit: Unit | None = None  # once the values have borne it out
        self._skin = _SkinWatch() if channel == "eda" and not (stated or given) else None
        self._is_refused_for_good = False
        self._opening: list[Floats] = []
        self._first_s: float | None = None
        self._review_after_s = 0.0

    def convert(self, times_s: Floats, values: Floats, notes: list[str]) -> Floats:
        if self._unit is None and not self._is_refused_for_good:
            if (size := typical_size(self._channel, values)) is None:
                return values
            self._choose_unit(values, notes)
            # Resistance sinks as arousal rises, and must not then pass for a conductance.
            self._is_refused_for_good = bool(self._skin and self.fault and size > 1)
            if self._skin and self._unit:
                notes.append("eda has no unit, and is read as µS: if not, give --unit eda=kohm")
        if self._unit and self._skin:
            self.fault = RESISTANCE_REFUSAL if self._skin.is_resistance(times_s, values) else ""
        is_scaled_wave = self._unit and CHANNELS[self._channel].gives_only_times
        if is_scaled_wave or self._is_refused_for_good:
            self._review(times_s, values, notes)
        if self._unit is None or self.fault:
            return np.full(len(values), np.nan)
        return self._unit.convert(values)

    def _choose_unit(self, values: Floats, notes: list[str]) -> None:
        try:
            self._unit = choose_unit(self._channel, values, self._stated, self._given, notes)
        except UserError as error:
            self.fault = str(error)
        else:
            self.fault = ""

    def _review(self, times_s: Floats, values: Floats, notes: list[str]) -> None:
        """Judges all the values again whenever they have doubled, for the first two minutes.

        A wave may open with its electrodes being put on, which says nothing of its scale. Skin may
        open flat, which does not show that it is in counts.
        """
        if self._review_after_s > _REVIEWED_S:
            return
        self._first_s = float(times_s[0]) if self._first_s is None else self._first_s
        self._opening.append(values)
        if (heard_s := abs(times_s[-1] - self._first_s)) < self._review_after_s:
            return
        self._review_after_s = 2 * heard_s + 1
        news: list[str] = []
        try:
            heard = np.concatenate(self._opening)
            unit = choose_unit(self._channel, heard, self._stated, self._given, news)
        except UserError as error:
            self.fault = str(error)
        else:
            if not self._is_refused_for_good:
                notes += news if unit != self._unit else []
                self._unit, self.fault = unit, ""
        if self._review_after_s > _REVIEWED_S:
            self._opening = []


class _SkinWatch:
    """Follows the shape of skin that has no unit."""

    def __init__(self) -> None:
        self._means: deque[float] = deque(maxlen=_SKIN_MEMORY_S)
        self._second, self._sum, self._count = 0.0, 0.0, 0
        self._unjudged_s = 0
        self._is_resistance = False

    def is_resistance(self, times_s: Floats, values: Floats) -> bool:
        seconds = np.floor(times_s)
        starts = np.flatnonzero(np.diff(seconds, prepend=np.nan))
        for second, part in zip(seconds[starts], np.split(values, starts[1:]), strict=True):
            if second != self._second:
                self._end_second()
                self._second = second
            known = part[np.isfinite(part)]
            self._sum, self._count = self._sum + known.sum(), self._count + len(known)
        if self._unjudged_s >= skin_shape.STEP_S:
            self._unjudged_s = 0
            limit = 0.0 if self._is_resistance else skin_shape.LIVE_RESISTANCE_SCORE
            self._is_resistance = skin_shape.resistance_score(np.array(self._means)) > limit
        return self._is_resistance

    def _end_second(self) -> None:
        self._means.append(self._sum / self._count if self._count else np.nan)
        self._sum, self._count = 0.0, 0
        self._unjudged_s += 1
