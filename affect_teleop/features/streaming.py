"""State that carries a calculation from one chunk to the next without changing its result."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy  # scipy.signal then loads at first use, and not when a model is merely checked
from numpy.typing import NDArray

from affect_teleop.features.blocks import Flags, Indices
from affect_teleop.signals.recording import Floats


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
