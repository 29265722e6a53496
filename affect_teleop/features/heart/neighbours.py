"""How a candidate beat compares with its neighbours, in shape, height and rhythm."""

import numpy as np
from scipy.special import expit

from affect_teleop.signals.recording import Floats

BEHIND, AHEAD = 28, 6  # neighbours
_OFFSETS = np.r_[-BEHIND:0, 1 : AHEAD + 1]
_MEMORY_S = 15.0
_SAME_BEAT_S = 0.16
_NO_BEAT_S = 3.0
_RHYTHM_STEPS = np.array([-2.0, -1.0, 1.0])  # in usual intervals
_NEAREST = slice(BEHIND - 2, BEHIND + 2)
_RECENT = slice(BEHIND - 8, None)


def compare_with_neighbours(
    times_s: Floats, sizes: Floats, shapes: Floats, scores: Floats, rows: slice, ahead_s: float
) -> list[Floats]:
    """Columns of numbers about the candidates in `rows`, from neighbours at most `ahead_s` later.

    `sizes` are log heights, `shapes` have unit length, and `scores` are the log odds so far.
    """
    others = np.arange(rows.start, rows.stop)[:, None] + _OFFSETS
    is_known = (others >= 0) & (others < len(times_s))
    lags_s = times_s.take(others, mode="clip") - times_s[rows, None]
    is_known &= (lags_s > -_MEMORY_S) & (lags_s < ahead_s)
    lags_s = np.where(is_known, lags_s, np.sign(_OFFSETS) * _MEMORY_S)
    beliefs = np.where(is_known, expit(scores).take(others, mode="clip"), 0)
    taller = (sizes.take(others, mode="clip") - sizes[rows, None]) * is_known
    likeness = (shapes.take(others, axis=0, mode="clip") @ shapes[rows, :, None])[..., 0] * is_known
    apart = beliefs * (np.abs(lags_s) > _SAME_BEAT_S)
    return [
        scores[rows].clip(-12, 12) / 4,
        *_resemblance(likeness, taller, apart, is_known),
        *_rhythm(lags_s, apart, ahead_s),
        lags_s[:, _NEAREST].clip(-1, 1),
        beliefs[:, _NEAREST],
        likeness[:, _NEAREST],
        taller[:, _NEAREST],
    ]


def _resemblance(
    likeness: Floats, taller: Floats, beliefs: Floats, is_known: np.ndarray
) -> list[Floats]:
    """Whether believed beats look like this one, and how cluttered the signal is."""
    distance = np.cosh(taller) - likeness
    kinship = 0.1 / (0.1 + distance) * is_known
    believed = kinship * beliefs
    total, count = beliefs.sum(axis=1) + 0.1, is_known.sum(axis=1) + 0.1
    mean_taller = _weigh(taller, beliefs) / total
    doubts = beliefs * (1 - beliefs)
    return [
        believed.max(axis=1),
        believed.sum(axis=1) / total,
        _weigh(believed, kinship) / total,
        (likeness * beliefs).max(axis=1),
        _weigh(likeness, beliefs) / total,
        _weigh(likeness * likeness, beliefs) / total,
        _weigh(kinship, kinship) / count,
        mean_taller,
        _weigh(np.abs(taller - mean_taller[:, None]), beliefs) / total,
        taller.sum(axis=1) / count,
        np.log(total) / 3,
        np.log(count) / 3,
        4 * doubts.sum(axis=1) / total,
        doubts[:, _RECENT].sum(axis=1),
    ]


def _rhythm(lags_s: Floats, beliefs: Floats, ahead_s: float) -> list[Floats]:
    """Where this candidate falls among the believed beats, and how regular those are."""
    is_beat = beliefs > 0.5
    past_s = np.sort(np.where(is_beat[:, :BEHIND], -lags_s[:, :BEHIND], np.nan), axis=1)[:, :12]
    next_s = np.where(is_beat[:, BEHIND:], lags_s[:, BEHIND:], ahead_s + 0.2).min(axis=1)
    intervals_s = np.fmin(np.diff(past_s, axis=1), np.inf)
    ranked_s = np.sort(np.where(intervals_s > _SAME_BEAT_S, intervals_s, np.inf), axis=1)
    count = np.isfinite(ranked_s).sum(axis=1, keepdims=True)
    quartiles_s = np.take_along_axis(ranked_s, count * np.arange(1, 4) // 4, axis=1)
    short_s, usual_s, long_s = np.where(count, quartiles_s, 0.8).T
    last_s, second_s = np.fmin(past_s[:, :2], _NO_BEAT_S).T
    spans_s = np.column_stack([last_s, second_s / 2, next_s, last_s + next_s, short_s, long_s])
    ratios = np.log(spans_s / usual_s[:, None])
    misses = (lags_s[:, _RECENT] / usual_s[:, None])[:, None, :] - _RHYTHM_STEPS[:, None]
    on_time = (beliefs[:, None, _RECENT] / (1 + 100 * misses * misses)).max(axis=2)
    return [
        ratios,
        np.sqrt(np.abs(ratios)),
        on_time,
        np.log(np.column_stack([last_s, next_s, usual_s])),
        count / 11,
    ]


def _weigh(values: Floats, weights: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", values, weights))
