"""From stamped samples, in any chunks, to whole seconds with a fixed number of samples each.

Every second is stretched to the channel's usual count. Filters and spectra therefore hold for
rates that drift or are no whole number, jitter inside a second is evened out, and events keep
their true times.
"""

from dataclasses import dataclass

import numpy as np

from affect_teleop.features.reasons import BACKWARDS, GAP, NO_SAMPLES, Codes
from affect_teleop.features.streaming import Blocks, Indices, true_runs
from affect_teleop.signals.recording import Floats

_SLOW_HZ = 2  # up to this rate, a second is one value: its mean, or else the latest sample
SLOW_GAP_S = 5.0  # for so long
_SETTLED_S = 10
_LARGEST_VALUE = 1e15  # no sensor gives more, and its powers must not overflow
_KEEP_SAMPLES_FROM_HZ = 500  # interpolating would dull the top of an EMG spectrum


@dataclass(frozen=True)
class Arrivals:
    """What one channel brought in some seconds."""

    times_s: Floats
    values: Floats
    runs: list[Blocks]  # the unbroken parts
    faults: Codes  # per second; 0 inside the runs


class Resampler:
    def __init__(self, gap_s: float, *, is_sampled: bool = True) -> None:
        self._gap_s = gap_s
        self._is_sampled = is_sampled  # events, such as intervals, have no rate and no gaps
        self._waiting: list[tuple[Floats, Floats]] = []
        self._rate_hz = 0
        self._previous_count = self._seconds_above = 0
        self._latest_s, self._latest_value = -np.inf, np.nan

    def push(self, times_s: Floats, values: Floats) -> None:
        self._waiting.append((times_s, values))

    def earliest_s(self, from_s: float) -> float:
        """The first waiting stamp that is not before this time."""
        firsts = (times.min(where=times >= from_s, initial=np.inf) for times, _ in self._waiting)
        return float(min(firsts, default=np.inf))

    def after_clock_reset(self, until_s: float) -> "Resampler":
        """A new inlet with the waiting samples that can belong to the new clock."""
        fresh = Resampler(self._gap_s, is_sampled=self._is_sampled)
        for times_s, values in self._waiting:
            is_new = times_s < until_s + SLOW_GAP_S
            fresh.push(times_s[is_new], values[is_new])
        return fresh

    def take(self, first: int, stop: int) -> Arrivals:
        """The seconds from `first` until `stop`; later samples go on waiting."""
        times_s, values, has_late = self._due(first, stop)
        faults = np.full(stop - first, BACKWARDS if has_late else NO_SAMPLES)
        if not self._is_sampled:
            return Arrivals(times_s, values, [], faults)
        edges = np.searchsorted(times_s, np.arange(first, stop + 1.0))
        runs = []
        for start, end, rate_hz in self._rates(times_s, edges):
            part = slice(edges[start], edges[end])
            cuts = edges[start : end + 1] - edges[start]
            runs += self._cut(
                first + start, times_s[part], values[part], cuts, rate_hz, faults[start:end]
            )
        return Arrivals(times_s, values, runs, faults)

    def _due(self, first: int, stop: int) -> tuple[Floats, Floats, bool]:
        """Usable samples in order of their second, and whether any came too late."""
        if len(self._waiting) == 1:
            times_s, values = self._waiting[0]
        else:
            chunks = self._waiting or [(np.empty(0), np.empty(0))]
            times_s, values = (np.concatenate(part) for part in zip(*chunks, strict=True))
        if not (times_s[1:] >= times_s[:-1]).all():
            order = np.argsort(np.floor(times_s), kind="stable")[: np.sum(~np.isnan(times_s))]
            times_s, values = times_s[order], values[order]
        start, end = times_s.searchsorted((first, stop))
        self._waiting = [(times_s[end:], values[end:])] if end < len(times_s) else []
        times_s, values = times_s[start:end], values[start:end]
        if len(values) and not -_LARGEST_VALUE < values.min() <= values.max() < _LARGEST_VALUE:
            is_number = np.abs(values) < _LARGEST_VALUE
            times_s, values = times_s[is_number], values[is_number]
        return times_s, values, bool(start)

    def _rates(self, times_s: Floats, edges: Indices) -> list[tuple[int, int, int]]:
        """Start, stop and rate of each part. A rate holds until the counts clearly leave it."""
        changes = [(0, self._rate_hz)]
        for second, count in enumerate((edges[1:] - edges[:-1]).tolist()):
            rate_hz = self._rate_hz
            if count == rate_hz:
                self._previous_count, self._seconds_above = count, 0
                continue
            self._seconds_above = self._seconds_above + 1 if count > 1.02 * rate_hz else 0
            has_moved = count and not _alike(count, rate_hz) and _alike(count, self._previous_count)
            if count and not rate_hz:
                span_s = times_s[edges[second + 1] - 1] - times_s[edges[second]]
                rate_hz = round((count - 1) / span_s) if span_s > 0.2 else count
            elif has_moved or self._seconds_above >= _SETTLED_S:
                rate_hz = count
            self._previous_count = count
            if rate_hz != self._rate_hz:
                self._rate_hz, self._seconds_above = rate_hz, 0
                changes.append((second, rate_hz))
        stops = [second for second, _ in changes[1:]] + [len(edges) - 1]
        parts = zip(changes, stops, strict=True)
        return [(start, stop, rate) for (start, rate), stop in parts if rate and stop > start]

    def _cut(
        self, first: int, times_s: Floats, values: Floats, cuts: Indices, rate: int, faults: Codes
    ) -> list[Blocks]:
        """Seconds of one rate as unbroken runs. Fills in `faults`."""
        ends_s = np.arange(first + 1.0, first + len(cuts))
        stamps_s = np.concatenate(([self._latest_s], times_s))
        earlier_value = self._latest_value
        if len(values):
            self._latest_s, self._latest_value = times_s[-1], values[-1]
        newest_s = stamps_s[cuts[1:]]
        counts = cuts[1:] - cuts[:-1]
        if rate <= _SLOW_HZ:
            held = np.concatenate(([earlier_value], values))[cuts[1:]]
            is_new = counts > 0
            held[is_new] = np.add.reduceat(values, cuts[:-1][is_new]) / counts[is_new]
            faults[ends_s - newest_s <= SLOW_GAP_S] = 0
            blocks = Blocks(first, held[:, None], newest_s, np.ones(len(held)))
            return [blocks.rows(*run) for run in true_runs(faults == 0)]

        limit_s = max(self._gap_s, 3 / rate) + 1e-6
        faults[counts > 0] = GAP
        faults[(counts > 1) & (ends_s - newest_s <= limit_s)] = 0
        steps_s = times_s - stamps_s[:-1]
        if len(steps_s) and not -limit_s <= steps_s.min() <= steps_s.max() <= limit_s:
            # A gap that ends as a second begins was already charged to the second before it.
            seconds = np.floor(times_s)
            faults[
                (seconds[np.minimum(steps_s, times_s - seconds) > limit_s] - first).astype(int)
            ] = GAP
            faults[(seconds[steps_s < -limit_s] - first).astype(int)] = BACKWARDS
        return [
            _stretched(first + start, times_s, values, cuts[start : stop + 1], rate)
            for start, stop in true_runs(faults == 0)
        ]


