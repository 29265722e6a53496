"""The processors that some features need, fed with whole seconds and asked about any spans."""

from collections.abc import Mapping

import numpy as np

from affect_teleop.features.blocks import Indices
from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.inlet import Inlet
from affect_teleop.features.ledger import Ledger, Windows
from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.features.processors import PROCESSORS
from affect_teleop.features.reasons import reason_text
from affect_teleop.features.screening import Screen
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.table import Reasons
from affect_teleop.signals.recording import Floats


class Pipeline:
    def __init__(
        self, features: tuple[str, ...], windows_s: tuple[float, ...], settings: FeatureSettings
    ) -> None:
        self._features = features
        self._keep_s = round(max(windows_s)) + 1
        self.ledger = Ledger()
        self._processors: dict[str, Processor] = {}
        self._context = Context(
            settings, self.ledger, windows_s, frozenset(features), self._require
        )
        for name in features:
            self._require(FEATURES[name].processor)
        self.channels = {name for each in self._processors.values() for name in each.channels}
        self._screen = Screen(features, self.ledger, settings.min_coverage)
        self._running: list[Processor] = []

    def _require(self, name: str) -> Processor:
        if name not in self._processors:
            self._processors[name] = PROCESSORS[name](self._context)
        return self._processors[name]

    def take(self, first: int, stop: int, inlets: Mapping[str, Inlet]) -> Tick:
        self.ledger.open(first, stop, self._keep_s)
        arrivals = {channel: inlet.take(first, stop) for channel, inlet in inlets.items()}
        tick = Tick(first, stop, arrivals, {}, np.zeros(stop - first, dtype=bool))
        seen = set(inlets)
        self._running = [
            each for each in self._processors.values() if seen.issuperset(each.channels)
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            for processor in self._running:
                processor.take(tick)
        return tick

    def measure(self, starts: Indices, stops: Indices) -> tuple[Floats, Reasons]:
        """Values and reasons, a row per span. Spans must end within the latest tick."""
        found: dict[str, Floats] = {}
        with np.errstate(divide="ignore", invalid="ignore"):
            windows = Windows(self.ledger, starts, stops)
            for processor in self._running:
                found |= processor.measure(windows)
        absent = np.full(len(starts), np.nan)
        values = np.array([found.get(name, absent) for name in self._features])
        values = values.reshape(-1, len(starts))
        reasons = self._screen.reasons(values, windows)
        return np.where(reasons, np.nan, values).T, reasons.T

    def fault(self, channel: str) -> str:
        """What was wrong with the channel in the latest second."""
        gates = self.ledger.gates
        name = min((name for name in gates if name.split()[0] == channel), default=None)
        if name is None or not len(gates[name].faults):
            return ""
        return reason_text(gates[name].faults[-1])
