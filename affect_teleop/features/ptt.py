"""Pulse transit time (PTT): from an R peak of the ECG to the peak of the pulse that it sends."""

import numpy as np

from affect_teleop.features.catalog import Feature, MaskKey
from affect_teleop.features.processor import Events, Processor, ProcessorContext, Tick
from affect_teleop.features.windows import ValueSeries, Windows
from affect_teleop.signals.recording import Floats

_KEPT_S = 4  # an event waits this long for the other half of its pair to become known


class PttProcessor(Processor):
    """Pairs each beat with the next pulse. Both channels must be on one clock."""

    channels = ("ecg", "ppg")
    gives = (
        Feature("ptt_mean_ms", "ms", "mean pulse transit time", min_window_s=10),
        Feature("ptt_sd_ms", "ms", "SD of the transit time", min_window_s=30, min_rate_hz=250),
    )
    min_rate_hz = 100
    reason_if_undefined = "the pulses do not follow the ECG's beats within transit_range_ms"
    column_order = 40

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        context.require("pulses")
        self._beats = ValueSeries(context.store)
        self._transits_ms = ValueSeries(context.store)
        self._recent_beats = self._recent_pulses = Events(np.empty(0), np.empty(0, dtype=np.int64))

    @classmethod
    def default_masks(cls, name: str) -> tuple[MaskKey, ...]:
        return MaskKey("ecg"), MaskKey("ppg", purpose="pulses")

    def update(self, tick: Tick) -> None:
        beats = self._recent_beats = _with_new(self._recent_beats, tick, "beats")
        pulses = self._recent_pulses = _with_new(self._recent_pulses, tick, "pulses")
        new_beats = beats.known[beats.known >= tick.first]
        self._beats.add(new_beats, np.ones(len(new_beats)))

        shortest_ms, longest_ms = self.settings.transit_range_ms
        following = pulses.times_s.searchsorted(beats.times_s + shortest_ms / 1000)
        has_pulse = following < len(pulses.times_s)
        following = following[has_pulse]
        transits_ms = 1000 * (pulses.times_s[following] - beats.times_s[has_pulse])
        known = np.maximum(beats.known[has_pulse], pulses.known[following])
        is_new = (known >= tick.first) & (transits_ms <= longest_ms)
        self._transits_ms.add(known[is_new], transits_ms[is_new])

    def features(self, windows: Windows) -> dict[str, Floats]:
        needed = self.settings.min_coverage * windows.count(self._beats)
        is_paired = windows.count(self._transits_ms) >= needed
        return {
            "ptt_mean_ms": np.where(is_paired, windows.mean(self._transits_ms), np.nan),
            "ptt_sd_ms": np.where(is_paired, windows.sd(self._transits_ms), np.nan),
        }


def _with_new(earlier: Events, tick: Tick, kind: str) -> Events:
    """The earlier events that are still recent, followed by those of this tick."""
    is_recent = earlier.known >= tick.first - _KEPT_S
    new = tick.events.get(kind, [])
    return Events(
        np.concatenate([earlier.times_s[is_recent], *(events.times_s for events in new)]),
        np.concatenate([earlier.known[is_recent], *(events.known for events in new)]),
    )
