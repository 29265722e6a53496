"""Whole seconds of one channel as a matrix: the form in which processors see samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Blocks:
    """Consecutive seconds, a row each. Every row has the same number of finite samples."""

    first: int  # row k holds the samples from second first + k until the next
    values: Floats
    start_s: Floats  # per row, the time of its first sample
    period_s: Floats  # per row, the time from one sample to the next

    def __len__(self) -> int:
        return len(self.values)

    @property
    def stop(self) -> int:
        return self.first + len(self.values)

    @property
    def rate_hz(self) -> int:
        return int(self.values.shape[1])

    def times_s(self) -> Floats:
        """The time of every sample, shaped like `values`."""
        return self.start_s[:, None] + self.period_s[:, None] * np.arange(self.rate_hz)

    def rows(self, start: int, stop: int) -> "Blocks":
        part = slice(start, stop)
        return Blocks(
            self.first + start, self.values[part], self.start_s[part], self.period_s[part]
        )

    def reduced(self, rate_hz: int) -> "Blocks":
        """Means of neighbouring samples, at no more than this rate, timed at their middles."""
        if self.rate_hz <= rate_hz:
            return self
        edges, sizes = _bins(self.rate_hz, rate_hz)
        factor = self.rate_hz / rate_hz
        means = np.add.reduceat(self.values, edges, axis=1) / sizes
        start_s = self.start_s + self.period_s * ((factor - 1) / 2)
        return Blocks(self.first, means, start_s, self.period_s * factor)


@lru_cache(maxsize=64)
def _bins(samples: int, bins: int) -> tuple[Indices, Floats]:
    edges = np.linspace(0, samples, bins + 1).round()
    return edges[:-1].astype(np.int64), np.diff(edges)


def true_runs(flags: Flags) -> Iterator[tuple[int, int]]:
    """Start and stop of each run of true values."""
    count = np.count_nonzero(flags)
    if count in (0, len(flags)):
        return iter([(0, len(flags))] if count else [])
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)
