"""Statistics of beat-to-beat intervals, the same for every source of beats."""

import numpy as np

from affect_teleop.features.blocks import Flags, Indices
from affect_teleop.features.interval_spectrum import HOP_S, IntervalSpectrum
from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import Context, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.streaming import RunningMedian, Tail
from affect_teleop.signals.recording import Floats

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
