"""A recording in our channels and units, whatever it was read from."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affect_teleop.errors import UserError

Floats = NDArray[np.float64]
Span = tuple[float, float]  # a start and an end, in seconds


@dataclass(frozen=True)
class Signal:
    """One channel. Evenly sampled ones hold no times, which halves their memory."""

    values: Floats
    rate_hz: float | None  # None for events, such as intervals
    start_s: float = 0.0
    stamps_s: Floats | None = None  # ascending; only where samples are not evenly spaced

    @property
    def end_s(self) -> float:
        """The time of the last sample."""
        count = len(self.values)
        return float(self._times_s(count - 1, count)[0]) if count else self.start_s

    def between(self, from_s: float, until_s: float) -> tuple[Floats, Floats]:
        """Times and values of the samples with from_s <= time < until_s."""
        first, stop = self._count_before(from_s), self._count_before(until_s)
        return self._times_s(first, stop), self.values[first:stop]

    def _times_s(self, first: int, stop: int) -> Floats:
        if self.stamps_s is not None:
            return self.stamps_s[first:stop]
        assert self.rate_hz is not None
        return self.start_s + np.arange(first, stop, dtype=np.float64) / self.rate_hz

    def _count_before(self, time_s: float) -> int:
        if self.stamps_s is not None:
            return int(self.stamps_s.searchsorted(time_s))
        assert self.rate_hz is not None
        # Rounding can put the estimate one sample out, so the neighbours' own times decide.
        first = int(min(max((time_s - self.start_s) * self.rate_hz - 1, 0), len(self.values)))
        neighbours_s = self._times_s(first, min(first + 3, len(self.values)))
        return first + int(neighbours_s.searchsorted(time_s))


@dataclass(frozen=True)
class Recording:
    name: str
    signals: dict[str, Signal]  # by our channel name; times count from the recording's start
    is_synthetic: bool = False
    baseline_s: tuple[float, float] | None = None  # where the recording itself says so
    notes: tuple[str, ...] = ()  # what was lost or assumed in reading it

    @property
    def duration_s(self) -> float:
        return max((signal.end_s for signal in self.signals.values()), default=0.0)

    @property
    def end_s(self) -> float:
        """A sample stands for one period, so 60 samples at 1 Hz fill a minute."""
        ends_s = [s.end_s + min(1 / (s.rate_hz or math.inf), 1.0) for s in self.signals.values()]
        return round(max(ends_s, default=0.0), 4)


def parse_span(text: str) -> tuple[float, float]:
    """`A:B`, in seconds."""
    try:
        from_s, until_s = map(float, text.split(":"))
    except ValueError:
        from_s = until_s = math.nan
    if not 0 <= from_s < until_s < math.inf:
        raise UserError(f"{text!r} is no span: write START:END in seconds, such as 0:180")
    return from_s, until_s
