"""Turns the stamps of a regular stream into the times at which its samples were taken."""

import numpy as np

from affect_teleop.signals.bursts import LONGEST_WAIT_S, SHORTEST_GAP_S, find_bursts
from affect_teleop.signals.recording import Floats

_RATE_TOLERANCE = 0.03  # a declared rate that is further from the measured one is wrong
JUMP_BACK_S = 1.0  # stamps that step back by less are jitter
_MEASURE_S = 3.0
_MOST_HELD = 200_000
_SETTLE_S = 10.0  # a timing error is worked off over this long
_TRUST_S = 30.0  # a declared rate that holds up weighs as much as a measurement this long


class SampleClock:
    """Evenly spaced stamps pass as they are, gaps and jumps included.

    Stamps of sending or arrival come in bunches. Those samples are spaced by count, at the measured
    rate. When count and stamps disagree, samples are held back: either the rest of a burst comes,
    or samples were lost and the rate is measured afresh after the gap.
    """

    def __init__(self, declared_hz: float = 0.0) -> None:
        self._declared_hz = declared_hz
        self._stamps = np.empty(0)
        self._rows: list[Floats] = []
        self._is_even = False
        self._last_s = self._period_s = self._span_s = self._count = 0.0

    @property
    def rate_hz(self) -> float | None:
        """As measured so far."""
        return 1 / self._period_s if self._period_s else None

    def time(self, stamps: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """Times and rows of the samples that can be timed by now."""
        if len(self._stamps) > _MOST_HELD:  # as from a sender whose stamps stand still
            self._stamps, self._rows = np.empty(0), []
        self._stamps = np.concatenate([self._stamps, stamps])
        self._rows.append(rows)
        times_s = self._follow() if self._period_s else None
        if times_s is None:
            times_s = self._measure()
        if times_s is None:
            return stamps[:0], rows[:0]
        held = np.concatenate(self._rows)
        self._stamps, self._rows, self._last_s = np.empty(0), [], times_s[-1]
        return times_s, held

    def _follow(self) -> Floats | None:
        stamps = self._stamps
        if self._is_even:
            steps_s = np.diff(stamps, prepend=self._last_s)
            if np.all((steps_s > 0.9 * self._period_s) | (steps_s < -JUMP_BACK_S)):
                return stamps
            self._is_even = False
        span_s = len(stamps) * self._period_s
        error_s = stamps[-1] - self._last_s - span_s
        if abs(error_s) > SHORTEST_GAP_S + self._period_s:
            return None
        span_s += error_s * min(span_s / _SETTLE_S, 1.0)
        self._span_s += span_s
        self._count += len(stamps)
        self._period_s = self._span_s / self._count
        return np.linspace(self._last_s, self._last_s + span_s, len(stamps) + 1)[1:]

    def _measure(self) -> Floats | None:
        """Starts an unbroken stretch, once enough of it is there."""
        steps_s = np.diff(self._stamps)
        breaks = np.flatnonzero((steps_s < -JUMP_BACK_S) | (steps_s > LONGEST_WAIT_S))
        if len(breaks):
            self._stamps, steps_s = self._stamps[breaks[-1] + 1 :], steps_s[breaks[-1] + 1 :]
            self._rows = [np.concatenate(self._rows)[-len(self._stamps) :]]
        stamps = self._stamps
        if stamps[-1] - stamps[0] < _MEASURE_S:
            return None
        usual_s = np.median(steps_s)
        self._is_even = bool(usual_s > steps_s.mean() / 2 and steps_s.min() > 0.9 * usual_s)
        if self._is_even:
            self._believe(steps_s[steps_s < 1.5 * usual_s].mean(), for_s=_TRUST_S)
            return stamps
        if (bursts := find_bursts(stamps)) is None:
            return None
        if is_same_rate(self._declared_hz, 1 / bursts.period_s):
            self._believe(1 / self._declared_hz, for_s=_TRUST_S)
        else:
            self._believe(bursts.period_s, for_s=_MEASURE_S)
        return bursts.times_s(self._period_s)

    def _believe(self, period_s: float, *, for_s: float) -> None:
        self._period_s, self._span_s, self._count = period_s, for_s, for_s / period_s


def is_same_rate(declared_hz: float, measured_hz: float) -> bool:
    return abs(declared_hz / measured_hz - 1) < _RATE_TOLERANCE
