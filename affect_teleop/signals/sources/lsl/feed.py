"""Samples from Lab Streaming Layer."""

from affect_teleop.signals.sources.lsl.finder import Connection, StreamFinder
from affect_teleop.signals.sources.lsl.library import load_pylsl
from affect_teleop.signals.sources.settings import SourceSettings
from affect_teleop.signals.sources.timeline import LATE
from affect_teleop.signals.sources.wiring import Delivery, Wiring

_PULL_SAMPLES = 1024
_LATE_S = (5.0, 60.0)  # stamps that are older still are on a clock of the sender's own


class LslFeed:
    is_realtime = True

    def __init__(self, settings: SourceSettings) -> None:
        self.label = f"live LSL {settings.sensor or 'streams'}"
        self.wiring = Wiring(settings)
        self._pylsl = load_pylsl(settings.network, settings.sensor_host)
        self._finder = StreamFinder(self._pylsl, lambda uid: uid in self.wiring.used_ids)

    def poll(self, now_s: float) -> Delivery:
        connections = [each for each in self._finder.connections.values() if not each.is_lost]
        self.wiring.offer(each.stream for each in connections)
        for connection in connections:
            try:
                while connection.is_open and self._pull(connection) == _PULL_SAMPLES:
                    pass
            except RuntimeError:  # pylsl's LostError
                connection.is_lost = True
        delivery = self.wiring.deliver()
        late = {each.stream for each in connections if each.is_late}
        for channel, wire in self.wiring.wires.items():
            if wire.stream in late:
                delivery.faults[channel] = LATE
        return delivery

    def _pull(self, connection: Connection) -> int:
        rows, stamps = connection.inlet.pull_chunk(0.0, _PULL_SAMPLES)
        if not len(stamps):
            return 0
        shift_s = connection.clock_shift_s
        # The timeline sees a delay grow, but not one that was there from the first sample on.
        if connection.is_late is not False:
            age_s = self._pylsl.local_clock() - stamps[-1] - shift_s
            connection.is_late = bool(_LATE_S[0] < age_s < _LATE_S[1])
        self.wiring.receive(connection.stream, stamps, rows.astype(float), shift_s)
        return len(stamps)

    def close(self) -> None:
        self._finder.close()
