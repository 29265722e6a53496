"""Statistics of beat-to-beat intervals, the same for every source of beats.

Band powers of the intervals by Welch's method, with each segment transformed only once.

Beat intervals that a device has measured itself.
"""

import math

import numpy as np
import scipy

from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import FLAT, NOT_WORN, first_fault, reason_code
from affect_teleop.features.resample import SLOW_GAP_S
from affect_teleop.features.streaming import Flags, Indices, RunningMedian, Streak, Tail
from affect_teleop.features.windows import EventSeries, QualityMask, Series, Windows
from affect_teleop.signals.recording import Floats

HOP_S = 8
_RATE_HZ = 4
_POINTS = 256
_BANDS_HZ = ((0.04, 0.15), (0.15, 0.40))
_LAG_S = 2  # detectors may take this long to report a beat
_LONGEST_HOLE_S = 5.0  # a spline through a longer one would invent slow waves


class IntervalSpectrum:
    def __init__(self, context: Context, length_s: int) -> None:
        self.length_s = length_s
        self._min_coverage = context.settings.min_coverage
        self._sums = EventSeries(context.ledger, 1 + len(_BANDS_HZ))  # segments, then their powers
        self._beats = [np.empty((3, 0))]  # time, interval, and the second it was known in
        self._grid_s = np.arange(length_s * _RATE_HZ) / _RATE_HZ
        self._ramp = self._grid_s - self._grid_s.mean()
        self._taper = np.hanning(len(self._grid_s) + 1)[:-1]
        frequencies_hz = np.fft.rfftfreq(_POINTS, 1 / _RATE_HZ)
        bands = [(low <= frequencies_hz) & (frequencies_hz < high) for low, high in _BANDS_HZ]
        self._bands = np.array(bands) * 2 / (_POINTS * np.sum(self._taper**2))

    def add(self, times_s: Floats, intervals_ms: Floats, known: Indices) -> None:
        self._beats.append(np.array((times_s, intervals_ms, known)))

    def finish(self, tick: Tick) -> None:
        ends = range((tick.first // HOP_S + 1) * HOP_S, tick.stop + 1, HOP_S)
        if not ends:
            return
        beats = np.concatenate(self._beats, axis=1)
        for end in ends:
            start_s = end - _LAG_S - self.length_s
            times_s, intervals_ms, _ = beats[:, (beats[0] >= start_s) & (beats[2] < end)]
            if self._is_complete(times_s - start_s, intervals_ms):
                powers = self._powers_ms2(times_s - start_s, intervals_ms)
                self._sums.put(end - 1, np.array([[1.0, *powers]]))
        self._beats = [beats[:, beats[0] >= ends[-1] - _LAG_S - self.length_s]]

    def band_powers_ms2(self, windows: Windows) -> Floats:
        """A row per band: the mean over the segments inside each window."""
        sums = windows.summed(self._sums, skip_s=self.length_s - 1).T
        powers: Floats = sums[1:] / sums[0]
        return powers

    def _is_complete(self, times_s: Floats, intervals_ms: Floats) -> bool:
        if intervals_ms.sum() < 1000 * self._min_coverage * self.length_s:
            return False
        steps_s = times_s[1:] - times_s[:-1]
        return bool(0 < steps_s.min() <= steps_s.max() <= _LONGEST_HOLE_S)

    def _powers_ms2(self, times_s: Floats, intervals_ms: Floats) -> Floats:
        even = _natural_spline(times_s, intervals_ms, self._grid_s)
        even -= even.mean() + self._ramp * (self._ramp * even).sum() / (self._ramp**2).sum()
        spectrum = np.abs(np.fft.rfft(even * self._taper, _POINTS)) ** 2
        powers: Floats = (self._bands * spectrum).sum(axis=1)
        return powers


def _natural_spline(knots: Floats, values: Floats, wanted: Floats) -> Floats:
    """Level beyond its ends. SciPy's CubicSpline spends longer than this on checking its input."""
    widths = knots[1:] - knots[:-1]
    slopes = (values[1:] - values[:-1]) / widths
    bands = np.array((widths[:-1], 2 * (widths[:-1] + widths[1:]), widths[1:]))
    bends = np.zeros(len(knots))
    bends[1:-1] = scipy.linalg.solve_banded(
        (1, 1), bands, slopes[1:] - slopes[:-1], check_finite=False
    )
    places = np.interp(wanted, knots, np.arange(len(knots)))
    left = np.minimum(places.astype(np.int64), len(widths) - 1)
    ahead = places - left
    behind = 1 - ahead
    curve = (behind**3 - behind) * bends[left] + (ahead**3 - ahead) * bends[left + 1]
    even: Floats = behind * values[left] + ahead * values[left + 1] + curve * widths[left] ** 2
    return even


_NEIGHBOURS = 11
_SEGMENT_S, _SHORT_SEGMENT_S = 64, 52  # the short one always fits into a window of a minute
_MIN_TIME_SHARE = 0.5  # of a window, that its accepted intervals must fill


class IntervalStatistics:
    """Gives `<prefix>_ibi_mean_ms`, `_ibi_sd_ms`, `_rmssd_ms` and the band powers."""

    def __init__(self, context: Context, prefix: str) -> None:
        self._settings, self._prefix = context.settings, prefix
        self._accepted, self._offered = Series(context.ledger), Series(context.ledger)
        self._squared_steps = Series(context.ledger)
        self._median = RunningMedian(_NEIGHBOURS)
        self._spectra = []
        if any(name.startswith((f"{prefix}_sym", f"{prefix}_para")) for name in context.wanted):
            lengths_s = {_segment_s(window_s) for window_s in context.windows_s if window_s >= 60}
            self._spectra = [IntervalSpectrum(context, length_s) for length_s in sorted(lengths_s)]
        self.restart()

    def restart(self) -> None:
        """Beats were lost here, so the next one is no neighbour of the last."""
        self._beats_s, self._accepted_ms = Tail(1, fill=np.nan), Tail(1, fill=np.nan)

    def add_beats(self, times_s: Floats, known: Indices, is_sound: Flags | None = None) -> Floats:
        """Gives the accepted interval that ends at each beat, or NaN."""
        if not len(times_s):
            return times_s
        beats_s = self._beats_s(times_s)
        intervals_ms: Floats = 1000 * (beats_s[1:] - beats_s[:-1])
        start = int(np.isnan(intervals_ms[0]))
        if start < len(times_s):
            trusted = True if is_sound is None else is_sound[start:]
            intervals_ms[start:] = self.add_intervals(
                times_s[start:], intervals_ms[start:], known[start:], trusted
            )
        return intervals_ms

    def add_intervals(
        self,
        times_s: Floats,
        intervals_ms: Floats,
        known: Indices,
        is_sound: Flags | bool = True,
        follows: Flags | bool = True,
    ) -> Floats:
        """Take intervals by their end times; `follows` is false for the first after a hole."""
        usual_ms = self._median(intervals_ms)
        is_usual = np.abs(intervals_ms - usual_ms) <= self._settings.interval_tolerance * usual_ms
        keep = is_usual & is_sound & ~is_outside(intervals_ms, self._settings.interval_range_ms)
        accepted_ms = np.where(keep, intervals_ms, np.nan)
        self._offered.add(known, intervals_ms)
        self._accepted.add(known[keep], intervals_ms[keep])
        steps_ms = accepted_ms - self._accepted_ms(accepted_ms)[:-1]
        has_step = ~np.isnan(steps_ms) & follows
        self._squared_steps.add(known[has_step], steps_ms[has_step] ** 2)
        for spectrum in self._spectra:
            spectrum.add(times_s[keep], intervals_ms[keep], known[keep])
        return accepted_ms

    def finish(self, tick: Tick) -> None:
        """Call once per tick, after its beats. Only the band powers need it."""
        for spectrum in self._spectra:
            spectrum.finish(tick)

    def is_regular(self, windows: Windows) -> Flags:
        """Whether enough of each window's intervals were accepted."""
        share = windows.count(self._accepted) / windows.count(self._offered)
        filled = windows.total(self._accepted) / (1000 * windows.lengths_s)
        return (share >= self._settings.min_coverage) & (filled >= _MIN_TIME_SHARE)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        sym = para = np.full(len(windows.lengths_s), np.nan)
        for spectrum in self._spectra:
            applies = (windows.lengths_s >= _SEGMENT_S + HOP_S) == (spectrum.length_s == _SEGMENT_S)
            sym, para = np.where(applies, spectrum.band_powers_ms2(windows), (sym, para))
        features = {
            "ibi_mean_ms": windows.mean(self._accepted),
            "ibi_sd_ms": windows.sd(self._accepted),
            "rmssd_ms": np.sqrt(windows.mean(self._squared_steps)),
            "sym_power_ms2": sym,
            "para_power_ms2": para,
            "sym_para_ratio": np.where(para > 1e-6, sym / para, np.nan),
        }
        values = np.where(self.is_regular(windows), list(features.values()), np.nan)
        return {f"{self._prefix}_{name}": row for name, row in zip(features, values, strict=True)}


def _segment_s(window_s: float) -> int:
    return _SEGMENT_S if round(window_s) >= _SEGMENT_S + HOP_S else _SHORT_SEGMENT_S


_IMPLAUSIBLE = reason_code("not a plausible interval")
_FLAT_INTERVALS = 20
_EXACT_S = 0.05  # stamps this close to the summed intervals are the beats' own times
_LOST_BEAT_S = 0.3
_RADIO_DELAY_S = 2.5


class DeviceIntervals(Processor):
    channels = ("ibi",)

    def __init__(self, context: Context) -> None:
        context.require("wear")
        self._range_ms = context.settings.interval_range_ms
        self._gate = QualityMask(context.ledger, "ibi")
        self._statistics = IntervalStatistics(context, "rr")
        self._stamps_s, self._faults = Tail(1, fill=-np.inf), Tail(1, fill=0)
        self._intervals_ms, self._repeats = Tail(1, fill=np.nan), Streak()
        self._beat_s, self._has_exact_stamps = -math.inf, True

    def take(self, tick: Tick) -> None:
        arrivals = tick.arrivals["ibi"]
        stamps_s, intervals_ms = arrivals.times_s, arrivals.values
        repeats = self._repeats(self._intervals_ms(intervals_ms)[:-1] == intervals_ms)
        known = np.floor(stamps_s).astype(np.int64)
        faults = first_fault(
            (tick.is_unworn[known - tick.first], NOT_WORN),
            (is_outside(intervals_ms, self._range_ms), _IMPLAUSIBLE),
            (repeats + 1 >= _FLAT_INTERVALS, FLAT),
        )
        if len(stamps_s):
            beats_s, follows = self._beat_times(stamps_s, intervals_ms)
            self._statistics.add_intervals(beats_s, intervals_ms, known, faults == 0, follows)
        self._statistics.finish(tick)

        ends_s = np.arange(tick.first + 1.0, tick.stop + 1)
        newest: Indices = stamps_s.searchsorted(ends_s)
        is_silent = ends_s - self._stamps_s(stamps_s)[newest] > SLOW_GAP_S
        verdicts = np.where(is_silent, arrivals.faults, self._faults(faults)[newest])
        verdicts[tick.is_unworn & ~is_silent] = NOT_WORN
        self._gate.put(tick.first, verdicts)

    def _beat_times(self, stamps_s: Floats, intervals_ms: Floats) -> tuple[Floats, Flags]:
        """Sums the intervals, since a radio's stamps are rough; and says which follow no hole."""
        beats_s, follows = [], []
        for stamp_s, interval_ms in zip(stamps_s.tolist(), intervals_ms.tolist(), strict=True):
            self._beat_s += interval_ms / 1000
            lag_s = stamp_s - self._beat_s
            allowed_s = _LOST_BEAT_S if self._has_exact_stamps else _RADIO_DELAY_S
            follows.append(-_RADIO_DELAY_S < lag_s < allowed_s)
            if follows[-1]:
                self._has_exact_stamps &= abs(lag_s) < _EXACT_S
            if self._has_exact_stamps or not follows[-1]:
                self._beat_s = stamp_s
            beats_s.append(self._beat_s)
        return np.array(beats_s), np.array(follows)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return self._statistics.measure(windows)