def _alike(count: int, other: int) -> bool:
    return abs(count - other) <= 1 + other // 8 if min(count, other) > 1 else count == other


def _stretched(first: int, times_s: Floats, values: Floats, cuts: Indices, rate: int) -> Blocks:
    starts, counts = cuts[:-1], cuts[1:] - cuts[:-1]
    start_s = times_s[starts]
    period_s = (times_s[cuts[1:] - 1] - start_s) / (rate - 1)
    if not np.count_nonzero(counts != rate):
        return Blocks(first, values[cuts[0] : cuts[-1]].reshape(-1, rate), start_s, period_s)

    places = np.arange(rate) * (counts[:, None] - 1) / (rate - 1)
    for row in np.flatnonzero(counts < rate - 2):  # samples were lost: the stamps say where
        stamps_s = np.maximum.accumulate(times_s[cuts[row] : cuts[row + 1]])
        wanted_s = start_s[row] + period_s[row] * np.arange(rate)
        places[row] = np.interp(wanted_s, stamps_s, np.arange(counts[row]))
    if rate >= _KEEP_SAMPLES_FROM_HZ:
        places = places.round()
    before = places.astype(np.int64)
    lower = values[starts[:, None] + before]
    upper = values[starts[:, None] + np.minimum(before + 1, counts[:, None] - 1)]
    return Blocks(first, lower + (places - before) * (upper - lower), start_s, period_s)
