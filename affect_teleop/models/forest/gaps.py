"""A sensor that drops out or comes back is never good news.

The averages around a gap rest on few samples, and can move an estimate across the whole scale.
"""

import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.learner import is_starved
from affect_teleop.signals.recording import Floats

_BREAK_RELIANCE = 0.25  # of the cues that go or come in one second
_DOUBT_S = 45  # three time constants of the shortest average
_LONGEST_WAIT_S = 15  # one of them
_LOW_SHARE = 0.25  # of the way from the lowest state to the highest
_TOO_SOON = "the signal has only just come back"


class GapGuard:
    """For a while after each such second, the index stays at or under what it was before.

    When all signal was lost, the averages still tell of the time before, and would hide a fall. So
    for as long again as the gap lasted, only a low estimate is given.
    """

    def __init__(self, reliance: Floats, direction: int, state_values: Floats) -> None:
        self._reliance, self._direction = reliance, direction
        heights = direction * state_values
        self._low_height = heights.min() + _LOW_SHARE * np.ptp(heights)
        self._was_present: NDArray[np.bool_] | None = None
        self._height, self._now_s, self._owed_s = math.inf, 0, 0
        self._ceilings: deque[tuple[int, float]] = deque()  # each with the second it ends

    def guarded(self, values: Floats, is_present: Any) -> tuple[Floats, dict[int, str]]:
        """The values under their ceilings, and the rows to withhold. Presence is rows × cues."""
        first = is_present[:1] if self._was_present is None else self._was_present
        has_changed = is_present != np.concatenate([first, is_present[:-1]])
        self._was_present = is_present[-1:]
        if self._direction:
            is_break = (has_changed * self._reliance).sum(axis=1) >= _BREAK_RELIANCE
            heights = map(self._limited, (self._direction * values).tolist(), is_break)
            values = self._direction * np.array(list(heights))
        is_waiting = list(map(self._waits, is_starved(is_present, self._reliance)))
        rows = np.flatnonzero(is_waiting & (self._direction * values >= self._low_height))
        return values, dict.fromkeys(rows.tolist(), _TOO_SOON)

    def _limited(self, height: float, is_break: bool) -> float:
        self._now_s += 1
        if is_break:
            self._ceilings.append((self._now_s + _DOUBT_S, self._height))
        if self._ceilings and self._ceilings[0][0] <= self._now_s:
            self._ceilings.popleft()
        self._height = height
        return min([height, *(ceiling for _, ceiling in self._ceilings)])

    def _waits(self, is_gap: bool) -> bool:
        was_owed_s = self._owed_s
        self._owed_s = min(was_owed_s + 1, _LONGEST_WAIT_S) if is_gap else max(was_owed_s - 1, 0)
        return was_owed_s > 0
