"""The latest seconds of a signal, to look back at once a beat is known."""

import numpy as np

from affect_teleop.features.blocks import Blocks
from affect_teleop.signals.recording import Floats

_KEPT_S = 4  # a beat is known within 3 s


class Trace:
    def __init__(self) -> None:
        self._times_s, self._values = np.empty(0), np.empty(0)
        self._stop: int | None = None

    def extend(self, blocks: Blocks, tick_first: int) -> None:
        kept = slice(self._times_s.searchsorted(tick_first - _KEPT_S), None)
        # A NaN between two stretches keeps interpolation from bridging them.
        hole_s = [] if self._stop in (None, blocks.first) else [blocks.first - 0.5]
        self._times_s = np.concatenate([self._times_s[kept], hole_s, blocks.times_s().ravel()])
        hole = np.full(len(hole_s), np.nan)
        self._values = np.concatenate([self._values[kept], hole, blocks.values.ravel()])
        self._stop = blocks.stop

    def around(self, times_s: Floats, offsets_s: Floats) -> Floats:
        """A row for each time, with NaN where there was no good signal."""
        wanted_s = times_s[:, None] + offsets_s
        if not len(self._times_s):
            return np.full(wanted_s.shape, np.nan)
        return np.asarray(np.interp(wanted_s, self._times_s, self._values, np.nan, np.nan))
