"""Finds and opens LSL streams, in a thread of its own because liblsl's calls block."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from affect_teleop.signals.lsl_columns import labels_and_units
from affect_teleop.signals.sources.streams import Column, Stream

_LOOK_EVERY_S = 0.1
_FORGET_AFTER_S = 6.0  # liblsl asks every 1.75 s over UDP, and an answer may be lost
_TIMEOUT_S = 2.0
_BUFFER_S = 360
_CLOCK_NOISE_S = 1e-3


@dataclass
class Connection:
    stream: Stream
    inlet: Any
    is_open: bool = False
    is_lost: bool = False
    is_late: bool | None = None  # unknown before the first sample
    clock_shift_s: float = 0.0  # from the sender's clock to this machine's


class StreamFinder:
    """Every stream in sight is described; only those that `is_wanted` are subscribed to."""

    def __init__(self, pylsl: Any, is_wanted: Callable[[str], bool]) -> None:
        self.connections: dict[str, Connection] = {}  # replaced, never changed, so safe to read
        self._pylsl = pylsl
        self._is_wanted = is_wanted
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self.connections = {}

    def _run(self) -> None:
        resolver = self._pylsl.ContinuousResolver(forget_after=_FORGET_AFTER_S)
        while not self._closing.wait(_LOOK_EVERY_S):
            infos = {
                info.uid(): info
                for info in resolver.results()
                if info.channel_format() != self._pylsl.cf_string
            }
            connections = {uid: self._connect(uid, info) for uid, info in infos.items()}
            self.connections = {uid: each for uid, each in connections.items() if each}

    def _connect(self, uid: str, info: Any) -> Connection | None:
        connection = self.connections.get(uid)
        try:
            if connection is None or connection.is_lost:
                # Recovery would wait 15 s, and misses senders that change their source_id.
                inlet = self._pylsl.StreamInlet(info, _BUFFER_S, recover=False, as_numpy=True)
                connection = Connection(_describe(inlet.info(_TIMEOUT_S)), inlet)
            if self._is_wanted(uid):
                self._follow(connection)
        except RuntimeError:  # pylsl's LostError and TimeoutError; the next look tries again
            return None
        return connection

    def _follow(self, connection: Connection) -> None:
        try:
            shift_s = connection.inlet.time_correction(0.0)
        except self._pylsl.util.TimeoutError:  # the first measurement takes most of a second
            return
        if abs(shift_s - connection.clock_shift_s) > _CLOCK_NOISE_S:
            connection.clock_shift_s = shift_s
        if not connection.is_open:
            connection.inlet.open_stream(_TIMEOUT_S)
            connection.is_open = True


def _describe(info: Any) -> Stream:
    described = []
    element = info.desc().child("channels").child("channel")
    while not element.empty():
        described.append(element.child_value)
        element = element.next_sibling("channel")
    pairs = labels_and_units(info.name(), info.channel_count(), described)
    columns = tuple(Column(label, unit) for label, unit in pairs)
    return Stream(
        info.uid(), info.name(), columns, info.nominal_srate(), info.type(), info.source_id()
    )
