"""Summaries per second, from which any window is added up without touching a sample again."""

from functools import cached_property

import numpy as np

from affect_teleop.features.reasons import CODE_LIMIT, Codes, is_in_the_samples
from affect_teleop.features.streaming import Flags, Indices
from affect_teleop.signals.recording import Floats

_MOMENTS = 6  # sums of 1, x, x², t, t² and t·x


class WindowStore:
    """Columns are the recent seconds. A processor books its rows before any second is opened."""

    def __init__(self) -> None:
        self.origin = 0  # times count from here, so that Unix times cost no precision
        self.first = 0
        self.moments = np.zeros((0, _MOMENTS, 0))
        self.maxima = np.zeros((0, 0))
        self.tracks: list[EventSeries] = []
        self.gates: dict[str, QualityMask] = {}
        self.withdrawals: list[Withdrawal] = []

    def open(self, first: int, stop: int, keep_s: int) -> None:
        """Make room for these seconds, and forget what no window can reach any more."""
        if not self.maxima.shape[-1]:
            self.origin = self.first = first - 1
        forgotten = max(0, first - keep_s - self.first)
        self.first += forgotten
        width = stop + 1 - self.first  # reduceat needs a column after the last

        def moved(table: Floats) -> Floats:
            fresh = np.zeros((*table.shape[:-1], width))
            kept = table[..., forgotten:]
            fresh[..., : kept.shape[-1]] = kept
            return fresh

        self.moments, self.maxima = moved(self.moments), moved(self.maxima)
        for track in self.tracks:
            track.table = moved(track.table)

    def columns(self, first: int, count: int) -> slice:
        return slice(first - self.first, first - self.first + count)


class Series:
    """Numbers whose count, mean, SD and slope are wanted per window."""

    def __init__(self, ledger: WindowStore) -> None:
        self._ledger, self.row = ledger, len(ledger.moments)
        ledger.moments = np.zeros((self.row + 1, _MOMENTS, 0))

    def put(self, first: int, values: Floats, where: Flags | None = None) -> None:
        """One value for each second from `first` on, or a row of them."""
        ledger = self._ledger
        moments = ledger.moments[self.row, :, ledger.columns(first, len(values))]
        times_s = np.arange(first - ledger.origin, first - ledger.origin + len(values), 1.0)
        if values.ndim == 1:
            count, total, squares = 1, values, values * values
        else:
            count, total, squares = values.shape[1], values.sum(1), (values * values).sum(1)
        moments[0], moments[1], moments[2] = count, total, squares
        moments[3], moments[4], moments[5] = count * times_s, count * times_s**2, times_s * total
        if where is not None:
            moments *= where

    def add(self, seconds: Indices, values: Floats) -> None:
        """Events, each booked to the second in which it became known. These have no slope."""
        moments, columns = self._ledger.moments[self.row], seconds - self._ledger.first
        np.add.at(moments[0], columns, 1.0)
        np.add.at(moments[1], columns, values)
        np.add.at(moments[2], columns, values * values)


class Largest:
    """Positive numbers whose maximum is wanted per window; it is 0 where there are none."""

    def __init__(self, ledger: WindowStore) -> None:
        self._ledger, self.row = ledger, len(ledger.maxima)
        ledger.maxima = np.zeros((self.row + 1, 0))

    def put(self, first: int, values: Floats) -> None:
        self._ledger.maxima[self.row, self._ledger.columns(first, len(values))] = values

    def add(self, seconds: Indices, values: Floats) -> None:
        np.maximum.at(self._ledger.maxima[self.row], seconds - self._ledger.first, values)


class EventSeries:
    """A vector per second, such as a spectrum, whose sum is wanted per window."""

    def __init__(self, ledger: WindowStore, size: int) -> None:
        self._ledger = ledger
        self.table = np.zeros((size, 0))
        ledger.tracks.append(self)

    def put(self, first: int, rows: Floats) -> None:
        self.table[: rows.shape[1], self._ledger.columns(first, len(rows))] = rows.T

    def add(self, seconds: Indices, places: Indices, amounts: Floats | float) -> None:
        np.add.at(self.table, (places, seconds - self._ledger.first), amounts)


class QualityMask:
    """A verdict on every second. Features name the gates that must be open for most of a window."""

    def __init__(self, ledger: WindowStore, name: str) -> None:
        self._ledger = ledger
        self.valid = Series(ledger)
        self.latest_fault = Largest(ledger)  # second * CODE_LIMIT + code
        self.longest_period = Largest(ledger)
        self.first = 0
        self.faults: Codes = np.zeros(0, dtype=np.int64)  # of the latest seconds, from `first` on
        ledger.gates[name] = self

    def put(self, first: int, faults: Codes) -> None:
        ledger, self.first, self.faults = self._ledger, first, faults
        ledger.moments[self.valid.row, 0, ledger.columns(first, len(faults))] = faults == 0
        if np.count_nonzero(faults):
            ages = np.arange(len(faults), dtype=np.float64) + (first - ledger.origin)
            self.latest_fault.put(first, np.where(faults, ages * CODE_LIMIT + faults, 0.0))


