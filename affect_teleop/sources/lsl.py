"""Samples from Lab Streaming Layer.

Finds and opens LSL streams, in a thread of its own because liblsl's calls block.

Loads pylsl, with its discovery confined to this machine and those that the user names.
"""

import os
import re
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError, import_extra, require
from affect_teleop.readers.lsl_columns import labels_and_units
from affect_teleop.sources.clocks import LATE
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.streams import ChannelMap, Column, Delivery, Stream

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


# Lists need their braces, or liblsl takes them as empty. With the scope `machine` it sends no
# multicast or broadcast, and asks each known peer directly, on UDP ports 16572 to 16603.
_CONFINED_CONFIG = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
Interfaces = {127.0.0.1}
[log]
level = -3
[lab]
"""
_UPGRADE = "run pip install --upgrade pylsl"
_USUAL_CONFIGS = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")
_is_configured = False


def load_pylsl(network: str, sensor_host: str = "") -> Any:
    """liblsl reads its configuration once, so the first call in a process decides."""
    global _is_configured
    peers = ", ".join(["127.0.0.1", *map(_address, sensor_host.replace(",", " ").split())])
    try:
        pylsl = import_extra("pylsl", extra="lsl", purpose="Lab Streaming Layer")
        version = tuple(map(int, pylsl.__version__.split(".")[:2]))
        require(version >= (1, 20), f"pylsl {pylsl.__version__} is too old: {_UPGRADE}")
        if not _is_configured and (sensor_host or network != "lan"):
            lab = f"KnownPeers = {{{peers}}}\n{_session_line()}"
            pylsl.set_config_content(_CONFINED_CONFIG + lab)
        _is_configured = True
    except RuntimeError as error:  # pylsl finds no liblsl, or one that is too old
        raise UserError(
            f"Lab Streaming Layer needs liblsl 1.17.7 or later ({str(error).splitlines()[0]}): "
            f"{_UPGRADE}"
        ) from error
    return pylsl


def _address(host: str) -> str:
    """liblsl would pass over a name that it cannot resolve, without a word."""
    try:
        return socket.gethostbyname(host)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"the sensor's computer {host!r} is unknown: give its name or its IPv4 address alone, "
            "as in --sensor-host 192.168.1.20"
        ) from error


def _session_line() -> str:
    """From the lab's own configuration, since streams of another session cannot be found."""
    for name in (os.environ.get("LSLAPICFG", ""), *_USUAL_CONFIGS):
        if (path := Path(name).expanduser()).is_file():
            found = re.search(r"^\s*(SessionID[ \t]*=.*\S)", path.read_text(errors="replace"), re.M)
            return f"{found[1]}\n" if found else ""
    return ""


_PULL_SAMPLES = 1024
_LATE_S = (5.0, 60.0)  # stamps that are older still are on a clock of the sender's own


class LslTransport:
    is_realtime = True

    def __init__(self, settings: SourceSettings) -> None:
        self.label = f"live LSL {settings.sensor or 'streams'}"
        self.wiring = ChannelMap(settings)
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
