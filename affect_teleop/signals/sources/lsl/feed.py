"""Samples from Lab Streaming Layer."""

import numpy as np

from affect_teleop.signals.sources.lsl.finder import Connection, StreamFinder
from affect_teleop.signals.sources.lsl.library import load_pylsl
from affect_teleop.signals.sources.settings import SourceSettings
from affect_teleop.signals.sources.wiring import Delivery, Wiring

_PULL_SAMPLES = 1024


class LslFeed:
    is_realtime = True

    def __init__(self, settings: SourceSettings) -> None:
        self.label = f"live LSL {settings.sensor or 'streams'}"
        self.wiring = Wiring(settings)
        self._finder = StreamFinder(
            load_pylsl(settings.network), lambda uid: uid in self.wiring.used_ids
        )

    def poll(self, now_s: float) -> Delivery:
        connections = [each for each in self._finder.connections.values() if not each.is_lost]
        self.wiring.offer(each.stream for each in connections)
        for connection in connections:
            try:
                while connection.is_open and self._pull(connection) == _PULL_SAMPLES:
                    pass
            except RuntimeError:  # pylsl's LostError
                connection.is_lost = True
        return self.wiring.deliver()

    def _pull(self, connection: Connection) -> int:
        rows, stamps = connection.inlet.pull_chunk(0.0, _PULL_SAMPLES)
        if stamps:
            self.wiring.receive(
                connection.stream, np.array(stamps), np.array(rows, float), connection.clock_shift_s
            )
        return len(stamps)

    def close(self) -> None:
        self._finder.close()