class Withdrawal:
    """A fault takes back the seconds before it, but only from windows that end after it."""

    def __init__(
        self,
        ledger: WindowStore,
        gate: QualityMask,
        reach_s: int,
        series: list[Series],
        largest: Largest,
    ) -> None:
        self.gate, self.reach_s, self.causes = gate, reach_s, Largest(ledger)
        self.series_rows = [each.row for each in (gate.valid, *series)]
        self.largest_row = largest.row
        ledger.withdrawals.append(self)

    def note_faults(self) -> None:
        """Call after each verdict of the gate."""
        self.causes.put(self.gate.first, is_in_the_samples(self.gate.faults).astype(np.float64))


class Windows:
    """Statistics of some spans of whole seconds, as one number per span."""

    def __init__(self, ledger: WindowStore, starts: Indices, stops: Indices) -> None:
        self._ledger = ledger
        self.lengths_s = stops - starts
        self._starts, self._stops = starts - ledger.first, np.maximum(stops - ledger.first, 1)
        edges = self._edges(0)
        self.moments: Floats = np.add.reduceat(ledger.moments, edges, axis=-1)[..., ::2]
        self.maxima: Floats = np.maximum.reduceat(ledger.maxima, edges, axis=-1)[..., ::2]
        for withdrawal in ledger.withdrawals:
            holds_fault = np.flatnonzero(self.maxima[withdrawal.causes.row])
            if len(holds_fault):
                self._withdraw(withdrawal, holds_fault)

    def _withdraw(self, withdrawal: Withdrawal, spans: Indices) -> None:
        """Sums these spans again, in an order that no later fault can change by a bit."""
        ledger, rows, row = self._ledger, withdrawal.series_rows, withdrawal.largest_row
        starts, stops = np.maximum(self._starts[spans], 0), self._stops[spans]
        columns = np.arange(ledger.maxima.shape[1])
        causes = np.where(ledger.maxima[withdrawal.causes.row], columns, np.inf)
        next_cause = np.minimum.accumulate(causes[::-1])[::-1]
        stays = next_cause - columns > withdrawal.reach_s
        moments, maxima = ledger.moments[rows], ledger.maxima[row]
        settled = np.maximum(stops - withdrawal.reach_s, starts + 1)
        edges = np.column_stack([starts, settled]).ravel()
        sums = np.add.reduceat(moments * stays, edges, axis=-1)[..., ::2]
        largest = np.maximum.reduceat(maxima * stays, edges)[::2]
        for step in range(withdrawal.reach_s):  # the fault that takes these may still lie ahead
            last = np.minimum(settled + step, stops)
            counts = (last < stops) & (stays[last] | (next_cause[last] >= stops))
            sums += moments[..., last] * counts
            largest = np.maximum(largest, maxima[last] * counts)
        self.moments[np.c_[rows], :, spans] = sums.swapaxes(1, 2)
        self.maxima[row, spans] = largest

    def _edges(self, skip_s: int) -> Indices:
        edges = np.repeat(self._stops, 2)
        edges[::2] = np.minimum(np.maximum(self._starts + skip_s, 0), self._stops - 1)
        return edges

    def count(self, series: Series) -> Floats:
        return self.moments[series.row, 0, :]

    def total(self, series: Series) -> Floats:
        return self.moments[series.row, 1, :]

    def mean(self, series: Series) -> Floats:
        return self._means[series.row, :]

    def sd(self, series: Series) -> Floats:
        return self._sds[series.row, :]

    def slope_per_min(self, series: Series) -> Floats:
        return self._slopes_per_min[series.row, :]

    def largest(self, largest: Largest) -> Floats:
        return self.maxima[largest.row, :]

    def per_valid_min(self, amounts: Floats, gate: QualityMask) -> Floats:
        return 60 * amounts / self.count(gate.valid)

    def summed(self, track: EventSeries, skip_s: int = 0) -> Floats:
        """A row per span, leaving out its first `skip_s` seconds."""
        sums: Floats = np.add.reduceat(track.table, self._edges(skip_s), axis=-1)
        return np.ascontiguousarray(sums[:, ::2].T)

    @cached_property
    def _means(self) -> Floats:
        return self.moments[:, 1] / self.moments[:, 0]

    @cached_property
    def _sds(self) -> Floats:
        count, total, squares = self.moments[:, 0], self.moments[:, 1], self.moments[:, 2]
        spread = np.maximum(squares - total * self._means, 0)
        return np.where(count > 1, np.sqrt(spread / (count - 1)), np.nan)

    @cached_property
    def _slopes_per_min(self) -> Floats:
        count, _, _, times, time_squares, products = self.moments.swapaxes(0, 1)
        slopes: Floats = (products - times * self._means) / (time_squares - times * times / count)
        return 60 * slopes
