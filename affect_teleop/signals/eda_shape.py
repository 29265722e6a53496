"""Tells skin conductance from skin resistance by its shape, where nothing states the unit.

Resistance that is read as conductance would invert every result. Sweat comes within seconds and
clears slowly, so conductance rises in a few large steps and sinks in many small ones, and
resistance does the opposite. Dry skin shows no such responses, but its conductance creeps up as
moisture gathers under the electrodes, and peaks when they are pressed. On a logarithmic scale
conductance and resistance are mirror images, whatever their units.

The shape takes a minute or more to show, and longer in dry skin. Noisy resistance in MΩ, or that
under a loose electrode, can still pass for µS. `benchmarks/skin_units.py` counts both kinds of
mistake on real signals.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affect_teleop.settings import spell
from affect_teleop.signals.recording import Floats

WINDOW_S = 32  # holds a response and most of its recovery
STEP_S = 8

# A signal that scores more than this is taken for resistance. A live stream is scored again and
# again, so chance takes its score higher.
RESISTANCE_SCORE = 0.5
LIVE_RESISTANCE_SCORE = 1.0

_UNDECIDED_WINDOWS = 8  # added to the count, so that one slip of an electrode settles nothing
_JUMP_SHARE = 0.45  # of a window's change within one second; sweat takes longer
_SAWTOOTH_SHARE = 0.55
_SAWTOOTH_WEIGHT = 0.25
_EDGE_S = 2
_DRIFT_WEIGHT = 2.0
_DIP_WEIGHT = 0.35


def resistance_reason() -> str:
    """What to tell the user about a signal that has the shape of resistance."""
    return (
        "eda has no unit, and rises and falls as resistance does: "
        f"give {spell('units', 'eda=kohm')} or eda=Mohm, or eda=uS if it is conductance after all"
    )


def second_means(values: Floats, rate_hz: float) -> Floats:
    """The mean of each whole second, as `resistance_score` takes them."""
    per_second = max(round(rate_hz), 1)
    whole_seconds = values[: len(values) // per_second * per_second]
    return np.asarray(whole_seconds.reshape(-1, per_second).mean(axis=1))


def resistance_score(means: Floats) -> float:
    """Score the means of each second: positive for resistance, and negative for conductance.

    The score grows with the root of the length, and stays near 0 for noise and for a plain trend.
    """
    if len(means) < WINDOW_S:
        return 0.0
    logarithms = np.log(np.where(means > 0, means, np.nan))
    windows = sliding_window_view(logarithms, WINDOW_S)[::STEP_S]
    windows = windows[np.ptp(windows, axis=1) > 1e-9]  # drops those that are flat or have a gap
    # From here on each window is a column. NumPy then sums all of them at once, which is faster.
    windows = np.ascontiguousarray(windows.T)
    smoothness = _smoothness(windows)
    return _response_score(windows, smoothness) + _dry_skin_score(windows, 1 - smoothness)


def _response_score(windows: Floats, smoothness: Floats) -> float:
    """A score that is positive where a few steep falls stand against many gentle rises."""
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
    return total / math.sqrt(len(weights) + _UNDECIDED_WINDOWS)


def _dry_skin_score(windows: Floats, roughness: Floats) -> float:
    """A score that is positive where the level sinks and has brief dips, and negative if mirrored.

    Either sign alone is common in conductance, which sinks at rest and dips under a loose
    electrode. So they count only if they agree, and only as much as the weaker of the two.
    """
    count = len(roughness) + _UNDECIDED_WINDOWS
    sinking = -np.sign(_steps(windows, WINDOW_S // 2).sum(axis=0))
    dipping = _bounded_skewness(_centred(_steps(_steps(windows, 2), 2)))
    drift = _DRIFT_WEIGHT * float(sinking @ roughness) / count
    dips = _DIP_WEIGHT * float(dipping @ roughness) / math.sqrt(count)
    return min(drift, dips, key=abs) if drift * dips > 0 else 0.0


def _smoothness(windows: Floats) -> Floats:
    """For each window, 0 for noise, a slipping electrode or a converter's steps, and 1 for a curve.

    Over two seconds a curve changes twice as much as over one, so the variance is fourfold. That
    of jumps is at most twofold.
    """
    squares = _centred(_steps(windows, 1)) ** 2
    ratios = _mean(_centred(_steps(windows, 2)) ** 2) / np.maximum(_mean(squares), 1e-18)
    has_jump = squares.max(axis=0) > _JUMP_SHARE * squares.sum(axis=0)
    return np.where(has_jump, 0.0, np.clip(ratios / 2 - 1, 0.0, 1.0))


def _bounded_skewness(centred: Floats) -> Floats:
    """Each window's skewness, bounded by ±1 so that an artefact weighs no more than a response."""
    squares = centred * centred
    spread = np.maximum(_mean(squares), 1e-18) ** 1.5
    return np.asarray(np.tanh(_mean(squares * centred) / spread))


def _steps(windows: Floats, lag_s: int) -> Floats:
    return windows[lag_s:] - windows[:-lag_s]


def _centred(windows: Floats) -> Floats:
    return windows - _mean(windows)


def _mean(windows: Floats) -> Floats:
    # On arrays this small, NumPy's `mean` takes much longer than its `sum`.
    return np.asarray(windows.sum(axis=0) / len(windows))
