"""Brings a live column into our unit, with the checks that a file gets, as its values come in."""

from collections import deque

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.settings import spell
from affect_teleop.signals import eda_shape
from affect_teleop.signals.channels import CHANNELS, typical_size
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.unit_choice import choose_unit
from affect_teleop.signals.units import Unit

_REVIEWED_S = 120.0  # the choice of a unit is reviewed during this first part of a stream
_EDA_MEMORY_S = 3600


class UnitConverter:
    """Converts one column. `stated` is the sender's unit, and `given` is the user's.

    Attributes
    ----------
    fault
        Why the values cannot be used, or empty. They are given as NaN while there is a fault.
    """

    def __init__(self, channel: str, stated: str, given: str | None) -> None:
        self.fault = ""
        self._channel = channel
        self._stated = stated
        self._given = given
        self._unit: Unit | None = None  # set once the values have proved plausible in it
        is_eda_without_unit = channel == "eda" and not (stated or given)
        self._resistance = _ResistanceDetector() if is_eda_without_unit else None
        self._is_refused_for_good = False
        self._opening_values: list[Floats] = []
        self._first_s: float | None = None
        self._review_after_s = 0.0

    def convert(self, times_s: Floats, values: Floats, notes: list[str]) -> Floats:
        """The values in our unit. Whatever had to be assumed is added to `notes`."""
        if self._unit is None and not self._is_refused_for_good:
            size = typical_size(self._channel, values)
            if size is None:  # all the values are missing
                return values
            self._choose_first_unit(values, size, notes)
        if self._unit and self._resistance:
            is_resistance = self._resistance.update(times_s, values)
            self.fault = eda_shape.resistance_reason() if is_resistance else ""
        is_wave = self._unit and CHANNELS[self._channel].gives_only_times
        if is_wave or self._is_refused_for_good:
            self._review(times_s, values, notes)
        if self._unit is None or self.fault:
            return np.full(len(values), np.nan)
        return self._unit.convert(values)

    def _choose_first_unit(self, values: Floats, size: float, notes: list[str]) -> None:
        try:
            self._unit = choose_unit(self._channel, values, self._stated, self._given, notes)
        except UserError as error:
            self.fault = str(error)
            # Values that are too high may be a resistance. That sinks as arousal rises, and must
            # not pass for a conductance once it is low enough.
            self._is_refused_for_good = self._resistance is not None and size > 1
            return
        self.fault = ""
        if self._resistance:
            remedy = spell("units", "eda=kohm")
            notes.append(f"eda has no unit, and is read as µS: if it is not, give {remedy}")

    def _review(self, times_s: Floats, values: Floats, notes: list[str]) -> None:
        """Choose the unit again from all the values so far, each time that they have doubled.

        A wave may begin while its electrodes are put on, which says nothing of its scale. EDA may
        begin flat, which does not show that it is in raw counts, so the remedy may change.
        """
        if self._review_after_s > _REVIEWED_S:
            return
        if self._first_s is None:
            self._first_s = float(times_s[0])
        self._opening_values.append(values)
        heard_s = abs(times_s[-1] - self._first_s)
        if heard_s < self._review_after_s:
            return
        all_values = np.concatenate(self._opening_values)
        self._review_after_s = 2 * heard_s + 1
        if self._review_after_s > _REVIEWED_S:
            self._opening_values = []
        new_notes: list[str] = []
        try:
            unit = choose_unit(self._channel, all_values, self._stated, self._given, new_notes)
        except UserError as error:
            self.fault = str(error)
            return
        if not self._is_refused_for_good:
            if unit != self._unit:
                notes.extend(new_notes)
            self._unit = unit
            self.fault = ""


class _ResistanceDetector:
    """Tells from the shape of its responses whether EDA without a unit is a resistance."""

    def __init__(self) -> None:
        self._second_means: deque[float] = deque(maxlen=_EDA_MEMORY_S)
        self._second = 0.0  # the one that is being summed
        self._sum = 0.0
        self._count = 0
        self._unscored_s = 0
        self._is_resistance = False

    def update(self, times_s: Floats, values: Floats) -> bool:
        """Add samples, and give whether the signal so far has the shape of a resistance."""
        seconds = np.floor(times_s)
        starts = np.flatnonzero(np.diff(seconds, prepend=np.nan))
        for second, part in zip(seconds[starts], np.split(values, starts[1:]), strict=True):
            if second != self._second:
                self._end_second()
                self._second = second
            known = part[np.isfinite(part)]
            self._sum += known.sum()
            self._count += len(known)
        if self._unscored_s >= eda_shape.STEP_S:
            self._unscored_s = 0
            # Once refused, the signal must lean towards conductance before it is accepted again.
            limit = 0.0 if self._is_resistance else eda_shape.LIVE_RESISTANCE_SCORE
            self._is_resistance = eda_shape.resistance_score(np.array(self._second_means)) > limit
        return self._is_resistance

    def _end_second(self) -> None:
        self._second_means.append(self._sum / self._count if self._count else np.nan)
        self._sum = 0.0
        self._count = 0
        self._unscored_s += 1
