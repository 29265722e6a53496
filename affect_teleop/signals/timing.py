"""What time stamps say about when samples were taken, in files and in live streams.

Two things come between a stamp and the time of its sample. A clock may jump, which `find_jumps`
detects. And a radio link delivers samples in bursts that are stamped on arrival, which
`find_bursts` undoes.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats

JUMP_BACK_S = 1.0  # a sender's stamps that step back by less are jitter
SHORTEST_GAP_S = 0.25  # a shorter loss cannot be told from a radio's changing delay
LONGEST_WAIT_S = 6.0  # between bursts; a longer silence is a break in the stream

_COARSEST_TICK_S = 0.02  # the clock of Windows moves in steps of 16 ms
_MOST_BURSTS_AHEAD = 64
_DRIFT_BLOCK_S = 30.0
_NOTABLE_DRIFT_S = 0.05

_Indices = NDArray[np.intp]


def find_jumps(
    stamps_s: Floats, *, ahead_s: float = math.inf, back_s: float = JUMP_BACK_S
) -> _Indices:
    """The index of the first stamp after each jump of the clock, as `numpy.split` takes them.

    A jump is a step back by more than `back_s`, or ahead by more than `ahead_s`. Only the caller
    knows how long a true pause can be: hours in a file, but seconds in a stream that is live.
    """
    steps_s = np.diff(stamps_s)
    return 1 + np.flatnonzero((steps_s < -back_s) | (steps_s > ahead_s))


@dataclass(frozen=True)
class Bursts:
    """Stamps of arrival, divided into bursts, and the bursts into stretches without a loss.

    The last sample of a burst has waited least, so only its stamp is used.
    """

    stamps_s: Floats
    ends: list[_Indices]  # for each stretch, the index of the last sample of each burst
    period_s: float  # the measured time between samples

    def times_s(self, period_s: float) -> Floats:
        """The times of the samples: evenly spaced within each stretch, and rising throughout."""
        times_s = np.arange(len(self.stamps_s), dtype=np.float64) * period_s
        starts = [0, *(ends[-1] + 1 for ends in self.ends[:-1])]
        for ends, (first, stop) in zip(self.ends, pairwise([*starts, len(times_s)]), strict=True):
            delays_s = self.stamps_s[ends] - times_s[ends]
            times_s[first:stop] += _usual_delay_s(times_s[first:stop], times_s[ends], delays_s)
            if first:
                overlap_s = times_s[first - 1] + period_s - times_s[first]
                times_s[first:stop] += max(overlap_s, 0.0)
        return times_s


def mean_step_s(steps_s: Floats) -> float:
    """The mean step between stamps, without the breaks. Even in bursts it is near the period."""
    unbroken_s = steps_s[steps_s <= LONGEST_WAIT_S]
    return float(unbroken_s.mean()) if len(unbroken_s) else 0.0


def find_bursts(stamps_s: Floats) -> Bursts | None:
    """Find the bursts and the losses, or give None if there are too few bursts to tell a rate."""
    steps_s = np.diff(stamps_s)
    ends = _burst_ends(steps_s)
    if len(ends) < 3:
        return None
    # The last burst may be incomplete, so its stamp is only used if a break precedes it.
    if steps_s[ends[-1]] > LONGEST_WAIT_S:
        ends = np.append(ends, len(steps_s))
    ends_s = stamps_s[ends] - stamps_s[0]
    lag = min(3, len(ends) // 3)
    period_s = float(np.median((ends_s[lag:] - ends_s[:-lag]) / (ends[lag:] - ends[:-lag])))
    # Losses are found with the rate, and the rate is measured between the losses.
    for _ in range(2):
        cuts = _bursts_after_losses(ends, ends_s, period_s)
        period_s = _fitted_period_s(np.split(ends, cuts), np.split(ends_s, cuts)) or period_s
    return Bursts(stamps_s, np.split(ends, cuts), period_s) if period_s > 0 else None


def _burst_ends(steps_s: Floats) -> _Indices:
    """The index of the last sample of each burst but the final one."""
    ends = np.flatnonzero(steps_s > mean_step_s(steps_s) / 2)
    waits_s = np.sort(steps_s[ends])
    waits_s = waits_s[waits_s <= LONGEST_WAIT_S]
    if not len(waits_s):
        return ends[:0]
    # A coarse clock may tick within a burst, but by far less than the usual wait between two. The
    # usual wait is the median by time spent waiting, so that many small ticks do not decide it.
    usual_wait_s = waits_s[np.cumsum(waits_s).searchsorted(waits_s.sum() / 2)]
    return ends[steps_s[ends] > min(usual_wait_s / 10, _COARSEST_TICK_S)]


def _bursts_after_losses(ends: _Indices, ends_s: Floats, period_s: float) -> _Indices:
    """The numbers of the bursts before which samples were lost.

    After a stall, the stamps soon catch up with the count of samples. After a loss they never do,
    so the least delay among the next few bursts steps up.
    """
    delays_s = ends_s - ends * period_s
    bursts_in_longest_wait = LONGEST_WAIT_S * len(ends) / (ends[-1] * period_s)
    ahead = int(np.clip(bursts_in_longest_wait, 2, _MOST_BURSTS_AHEAD))
    padded_s = np.append(delays_s, np.full(ahead - 1, np.inf))
    least_ahead_s = sliding_window_view(padded_s, ahead).min(axis=1)
    return 1 + np.flatnonzero(np.diff(least_ahead_s) > SHORTEST_GAP_S + period_s)


def _fitted_period_s(ends: list[_Indices], ends_s: list[Floats]) -> float:
    """The slope that the stretches share, by least squares. It is 0 if each has only one burst."""
    counts = np.concatenate([each - each.mean() for each in ends])
    times_s = np.concatenate([each - each.mean() for each in ends_s])
    return float(counts @ times_s / (counts @ counts or 1.0))


def _usual_delay_s(counted_s: Floats, ends_s: Floats, delays_s: Floats) -> Floats | float:
    """What to add to the times that counting gives, so that they agree with the stamps.

    It is one figure for the stretch, unless the sender's rate wanders or small losses add up.
    """
    block_count = int(np.clip(np.ptp(ends_s) / _DRIFT_BLOCK_S, 1, len(ends_s)))
    usual_s = [np.median(block) for block in np.array_split(delays_s, block_count)]
    if np.ptp(usual_s) < _NOTABLE_DRIFT_S:
        return float(np.median(usual_s))
    middles_s = [block.mean() for block in np.array_split(ends_s, block_count)]
    return np.asarray(np.interp(counted_s, middles_s, usual_s))
