"""When samples were taken, from stamps that only say when they arrived. For files and live."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats

SHORTEST_GAP_S = 0.25  # a shorter loss cannot be told from a radio's changing delay
LONGEST_WAIT_S = 6.0  # between bursts; a longer silence is a break in the stream
_COARSEST_TICK_S = 0.02  # the clock of Windows moves by 16 ms
_MOST_BURSTS_AHEAD = 64
_DRIFT_BLOCK_S = 30.0
_NOTABLE_DRIFT_S = 0.05

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Bursts:
    """The last sample of a burst has waited least, so its stamp is the truest."""

    stamps_s: Floats
    ends: list[Places]  # of the bursts, for each stretch in which no sample was lost
    period_s: float  # as measured

    def times_s(self, period_s: float) -> Floats:
        """Evenly spaced within each stretch, and rising throughout."""
        times_s = np.arange(len(self.stamps_s), dtype=np.float64) * period_s
        cuts = [0, *(ends[-1] + 1 for ends in self.ends[:-1]), len(times_s)]
        for ends, (first, stop) in zip(self.ends, pairwise(cuts), strict=True):
            delays_s = self.stamps_s[ends] - times_s[ends]
            times_s[first:stop] += _usual_delay_s(times_s[first:stop], times_s[ends], delays_s)
            if first:
                times_s[first:stop] += max(times_s[first - 1] + period_s - times_s[first], 0.0)
        return times_s


def mean_step_s(steps_s: Floats) -> float:
    """Between stamps, breaks aside. It is close to the sampling period however they bunch."""
    unbroken_s = steps_s[steps_s <= LONGEST_WAIT_S]
    return float(unbroken_s.mean()) if len(unbroken_s) else 0.0


def find_bursts(stamps_s: Floats) -> Bursts | None:
    """None if there are too few to measure a rate by."""
    steps_s = np.diff(stamps_s)
    ends = _burst_ends(steps_s)
    if len(ends) < 3:
        return None
    # The last burst may be incomplete, so it is timed by its count unless a break precedes it.
    if steps_s[ends[-1]] > LONGEST_WAIT_S:
        ends = np.append(ends, len(steps_s))
    ends_s = stamps_s[ends] - stamps_s[0]
    lag = min(3, len(ends) // 3)
    period_s = float(np.median((ends_s[lag:] - ends_s[:-lag]) / (ends[lag:] - ends[:-lag])))
    # Losses are found with the rate, and the rate is measured between the losses.
    for _ in range(2):
        cuts = _after_losses(ends, ends_s, period_s)
        period_s = _fitted_period_s(np.split(ends, cuts), np.split(ends_s, cuts)) or period_s
    return Bursts(stamps_s, np.split(ends, cuts), period_s) if period_s > 0 else None


def _burst_ends(steps_s: Floats) -> Places:
    """A coarse clock may tick within a burst, but by far less than the usual wait between two."""
    ends = np.flatnonzero(steps_s > mean_step_s(steps_s) / 2)
    waits_s = np.sort(steps_s[ends])
    waits_s = waits_s[waits_s <= LONGEST_WAIT_S]
    if not len(waits_s):
        return ends[:0]
    usual_s = waits_s[np.cumsum(waits_s).searchsorted(waits_s.sum() / 2)]
    return ends[steps_s[ends] > min(usual_s / 10, _COARSEST_TICK_S)]


def _after_losses(ends: Places, ends_s: Floats, period_s: float) -> Places:
    """A stalled link catches up with the count of samples. After a loss it never does."""
    delays_s = ends_s - ends * period_s
    ahead = int(np.clip(LONGEST_WAIT_S * len(ends) / (ends[-1] * period_s), 2, _MOST_BURSTS_AHEAD))
    padded_s = np.append(delays_s, np.full(ahead - 1, np.inf))
    least_ahead_s = sliding_window_view(padded_s, ahead).min(axis=1)
    return 1 + np.flatnonzero(np.diff(least_ahead_s) > SHORTEST_GAP_S + period_s)


def _fitted_period_s(ends: list[Places], ends_s: list[Floats]) -> float:
    """The slope that the stretches share, by least squares; 0 if each has only one burst."""
    counts = np.concatenate([each - each.mean() for each in ends])
    times_s = np.concatenate([each - each.mean() for each in ends_s])
    return float(counts @ times_s / (counts @ counts or 1.0))


def _usual_delay_s(counted_s: Floats, ends_s: Floats, delays_s: Floats) -> Floats | float:
    """One figure for the stretch, unless the sender's rate wanders or small losses add up."""
    count = int(np.clip(np.ptp(ends_s) / _DRIFT_BLOCK_S, 1, len(ends_s)))
    usual_s = [np.median(block) for block in np.array_split(delays_s, count)]
    if np.ptp(usual_s) < _NOTABLE_DRIFT_S:
        return float(np.median(usual_s))
    middles_s = [block.mean() for block in np.array_split(ends_s, count)]
    return np.asarray(np.interp(counted_s, middles_s, usual_s))
