"""Band powers of the intervals by Welch's method, with each segment transformed only once."""

import numpy as np
import scipy

from affect_teleop.features.blocks import Indices
from affect_teleop.features.ledger import Track, Windows
from affect_teleop.features.processor import Context, Tick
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
        self._sums = Track(context.ledger, 1 + len(_BANDS_HZ))  # segments, then their powers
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
