"""State that carries a calculation from one chunk to the next without changing its result.

Whole seconds of one channel as a matrix: the form in which processors see samples.

How lopsided a wave is, which tells which way up a sensor is wired.

Rises from a trough to the next peak, which is what pulses and skin responses both are.

The latest seconds of a signal, to look back at once a beat is known.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy  # scipy.signal then loads at first use, and not when a model is merely checked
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


class Filter:
    """A causal Butterworth filter that starts as if its first input had always been there."""

    def __init__(
        self, order: int, edges_hz: float | tuple[float, float], kind: str, rate_hz: float
    ):
        self._forward, self._backward, self._rest = _butterworth(order, edges_hz, kind, rate_hz)
        self._state: Floats | None = None

    def __call__(self, values: Floats) -> Floats:
        """Filter the samples in reading order, and keep their shape."""
        flat = values.ravel()
        state = self._rest * flat[0] if self._state is None else self._state
        # lfilter costs a fifth of sosfilt per call; at up to four poles it is as exact.
        output: Floats
        output, self._state = scipy.signal.lfilter(self._forward, self._backward, flat, zi=state)
        return output.reshape(values.shape)


@lru_cache(maxsize=64)
def _butterworth(
    order: int, edges_hz: float | tuple[float, float], kind: str, rate_hz: float
) -> tuple[Floats, Floats, Floats]:
    forward, backward = scipy.signal.butter(order, edges_hz, kind, fs=rate_hz)
    return forward, backward, scipy.signal.lfilter_zi(forward, backward)


class Tail:
    """Puts the latest `size` earlier elements in front of each chunk."""

    def __init__(self, size: int, fill: float | None = None) -> None:
        """Before the first chunk there is `fill`, or else copies of the first element."""
        self._size, self._fill = size, fill
        self._kept: NDArray[Any] | None = None

    def __call__(self, values: NDArray[Any]) -> NDArray[Any]:
        if self._kept is None:
            fill = values[0] if self._fill is None else self._fill
            self._kept = np.full((self._size, *values.shape[1:]), fill, dtype=values.dtype)
        joined = np.concatenate((self._kept, values))
        self._kept = joined[len(values) :].copy()
        return joined


class Streak:
    """Counts for how many elements in a row something has been true."""

    def __init__(self, length: int = 0) -> None:
        self._length = length

    def __call__(self, flags: Flags) -> Indices:
        places = np.arange(1, len(flags) + 1)
        lengths = places - np.maximum.accumulate(np.where(flags, -self._length, places))
        self._length = int(lengths[-1]) if len(lengths) else self._length
        return lengths


class RunningMedian:
    """The median of each element with those just before it, `size` in all."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._tail = Tail(size - 1, fill=np.inf)
        self._seen = 0

    def __call__(self, values: Floats) -> Floats:
        ordered = np.sort(frames(self._tail(values), self._size), axis=1)
        rows = np.arange(len(values))
        if self._seen >= self._size:
            return ordered[:, self._size // 2]
        counts = np.minimum(rows + self._seen + 1, self._size)
        self._seen += len(values)
        medians: Floats = ordered[rows, counts // 2]
        return medians


class RunningMean:
    """The mean of each element with those just before it; `prior` stands in for the unseen."""

    def __init__(self, size: int, prior: float) -> None:
        self._size, self._tail = size, Tail(size - 1, fill=prior)

    def __call__(self, values: Floats) -> Floats:
        means: Floats = frames(np.ascontiguousarray(self._tail(values)), self._size).sum(axis=1)
        return means / self._size


class LaggedProducts:
    """Over the latest seconds, the mean product of each sample with the one a lag before it."""

    def __init__(self, lags: tuple[int, ...], seconds: int) -> None:
        self._width = max(lags) + 1
        self._places = max(lags) - np.array(lags)
        self._samples, self._mean = Tail(max(lags), fill=0.0), RunningMean(seconds, prior=0.0)

    def __call__(self, seconds: Floats) -> Floats:
        """From a row of samples for each second, to a row with a column for each lag."""
        earlier = frames(self._samples(seconds.ravel()), self._width)[:, self._places]
        products = earlier.reshape(*seconds.shape, -1) * seconds[..., None]
        return self._mean(products.sum(axis=1) / seconds.shape[1])


def frames(values: NDArray[Any], size: int, hop: int = 1) -> NDArray[Any]:
    """Overlapping views of a contiguous array; far cheaper per call than sliding_window_view."""
    count = max(0, (len(values) - size) // hop + 1)
    strides = (hop * values.strides[0], *values.strides)
    return np.ndarray((count, size, *values.shape[1:]), values.dtype, values, strides=strides)


def vertex_offset(before: Floats, at: Floats, after: Floats) -> Floats:
    """Where a parabola through three neighbours peaks, in samples from the middle one."""
    bend = before - 2 * at + after
    offset = 0.5 * (before - after) / np.where(bend < 0, bend, -np.inf)
    return np.minimum(np.maximum(offset, -0.5), 0.5)


def skewness(rows: Floats) -> Floats:
    centred = rows - rows.sum(axis=1, keepdims=True) / rows.shape[1]
    squares = centred * centred
    skews: Floats = (squares * centred).sum(axis=1) / (squares.sum(axis=1) ** 1.5 + 1e-300)
    return skews * float(rows.shape[1] ** 0.5)


_GAUSSIAN_WIDTH = 0.1325  # its SD in seconds, times the frequency at which half the power passes


@dataclass(frozen=True)
class Wave:
    """A smoothed signal: some seconds of history, then the new ones."""

    values: Floats
    times_s: Floats  # NaN before the stretch began
    rate_hz: int
    due: int  # peaks from this sample on are new, up to a second before the end
    seconds: int

    @cached_property
    def slopes(self) -> Floats:
        """Per second, from each sample to the next."""
        return (self.values[1:] - self.values[:-1]) * self.rate_hz

    def rises(self, longest_s: float, min_slope: float = 0.0) -> tuple[Indices, Indices, Floats]:
        """Troughs, peaks and steepest slopes of the rises that have just become known."""
        is_rising = self.slopes > min_slope
        is_rising[0] = is_rising[-1] = False
        edges = np.flatnonzero(is_rising[1:] != is_rising[:-1]) + 1
        troughs, peaks = edges[::2], edges[1::2]
        steepest = np.maximum.reduceat(self.slopes, edges)[::2]
        keep = (self.due <= peaks) & (peaks < self.due + self.seconds * self.rate_hz)
        keep &= self.times_s[peaks] - self.times_s[troughs] <= longest_s
        keep &= troughs > 1
        return troughs[keep], peaks[keep], steepest[keep]

    def rows(self, peaks: Indices) -> Indices:
        """In which of the new seconds each peak becomes known."""
        return (peaks - self.due) // self.rate_hz

    def upside_down(self) -> "Wave":
        return replace(self, values=-self.values)

    def towards(self, other: "Wave", shares: Floats) -> "Wave":
        """A mix with a smoother wave of the same samples, which may end a little earlier."""
        own = self.values[: len(other.values)]
        return replace(other, values=own + shares[: len(own)] * (other.values - own))


class Smoother:
    """A Gaussian low-pass, which neither delays a peak nor rings. Peaks are given a second late."""

    def __init__(self, rate_hz: int, cutoff_hz: float, history_s: int) -> None:
        width = _GAUSSIAN_WIDTH / cutoff_hz * rate_hz
        self._half = min(max(1, round(3 * width)), rate_hz // 2)
        kernel = np.exp(-0.5 * (np.arange(-self._half, self._half + 1) / width) ** 2)
        self._kernel = kernel / kernel.sum()
        size = (history_s + 1) * rate_hz + self._half
        self._values, self._times_s = Tail(size), Tail(size, fill=np.nan)
        self._due = history_s * rate_hz

    def __call__(self, blocks: Blocks) -> Wave:
        values = np.convolve(self._values(blocks.values.ravel()), self._kernel, "valid")
        times_s = self._times_s(blocks.times_s().ravel())[self._half : -self._half]
        return Wave(values, times_s, blocks.rate_hz, self._due, len(blocks))


_KEPT_S = 4  # a beat is known within 3 s


class RecentSamples:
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
