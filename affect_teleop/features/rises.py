"""Rises from a trough to the next peak, which is what pulses and skin responses both are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affect_teleop.features.blocks import Blocks, Indices
from affect_teleop.features.streaming import Tail
from affect_teleop.signals.recording import Floats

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
