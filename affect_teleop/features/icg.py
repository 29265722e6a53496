"""The impedance cardiogram by itself: its quality, its C points and their intervals.

The pre-ejection period: from the Q point of the ECG to the B point of dZ/dt.

The Q point of the ECG and the B and C points of dZ/dt, from rows of samples around R waves.

Q and B are both the foot of an upstroke, found by walking back from its steepest part. This departs
from the textbook B, the largest second derivative, which lies 10 ms after PEPbench's labels.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d, uniform_filter1d

from affect_teleop.features.ecg import Ecg
from affect_teleop.features.hrv import IntervalStatistics
from affect_teleop.features.processor import ChannelProcessor, Context, Events, Processor, Tick
from affect_teleop.features.quality import flat_or_clipped, is_mains, is_outside, roughness
from affect_teleop.features.reasons import MAINS, NOISE, Codes, first_fault, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Indices,
    RecentSamples,
    RunningMedian,
    Smoother,
    Streak,
    Wave,
    frames,
    skewness,
    vertex_offset,
)
from affect_teleop.features.windows import Series, Windows
from affect_teleop.signals.recording import Floats

_NO_EJECTION = reason_code("no ejection wave for 3 s")
_SILENCE_S = 3
_RATE_HZ = 100
_CLIPPED_SHARE = 0.15
_NOISE_ROUGHNESS = 1.2
_HISTORY_S = 7
_MIN_SKEW = 0.3  # C waves make dZ/dt lopsided, and so tell which way is up; noise is even
# These count samples at _RATE_HZ.
_LEVEL_SPAN = 61
_APART = 25
_BEFORE, _AFTER = 150, 60
_MIN_SHARE_OF_TALLEST = 0.55  # the wave of the filling heart stays below this


class Icg(ChannelProcessor):
    min_rate_hz = _RATE_HZ
    max_rate_hz = 2500
    rails_s = 5

    def __init__(self, context: Context) -> None:
        super().__init__(context, "icg")
        self.trace: RecentSamples | None = None  # set by whoever needs the samples again
        self.peaks = Series(context.ledger)
        self._intervals = IntervalStatistics(context, "icg")

    def judge(self, blocks: Blocks) -> Codes:
        values = blocks.reduced(2 * _RATE_HZ).values
        return first_fault(
            flat_or_clipped(values, _CLIPPED_SHARE),
            (is_mains(values, self.settings.mains_candidates_hz), MAINS),
            (roughness(values) > _NOISE_ROUGHNESS, NOISE),
        )

    def restart(self, rate_hz: int) -> None:
        self._smoother = Smoother(min(rate_hz, _RATE_HZ), cutoff_hz=10.0, history_s=_HISTORY_S)
        self._silence = Streak()
        self._intervals.restart()

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        if self.trace:
            self.trace.extend(blocks, tick.first)
        rows, times_s = _c_points(self._smoother(blocks.reduced(_RATE_HZ)))
        self._intervals.add_beats(times_s, blocks.first + rows)
        self.peaks.add(blocks.first + rows, np.ones(len(rows)))
        silent_s = self._silence(np.bincount(rows, minlength=len(blocks)) == 0)
        return first_fault((silent_s >= _SILENCE_S, _NO_EJECTION))

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return self._intervals.measure(windows)


def _c_points(wave: Wave) -> tuple[Indices, Floats]:
    """In which of the new seconds each C point becomes known, and its time."""
    heights = wave.values - uniform_filter1d(wave.values, _LEVEL_SPAN)
    recent = frames(heights, wave.due + wave.rate_hz + _AFTER, wave.rate_hz)[: wave.seconds]
    skews = skewness(recent)
    new = slice(wave.due, wave.due + wave.seconds * wave.rate_hz)
    is_peak = np.zeros(new.stop - new.start, dtype=bool)
    for sign in set(np.sign(skews).tolist()):
        upright = sign * heights
        span = _BEFORE + _AFTER + 1
        tallest = maximum_filter1d(upright, span, origin=(_BEFORE - _AFTER) // 2)
        is_top = upright == maximum_filter1d(upright, 2 * _APART + 1)
        is_top &= upright > _MIN_SHARE_OF_TALLEST * tallest
        is_peak |= is_top[new] & np.repeat(sign * skews > _MIN_SKEW, wave.rate_hz)
    peaks = wave.due + np.flatnonzero(is_peak & ~np.isnan(wave.times_s[new]))
    rows = wave.rows(peaks)
    before, top, after = np.sign(skews[rows]) * wave.values[peaks + np.c_[-1:2]]
    return rows, wave.times_s[peaks] + vertex_offset(before, top, after) / wave.rate_hz


_NEIGHBOURS = 11
_TOLERANCE_MS = 30.0  # around the median of the neighbours
_COUNT_TOLERANCE = 0.1  # between R waves and C points; the edges of a window add one more beat


class Ejections(Processor):
    channels = ("ecg", "icg")

    def __init__(self, context: Context) -> None:
        ecg, icg = context.require("ecg"), context.require("icg")
        assert isinstance(ecg, Ecg) and isinstance(icg, Icg)
        self._ecg = ecg.trace = RecentSamples()
        self._icg = icg.trace = RecentSamples()
        self._c_points = icg.peaks
        self._settings = context.settings
        self._beats, self._periods_ms = Series(context.ledger), Series(context.ledger)
        self._usual_skew, self._usual_ms = RunningMedian(_NEIGHBOURS), RunningMedian(_NEIGHBOURS)

    def take(self, tick: Tick) -> None:
        for beats in tick.events.get("beats", []):
            if len(beats.times_s):
                self._beats.add(beats.known, np.ones(len(beats.known)))
                ejections = self._find(beats)
                tick.report("ejections", ejections)
                periods_ms = ejections.columns["pep_ms"]
                is_usual = abs(periods_ms - self._usual_ms(periods_ms)) <= _TOLERANCE_MS
                self._periods_ms.add(ejections.known[is_usual], periods_ms[is_usual])

    def _find(self, beats: Events) -> Events:
        rows = self._icg.around(beats.times_s, ICG_OFFSETS_S)
        is_whole = ~np.isnan(rows).any(axis=1)
        rows, r_s, known = rows[is_whole], beats.times_s[is_whole], beats.known[is_whole]
        q_s = q_points_s(self._ecg.around(r_s, ECG_OFFSETS_S))
        polarity = np.sign(self._usual_skew(skewness(rows)))
        b_s, c_s = b_and_c_points_s(polarity[:, None] * rows)
        periods_ms = 1000 * (b_s - q_s)
        keep = ~np.isnan(periods_ms) & ~is_outside(periods_ms, self._settings.pep_range_ms)
        columns = {"pep_ms": periods_ms, "b_s": r_s + b_s, "c_s": r_s + c_s}
        kept = {name: column[keep] for name, column in columns.items()}
        return Events((r_s + q_s)[keep], known[keep], kept)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        beats = windows.count(self._beats)
        agrees = abs(windows.count(self._c_points) - beats) <= _COUNT_TOLERANCE * beats + 1
        agrees &= windows.count(self._periods_ms) >= self._settings.min_coverage * beats
        return {
            "icg_pep_mean_ms": np.where(agrees, windows.mean(self._periods_ms), np.nan),
            "icg_pep_sd_ms": np.where(agrees, windows.sd(self._periods_ms), np.nan),
        }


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
