"""Every sharp deflection of an ECG, described whatever its polarity and gain."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d, uniform_filter1d

from affect_teleop.features.blocks import Indices
from affect_teleop.features.heart.resampling import DELAY, RATE_HZ, Resampler
from affect_teleop.features.streaming import Tail, vertex_offset
from affect_teleop.signals.recording import Floats

_CUTOFF_HZ = 35.0  # leaves nothing of mains hum
_MIN_HEIGHT_MV = 0.006  # above the flicker of a converter's last bit
_MIN_SHARE_OF_TALLEST = 0.03

# Lengths and offsets count samples at RATE_HZ, 8 ms each.
_SHARPEN = np.eye(11)[5] - np.hanning(13)[1:-1] / 6  # passes what is above about 8 Hz
_APART = 7
_FAR = np.arange(-40, 33, 4)
_MEMORY = 187
_ACTIVITY_SPAN = 11
_ACTIVITY = np.arange(-176, 23, _ACTIVITY_SPAN)
_QUIET_RANKS = [3, 9]
_AHEAD = int(_FAR[-1])
_BEHIND = _MEMORY + len(_SHARPEN)
SHAPE_REACH = 12
STANDINGS = 4  # the last columns of `surroundings`

LOOK_AHEAD_S = (_AHEAD + DELAY + 1) / RATE_HZ


class Candidates(NamedTuple):
    times_s: Floats
    heights_mv: Floats  # signed
    shapes: Floats  # the sharpened signal around each, divided by its height
    surroundings: Floats  # the slower waves around each, and its height against the recent ones

    @property
    def descriptions(self) -> Floats:
        return np.hstack([self.shapes, self.surroundings])


class CandidateFinder:
    def __init__(self, rate_hz: int) -> None:
        self._resampler = Resampler(rate_hz, _CUTOFF_HZ)
        self._tail = Tail(_BEHIND + _AHEAD)
        self._first = -(_BEHIND + _AHEAD + DELAY)  # the sample with which the tail begins

    def push(self, seconds_mv: Floats) -> Candidates:
        wave = self._tail(self._resampler(seconds_mv))
        sharp = correlate1d(wave, _SHARPEN)
        size = np.abs(sharp)
        tallest = maximum_filter1d(size, _MEMORY, origin=_MEMORY // 2)
        usual = uniform_filter1d(size, _MEMORY, origin=_MEMORY // 2)
        is_peak = size == maximum_filter1d(size, 2 * _APART + 1)
        is_peak &= size > np.maximum(_MIN_HEIGHT_MV, _MIN_SHARE_OF_TALLEST * tallest)
        peaks = _BEHIND + np.flatnonzero(is_peak[_BEHIND:-_AHEAD])

        heights = sharp[peaks]
        shifts = vertex_offset(sharp[peaks - 1] / heights, np.ones(1), sharp[peaks + 1] / heights)
        shapes = _around(sharp, peaks, shifts) / heights[:, None]
        waves = wave[peaks[:, None] + _FAR]
        waves = (waves - waves.mean(axis=1, keepdims=True)) / (4 * heights[:, None])
        remembered = np.clip((self._first + peaks) / _MEMORY, 0.02, 1)  # less as a stretch begins
        levels = [tallest[peaks], usual[peaks] / remembered, *_quiet_levels(size, peaks).T]
        standing = -np.log(np.column_stack(levels) / size[peaks, None] + 0.003)
        times_s = (self._first + peaks + shifts) / RATE_HZ
        self._first += len(seconds_mv) * RATE_HZ
        return Candidates(times_s, heights, shapes, np.hstack([waves / (1 + abs(waves)), standing]))


def _quiet_levels(size: Floats, peaks: Indices) -> Floats:
    """What lies between the beats: two low quantiles of the activity around each peak."""
    activity = maximum_filter1d(size, _ACTIVITY_SPAN)[peaks[:, None] + _ACTIVITY]
    return np.sort(activity, axis=1)[:, _QUIET_RANKS]


def _around(values: Floats, peaks: Indices, shifts: Floats) -> Floats:
    """Centred between samples, so that two like beats match wherever the samples fell."""
    below = np.floor(shifts)
    offsets = np.arange(-SHAPE_REACH, SHAPE_REACH + 2)
    rows = values[(peaks + below.astype(np.int64))[:, None] + offsets]
    return np.asarray(rows[:, :-1] + (shifts - below)[:, None] * (rows[:, 1:] - rows[:, :-1]))
