"""Pulse transit time: from an R wave to the peak of the pulse that it sends."""

import numpy as np

from affect_teleop.features.ledger import Series, Windows
from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.signals.recording import Floats

_PATIENCE_S = 4  # for the other half of a pair to become known


class Transit(Processor):
    channels = ("ecg", "ppg")

    def __init__(self, context: Context) -> None:
        context.require("ecg")
        context.require("pulses")
        self._settings = context.settings
        self._beats, self._transits_ms = Series(context.ledger), Series(context.ledger)
        self._recent = {"beats": np.empty((2, 0)), "pulses": np.empty((2, 0))}

    def take(self, tick: Tick) -> None:
        r_s, r_known = self._gather("beats", tick)
        pulses_s, pulses_known = self._gather("pulses", tick)
        new_beats = r_known[r_known >= tick.first].astype(np.int64)
        self._beats.add(new_beats, np.ones(len(new_beats)))

        shortest_ms, longest_ms = self._settings.transit_range_ms
        following = pulses_s.searchsorted(r_s + shortest_ms / 1000)
        has_pulse = following < len(pulses_s)
        following = following[has_pulse]
        transits_ms = 1000 * (pulses_s[following] - r_s[has_pulse])
        known = np.maximum(r_known[has_pulse], pulses_known[following]).astype(np.int64)
        is_new = (known >= tick.first) & (transits_ms <= longest_ms)
        self._transits_ms.add(known[is_new], transits_ms[is_new])

    def _gather(self, kind: str, tick: Tick) -> Floats:
        """Two rows: the times of the recent and new events, and when each became known."""
        old = self._recent[kind]
        new = [(events.times_s, events.known) for events in tick.events.get(kind, [])]
        self._recent[kind] = np.hstack([old[:, old[1] >= tick.first - _PATIENCE_S], *new])
        return self._recent[kind]

    def measure(self, windows: Windows) -> dict[str, Floats]:
        needed = self._settings.min_coverage * windows.count(self._beats)
        is_paired = windows.count(self._transits_ms) >= needed
        return {
            "ptt_mean_ms": np.where(is_paired, windows.mean(self._transits_ms), np.nan),
            "ptt_sd_ms": np.where(is_paired, windows.sd(self._transits_ms), np.nan),
        }
