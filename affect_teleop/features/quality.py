"""Signs of a bad signal that several channels share. Each gives one flag per second."""

from functools import lru_cache

import numpy as np

from affect_teleop.features.reasons import CLIPPED, FLAT, Codes, first_fault
from affect_teleop.features.streaming import Blocks, Flags, Tail, frames
from affect_teleop.signals.recording import Floats

_RAIL_SHARE = 0.01
_RAIL_SAMPLES = 700  # at most, of those that are judged together
_BESIDE_DEPTH = 0.005  # from the extreme, as a share of the range
_PILE_UP = 4  # a rounded peak stays at most 2.4 times as long on its top level as on the next


def flat_or_clipped(values: Floats, clipped_share: float) -> Codes:
    """Only a large share at one extreme shows clipping: clean peaks repeat values too."""
    lowest, highest = values.min(axis=1), values.max(axis=1)
    sample = values[:, :: max(1, values.shape[1] // 100)]
    at_top, at_bottom = (sample == highest[:, None]).sum(1), (sample == lowest[:, None]).sum(1)
    is_clipped = np.maximum(at_top, at_bottom) > clipped_share * sample.shape[1]
    return first_fault((lowest == highest, FLAT), (is_clipped, CLIPPED))


def flat_or_piled_up(values: Floats, clipped_share: float = 0.25) -> Codes:
    """Also sees slighter clipping, where far more samples lie at an extreme than just beside it.

    A row must hold several peaks, or else one level stretch of a coarse wave piles up as well.
    """
    lowest, highest = (each.reduce(values, axis=1, keepdims=True) for each in (np.fmin, np.fmax))
    spans = highest - lowest
    is_clipped = np.zeros(len(values), dtype=bool)
    for rail in (lowest, highest):
        is_on = values == rail
        counts = is_on.sum(axis=1, dtype=np.int32)
        rows = np.flatnonzero(counts > max(_RAIL_SHARE * values.shape[1], _PILE_UP))
        if len(rows):
            depths = np.where(is_on[rows], np.inf, np.abs(values[rows] - rail[rows]))
            nearest = np.fmin.reduce(depths, axis=1, keepdims=True)
            reach = np.maximum(nearest, _BESIDE_DEPTH * spans[rows])
            usual = _PILE_UP * (depths <= reach).sum(axis=1)
            is_clipped[rows] |= counts[rows] > np.minimum(usual, clipped_share * values.shape[1])
    return first_fault((spans[:, 0] == 0, FLAT), (is_clipped, CLIPPED))


class Rails:
    """Slight clipping of a slow wave, in each second together with those before it."""

    def __init__(self, span_s: int) -> None:
        self._span_s = span_s
        self._tails: dict[int, Tail] = {}  # by rate

    def __call__(self, blocks: Blocks) -> Codes:
        """Takes the samples as they came: averaging would hide the converter's own steps."""
        values = blocks.values[:, :: 1 + self._span_s * blocks.rate_hz // _RAIL_SAMPLES]
        values = values.astype(np.float32)  # so that rounding cannot split a level in two
        rate_hz = values.shape[1]
        tail = self._tails.setdefault(rate_hz, Tail((self._span_s - 1) * rate_hz, fill=np.nan))
        recent = frames(tail(values.ravel()), self._span_s * rate_hz, rate_hz)
        is_clipped = flat_or_piled_up(recent) == CLIPPED
        if is_clipped.any():
            is_clipped[is_clipped] = _has_corners(recent[is_clipped])
        return first_fault((is_clipped, CLIPPED))


def _has_corners(values: Floats) -> Flags:
    """A wave runs into a rail, but creeps onto a coarse converter's level one step at a time."""
    steps = np.nan_to_num(np.abs(values[:, 1:] - values[:, :-1]))
    quantum = steps.min(axis=1, where=steps > 0, initial=np.inf)
    verdicts = np.zeros(len(values), dtype=bool)
    for extreme in (np.fmin, np.fmax):
        is_on = values == extreme.reduce(values, axis=1, keepdims=True)
        corners = steps.max(axis=1, where=is_on[:, 1:] != is_on[:, :-1], initial=0)
        dwells = (is_on[:, 1:] & is_on[:, :-1]).mean(axis=1) > _RAIL_SHARE
        verdicts |= dwells & (corners > 1.5 * quantum)
    return verdicts


def is_outside(values: Floats, limits: tuple[float, ...]) -> Flags:
    return (values < limits[0]) | (values > limits[1])


def roughness(values: Floats) -> Floats:
    """Power of the steps over power about the mean: 2 for white noise, near 0 for a smooth wave."""
    steps = values[:, 1:] - values[:, :-1]
    centred = values - values.sum(axis=1, keepdims=True) / values.shape[1]
    ratio: Floats = (steps * steps).sum(axis=1) / (centred * centred).sum(axis=1)
    return ratio


def is_mains(values: Floats, mains_hz: tuple[int, ...], share: float = 0.5) -> Flags:
    """Whether over this share of the power is at a mains frequency."""
    centred = values - values.sum(axis=1, keepdims=True) / values.shape[1]
    hum = np.einsum("st,wt->sw", centred, _mains_waves(values.shape[1], mains_hz))
    verdicts: Flags = (hum * hum).sum(axis=1) > share * np.einsum("st,st->s", centred, centred)
    return verdicts


@lru_cache(maxsize=16)
def _mains_waves(rate_hz: int, mains_hz: tuple[int, ...]) -> Floats:
    phases = 2 * np.pi * np.outer(mains_hz, np.arange(rate_hz)) / rate_hz
    waves: Floats = np.concatenate((np.sin(phases), np.cos(phases))) * np.sqrt(2 / rate_hz)
    return waves
