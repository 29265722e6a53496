"""Signs of a bad signal that several channels share. Each gives one flag per second."""

from functools import lru_cache

import numpy as np

from affect_teleop.features.blocks import Flags
from affect_teleop.features.reasons import CLIPPED, FLAT, Codes, first_fault
from affect_teleop.signals.recording import Floats

_RAIL_SHARE = 0.01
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

    Only for fast, ragged signals: the level stretches of a coarse pulse wave pile up as well.
    """
    lowest, highest = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    spans = highest - lowest
    is_clipped = np.zeros(len(values), dtype=bool)
    for rail in (lowest, highest):
        is_on = values == rail
        counts = is_on.sum(axis=1, dtype=np.int32)
        rows = np.flatnonzero(counts > max(_RAIL_SHARE * values.shape[1], _PILE_UP))
        if len(rows):
            depths = np.where(is_on[rows], np.inf, np.abs(values[rows] - rail[rows]))
            reach = np.maximum(depths.min(axis=1, keepdims=True), _BESIDE_DEPTH * spans[rows])
            usual = _PILE_UP * (depths <= reach).sum(axis=1)
            is_clipped[rows] |= counts[rows] > np.minimum(usual, clipped_share * values.shape[1])
    return first_fault((spans[:, 0] == 0, FLAT), (is_clipped, CLIPPED))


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
