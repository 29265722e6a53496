"""The Q point of the ECG and the B and C points of dZ/dt, from rows of samples around R waves.

Q and B are both the foot of an upstroke, found by walking back from its steepest part. This departs
from the textbook B, the largest second derivative, which lies 10 ms after PEPbench's labels.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import correlate1d

from affect_teleop.features.blocks import Indices
from affect_teleop.signals.recording import Floats

_STEP_S = 0.002
ECG_OFFSETS_S = np.arange(-130, 25, dtype=np.float64) * _STEP_S
ICG_OFFSETS_S = np.arange(-15, 200, dtype=np.float64) * _STEP_S

_USUAL_Q_S = -0.04
_Q_RANGE_S = (-0.07, -0.012)
_NEAR_R = slice(int(ECG_OFFSETS_S.searchsorted(-0.09)), None)
_R_UPSTROKE = (ECG_OFFSETS_S > -0.04) & (ECG_OFFSETS_S < 0)
_C_RANGE = (ICG_OFFSETS_S > 0.06) & (ICG_OFFSETS_S < 0.35)
_LONGEST_RISE = round(0.1 / _STEP_S)  # from the steepest point to C
_LEVEL_SHARE = 0.03  # of the steepest slope: any less is level
_NOTCH_SHARE = 0.4  # a slope that dips below this and grows again marks a notch


def _gaussian(sd_s: float) -> Floats:
    reach = round(3 * sd_s / _STEP_S)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) * _STEP_S / sd_s) ** 2)
    return np.asarray(weights / weights.sum())


_ECG_SMOOTHING, _ICG_SMOOTHING = _gaussian(0.002), _gaussian(0.006)


def _hum_remover(offsets_s: Floats, *, until_s: float) -> Callable[[Floats], Floats]:
    """Fits 50 and 60 Hz to the start of each row and subtracts them: a notch would blur feet."""
    phases = 2 * np.pi * np.outer([50, 60], offsets_s)
    waves = np.concatenate([np.sin(phases), np.cos(phases)])
    count = int(offsets_s.searchsorted(until_s))
    taper = np.hanning(count)
    fit = np.linalg.pinv(np.vstack([waves[:, :count], np.ones(count)]) * taper)[:, :4].T * taper

    def remove(rows: Floats) -> Floats:
        amplitudes = np.einsum("bt,wt->bw", rows[:, :count], fit)
        return np.asarray(rows - np.einsum("bw,wt->bt", amplitudes, waves))

    return remove


_ecg_without_hum = _hum_remover(ECG_OFFSETS_S, until_s=-0.05)
_icg_without_hum = _hum_remover(ICG_OFFSETS_S, until_s=np.inf)


def q_points_s(ecg_rows: Floats) -> Floats:
    """Seconds after R, so negative. In either polarity; the usual value where there is no foot."""
    at_r = ecg_rows[:, ECG_OFFSETS_S.searchsorted(0)]
    upright = ecg_rows * np.sign(at_r - ecg_rows[:, _NEAR_R].mean(axis=1))[:, None]
    slopes = np.diff(correlate1d(_ecg_without_hum(upright), _ECG_SMOOTHING), axis=1)
    steepest = np.where(_R_UPSTROKE[1:], slopes, -np.inf).argmax(axis=1)
    feet_s = ECG_OFFSETS_S[0] + _STEP_S * _feet(slopes, steepest, notch_share=0)
    return np.where((_Q_RANGE_S[0] < feet_s) & (feet_s < _Q_RANGE_S[1]), feet_s, _USUAL_Q_S)


def b_and_c_points_s(upright_icg_rows: Floats) -> tuple[Floats, Floats]:
    """Seconds after R; B is NaN where the upstroke has no foot."""
    smooth = correlate1d(_icg_without_hum(upright_icg_rows), _ICG_SMOOTHING)
    slopes = np.diff(smooth, axis=1)
    is_top = (slopes[:, :-1] > 0) & (slopes[:, 1:] <= 0) & _C_RANGE[1:-1]
    peaks = 1 + np.where(is_top, smooth[:, 1:-1], -np.inf).argmax(axis=1)
    before_peak = peaks[:, None] - np.arange(slopes.shape[1])
    is_upstroke = (before_peak > 0) & (before_peak <= _LONGEST_RISE)
    steepest = np.where(is_upstroke, slopes, -np.inf).argmax(axis=1)
    feet = _feet(slopes, steepest, _NOTCH_SHARE)
    return ICG_OFFSETS_S[0] + _STEP_S * feet, ICG_OFFSETS_S[peaks]


def _feet(slopes: Floats, steepest: Indices, notch_share: float) -> Floats:
    """In samples, the last level point or notch before each row's steepest slope."""
    each = np.arange(len(slopes))
    shares = slopes / slopes[each, steepest][:, None]
    is_notch = (shares[:, 1:] < notch_share) & (shares[:, 1:] < shares[:, :-1])
    places = np.arange(1, shares.shape[1])
    is_foot = ((shares[:, 1:] <= _LEVEL_SHARE) | is_notch) & (places < steepest[:, None])
    feet = (is_foot * places).max(axis=1)
    level, rising = shares[each, feet], shares[each, feet + 1]
    between = np.clip((_LEVEL_SHARE - level) / (rising - level), 0, 1)
    return np.where(feet > 0, feet + 0.5 + between, np.nan)  # a slope lies between two samples
