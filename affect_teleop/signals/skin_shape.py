"""Tells skin conductance from skin resistance by shape, where nothing states the unit.

Sweat comes within seconds and clears slowly. So conductance rises in a few large steps and sinks
in many small ones, and resistance does the opposite. On a logarithmic scale each is the mirror
image of the other, whatever its unit.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affect_teleop.signals.recording import Floats

WINDOW_S = 32  # holds a response and most of its recovery
STEP_S = 8
# Above these, skin is taken for resistance. A live stream is judged again and again, so chance
# takes its score higher.
RESISTANCE_SCORE, LIVE_RESISTANCE_SCORE = 0.5, 1.0
_DOUBT_WINDOWS = 8  # counted as undecided, so that one slip of an electrode settles nothing
_JUMP_SHARE = 0.45  # of a window's change within one second: sweat takes longer
_SAWTOOTH_SHARE, _SAWTOOTH_WEIGHT = 0.55, 0.25


def resistance_score(means: Floats) -> float:
    """From the mean of each second. Positive for resistance, and negative for conductance.

    It grows with the root of the length, and stays near 0 for skin that shows no responses.
    """
    if len(means) < WINDOW_S:
        return 0.0
    windows = sliding_window_view(np.log(np.where(means > 0, means, np.nan)), WINDOW_S)[::STEP_S]
    windows = windows[np.ptp(windows, axis=1) > 1e-9]  # without those that are flat or have a gap
    steps_1, steps_2, steps_4 = (windows[:, lag:] - windows[:, :-lag] for lag in (1, 2, 4))
    rising = np.sign(steps_2).mean(axis=1)
    plunging = -_bounded_skewness(steps_2) - _bounded_skewness(steps_4)
    # A jump counts only if nearly all other steps lead back from it, which a slip seldom does.
    is_sawtooth = (rising * np.sign(plunging) > _SAWTOOTH_SHARE) & (np.abs(plunging) > 1)
    weights = np.maximum(_smoothness(steps_1, steps_2), _SAWTOOTH_WEIGHT * is_sawtooth)
    return float((rising + plunging) @ weights / np.sqrt(len(windows) + _DOUBT_WINDOWS))


def second_means(values: Floats, rate_hz: float) -> Floats:
    count = max(round(rate_hz), 1)
    return np.asarray(values[: len(values) // count * count].reshape(-1, count).mean(axis=1))


def _smoothness(steps_1: Floats, steps_2: Floats) -> Floats:
    """Of each row: 0 for noise, a slipping electrode or a converter's steps, and 1 for a curve.

    Over two seconds a curve changes twice as much as over one, so the variance is fourfold. That
    of jumps is at most twofold.
    """
    squares = (steps_1 - steps_1.mean(axis=1, keepdims=True)) ** 2
    ratios = steps_2.var(axis=1) / np.maximum(squares.mean(axis=1), 1e-18)
    has_jump = squares.max(axis=1) > _JUMP_SHARE * squares.sum(axis=1)
    return np.where(has_jump, 0.0, np.clip(ratios / 2 - 1, 0.0, 1.0))


def _bounded_skewness(steps: Floats) -> Floats:
    """Of each row, from -1 to 1, so that an artefact counts for no more than a response."""
    centred = steps - steps.mean(axis=1, keepdims=True)
    squares = centred * centred
    spread = np.maximum(squares.mean(axis=1), 1e-18) ** 1.5
    return np.asarray(np.tanh((squares * centred).mean(axis=1) / spread))
