"""A sensor that drops out or comes back is never good news.

The averages around a gap rest on few samples, and can move an estimate across the whole scale.
"""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats

_LEAST_RELIANCE = 0.25  # of the cues that go or come in one second
_DOUBT_S = 45  # three time constants of the shortest average


class GapGuard:
    """For a while after each such second, the index stays at or under what it was before."""

    def __init__(self, reliance: Floats, direction: int) -> None:
        self._reliance, self._direction = reliance, direction
        self._was_present: NDArray[np.bool_] | None = None
        self._height, self._now_s = math.inf, 0
        self._ceilings: deque[tuple[int, float]] = deque()  # each with the second it ends

    def limited(self, values: Floats, is_present: NDArray[np.bool_]) -> Floats:
        """`is_present` is seconds × cues."""
        if not self._direction:
            return values
        first = is_present[:1] if self._was_present is None else self._was_present
        has_changed = is_present != np.concatenate([first, is_present[:-1]])
        self._was_present = is_present[-1:]
        is_break = (has_changed * self._reliance).sum(axis=1) >= _LEAST_RELIANCE
        heights = (self._direction * values).tolist()
        return np.array([self._direction * each for each in map(self._step, heights, is_break)])

    def _step(self, height: float, is_break: bool) -> float:
        self._now_s += 1
        if is_break:
            self._ceilings.append((self._now_s + _DOUBT_S, self._height))
        if self._ceilings and self._ceilings[0][0] <= self._now_s:
            self._ceilings.popleft()
        self._height = height
        return min([height, *(ceiling for _, ceiling in self._ceilings)])
