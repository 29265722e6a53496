"""The quality of channels that arrive with no promise about each other's times."""

from importlib import import_module

from affect_teleop.features.catalog import features_of
from affect_teleop.features.engine import NO_ROWS, FeatureEngine
from affect_teleop.signals.recording import Floats

_SETTLING_S = 4.0  # until then, a fault may not have had time to show


class QualityMonitor:
    """Judges each channel alone, up to its latest sample. Silence is the caller's to notice."""

    def __init__(self) -> None:
        import_module("scipy.signal")  # now, so that the first filter does not stall a live window
        self._engines: dict[str, FeatureEngine] = {}
        self._first_s: dict[str, float] = {}
        self.faults: dict[str, str] = {}  # per channel judged so far; empty text is good signal

    def push(self, channel: str, times_s: Floats, values: Floats) -> None:
        if not len(times_s):
            return
        if channel not in self._engines:
            self._engines[channel] = FeatureEngine([1], NO_ROWS, features_of([channel]))
            self._first_s[channel] = times_s[0]
        engine = self._engines[channel]
        engine.push(channel, times_s, values)
        engine.advance(times_s[-1])
        if channel in self.faults or abs(times_s[-1] - self._first_s[channel]) >= _SETTLING_S:
            self.faults |= engine.quality()
