"""Tells skin conductance from skin resistance by shape, where nothing states the unit.

Sweat comes within seconds and clears slowly. So conductance rises in a few large steps and sinks
in many small ones, and resistance does the opposite. Dry skin shows no such responses, but
its conductance creeps up as moisture gathers under the electrodes, and peaks when they are pressed.
On a logarithmic scale conductance and resistance are mirror images, whatever their units.
"""

import math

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
_EDGE_S = 2
_DRIFT_WEIGHT, _DIP_WEIGHT = 2.0, 0.35


def resistance_score(means: Floats) -> float:
    """From the mean of each second. Positive for resistance, and negative for conductance.

    It grows with the root of the length, and stays near 0 for noise and for a plain trend.
    """
    if len(means) < WINDOW_S:
        return 0.0
    windows = sliding_window_view(np.log(np.where(means > 0, means, np.nan)), WINDOW_S)[::STEP_S]
    windows = windows[np.ptp(windows, axis=1) > 1e-9]  # without those that are flat or have a gap
    # With a column for each window, NumPy sums all the windows at once, which is faster.
    windows = np.ascontiguousarray(windows.T)
    smoothness = _smoothness(windows)
    return _response_score(windows, smoothness) + _dry_skin_score(windows, 1 - smoothness)


def second_means(values: Floats, rate_hz: float) -> Floats:
    count = max(round(rate_hz), 1)
    return np.asarray(values[: len(values) // count * count].reshape(-1, count).mean(axis=1))


def _response_score(windows: Floats, smoothness: Floats) -> float:
    """Positive where a few steep falls stand against many gentle rises."""
    steps = _steps(windows, 2)
    # Steps are compared with the window's trend, or else a steady rise would count as recovery.
    centred = _centred(steps)
    rising = _mean(np.sign(centred))
    plunging = -_bounded_skewness(centred) - _bounded_skewness(_centred(_steps(windows, 4)))
    # A jump counts only if nearly all other steps lead back from it, which a slip seldom does.
    leading_back = _mean(np.sign(steps)) * np.sign(plunging)
    is_sawtooth = (leading_back > _SAWTOOTH_SHARE) & (np.abs(plunging) > 1)
    weights = np.maximum(smoothness, _SAWTOOTH_WEIGHT * is_sawtooth)
    # A window that is steepest at its edge has cut a response, and a recovery without its rise
    # would look like a fall of resistance.
    steepest = np.abs(centred).argmax(axis=0)
    is_whole = (steepest >= _EDGE_S) & (steepest < len(centred) - _EDGE_S)
    total = float((rising + plunging) @ (weights * is_whole))
    return total / math.sqrt(len(weights) + _DOUBT_WINDOWS)


def _dry_skin_score(windows: Floats, roughness: Floats) -> float:
    """Positive where the level sinks and also has brief dips; negative for the mirror image.

    Either sign alone is common in conductance, which sinks at rest and dips under a loose
    electrode. So they count only if they agree, and only as much as the weaker of the two.
    """
    count = len(roughness) + _DOUBT_WINDOWS
    sinking = -np.sign(_steps(windows, WINDOW_S // 2).sum(axis=0))
    dipping = _bounded_skewness(_centred(_steps(_steps(windows, 2), 2)))
    drift = _DRIFT_WEIGHT * float(sinking @ roughness) / count
    dips = _DIP_WEIGHT * float(dipping @ roughness) / math.sqrt(count)
    return min(drift, dips, key=abs) if drift * dips > 0 else 0.0


def _smoothness(windows: Floats) -> Floats:
    """Of each window: 0 for noise, a slipping electrode or a converter's steps, and 1 for a curve.

    Over two seconds a curve changes twice as much as over one, so the variance is fourfold. That
    of jumps is at most twofold.
    """
    squares = _centred(_steps(windows, 1)) ** 2
    ratios = _mean(_centred(_steps(windows, 2)) ** 2) / np.maximum(_mean(squares), 1e-18)
    has_jump = squares.max(axis=0) > _JUMP_SHARE * squares.sum(axis=0)
    return np.where(has_jump, 0.0, np.clip(ratios / 2 - 1, 0.0, 1.0))


def _bounded_skewness(centred: Floats) -> Floats:
    """Of each window, from -1 to 1, so that an artefact counts for no more than a response."""
    squares = centred * centred
    spread = np.maximum(_mean(squares), 1e-18) ** 1.5
    return np.asarray(np.tanh(_mean(squares * centred) / spread))


def _steps(windows: Floats, lag_s: int) -> Floats:
    return windows[lag_s:] - windows[:-lag_s]


def _centred(windows: Floats) -> Floats:
    return windows - _mean(windows)


def _mean(windows: Floats) -> Floats:
    """Of each window. On arrays this small, `mean` takes much longer than `sum`."""
    return np.asarray(windows.sum(axis=0) / len(windows))
