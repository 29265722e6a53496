"""The pre-ejection period: from the Q point of the ECG to the B point of dZ/dt."""

import numpy as np

from affect_teleop.features.channels.ecg import Ecg
from affect_teleop.features.channels.icg import Icg
from affect_teleop.features.heart import fiducials
from affect_teleop.features.heart.trace import Trace
from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import Context, Events, Processor, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.skewness import skewness
from affect_teleop.features.streaming import RunningMedian
from affect_teleop.signals.recording import Floats

_NEIGHBOURS = 11
_TOLERANCE_MS = 30.0  # around the median of the neighbours
_COUNT_TOLERANCE = 0.1  # between R waves and C points; the edges of a window add one more beat


class Ejections(Processor):
    channels = ("ecg", "icg")

    def __init__(self, context: Context) -> None:
        ecg, icg = context.require("ecg"), context.require("icg")
        assert isinstance(ecg, Ecg) and isinstance(icg, Icg)
        self._ecg = ecg.trace = Trace()
        self._icg = icg.trace = Trace()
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
        rows = self._icg.around(beats.times_s, fiducials.ICG_OFFSETS_S)
        is_whole = ~np.isnan(rows).any(axis=1)
        rows, r_s, known = rows[is_whole], beats.times_s[is_whole], beats.known[is_whole]
        q_s = fiducials.q_points_s(self._ecg.around(r_s, fiducials.ECG_OFFSETS_S))
        polarity = np.sign(self._usual_skew(skewness(rows)))
        b_s, c_s = fiducials.b_and_c_points_s(polarity[:, None] * rows)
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
