"""Brings a signal of any rate to the one at which beats are sought, without bending its waves."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from affect_teleop.features.streaming import Tail, frames
from affect_teleop.signals.recording import Floats

RATE_HZ = 125
DELAY = 9  # output samples; also how far the filter reaches each way


class Resampler:
    """A linear-phase low-pass filter that is computed at the output's samples only."""

    def __init__(self, rate_hz: int, cutoff_hz: float) -> None:
        self._rate_hz = rate_hz
        self._matrix = _filter_matrix(rate_hz, cutoff_hz)
        self._tail = Tail(self._matrix.shape[1] - rate_hz)

    def __call__(self, seconds: Floats) -> Floats:
        """From a row of samples per second to one flat array."""
        rows = frames(self._tail(seconds.ravel()), self._matrix.shape[1], self._rate_hz)
        return np.ravel((self._matrix @ rows.T).T)


@lru_cache(maxsize=16)
def _filter_matrix(rate_hz: int, cutoff_hz: float) -> csr_array:
    """Maps one second, with the end of the one before it, to a second of output."""
    reach_s = DELAY / RATE_HZ
    inputs_s = np.arange(-int(2 * reach_s * rate_hz), rate_hz) / rate_hz
    lags_s = inputs_s - (np.arange(RATE_HZ)[:, None] - DELAY) / RATE_HZ
    hann = np.cos(np.pi / 2 * lags_s / reach_s) ** 2 * (abs(lags_s) < reach_s)
    weights = hann * np.sinc(2 * cutoff_hz * lags_s)
    return csr_array(weights / weights.sum(axis=1, keepdims=True))
