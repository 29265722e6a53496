"""Smooths a signal and measures the shape of its waves, for the detectors of peaks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affect_teleop.features.streaming import TINY, Blocks, Indices, Tail
from affect_teleop.signals.recording import Floats

_GAUSSIAN_WIDTH = 0.1325  # its SD in seconds, times the frequency at which half the power passes


@dataclass(frozen=True)
class SmoothedWave:
    """A smoothed signal: some seconds of history, the seconds that are due, and one more.

    A detector reports the peaks in the due seconds. The rest lets it look around each peak.
    """

    values: Floats
    times_s: Floats  # NaN before the stretch began
    rate_hz: int
    due_start: int  # the first sample of the due seconds
    due_seconds: int

    @property
    def due(self) -> slice:
        """The samples of the due seconds."""
        return slice(self.due_start, self.due_start + self.due_seconds * self.rate_hz)

    @cached_property
    def slopes(self) -> Floats:
        """The change per second, from each sample to the next."""
        return (self.values[1:] - self.values[:-1]) * self.rate_hz

    def rises(self, longest_s: float, min_slope: float = 0.0) -> tuple[Indices, Indices, Floats]:
        """The troughs, peaks and steepest slopes of the rises that peak in the due seconds."""
        is_rising = self.slopes > min_slope
        is_rising[0] = is_rising[-1] = False
        edges = np.flatnonzero(is_rising[1:] != is_rising[:-1]) + 1
        troughs, peaks = edges[::2], edges[1::2]
        steepest = np.maximum.reduceat(self.slopes, edges)[::2]
        keep = (self.due_start <= peaks) & (peaks < self.due.stop)
        keep &= self.times_s[peaks] - self.times_s[troughs] <= longest_s
        keep &= troughs > 1  # otherwise the rise began before the history
        return troughs[keep], peaks[keep], steepest[keep]

    def rows(self, peaks: Indices) -> Indices:
        """For each peak, the row of the smoother's latest blocks in which it becomes known."""
        return (peaks - self.due_start) // self.rate_hz

    def upside_down(self) -> "SmoothedWave":
        return replace(self, values=-self.values)

    def mixed_with(self, smoother: "SmoothedWave", shares: Floats) -> "SmoothedWave":
        """A mix with a smoother version of the same samples, which may end a little earlier."""
        own = self.values[: len(smoother.values)]
        return replace(smoother, values=own + shares[: len(own)] * (smoother.values - own))


class Smoother:
    """A Gaussian low-pass filter, which neither shifts a peak nor rings.

    It needs samples on both sides, so each second is due one second after it was given.
    """

    def __init__(self, rate_hz: int, cutoff_hz: float, history_s: int) -> None:
        width = _GAUSSIAN_WIDTH / cutoff_hz * rate_hz
        self._reach = min(max(1, round(3 * width)), rate_hz // 2)
        kernel = np.exp(-0.5 * (np.arange(-self._reach, self._reach + 1) / width) ** 2)
        self._kernel = kernel / kernel.sum()
        size = (history_s + 1) * rate_hz + self._reach
        self._values = Tail(size)
        self._times_s = Tail(size, fill=np.nan)
        self._due_start = history_s * rate_hz

    def __call__(self, blocks: Blocks) -> SmoothedWave:
        values = np.convolve(self._values(blocks.values.ravel()), self._kernel, "valid")
        times_s = self._times_s(blocks.times_s().ravel())[self._reach : -self._reach]
        return SmoothedWave(values, times_s, blocks.rate_hz, self._due_start, len(blocks))


def vertex_offset(before: Floats, at: Floats, after: Floats) -> Floats:
    """Where a parabola through three neighbours peaks, in samples from the middle one."""
    bend = before - 2 * at + after
    offset = 0.5 * (before - after) / np.where(bend < 0, bend, -np.inf)
    return np.minimum(np.maximum(offset, -0.5), 0.5)


def skewness(rows: Floats) -> Floats:
    """The skewness of each row. Its sign tells which way up a sensor is wired."""
    centred = rows - rows.sum(axis=1, keepdims=True) / rows.shape[1]
    squares = centred * centred
    skews: Floats = (squares * centred).sum(axis=1) / (squares.sum(axis=1) ** 1.5 + TINY)
    return skews * float(rows.shape[1] ** 0.5)
