"""Samples from Lab Streaming Layer (LSL).

Unless the user opens the network, streams are looked for only on this computer and on those that
the user names. That confines the search alone: LSL has no authentication, and the port on which
replies are heard is open on every interface.
"""

import os
import re
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError, import_extra, require
from affect_teleop.readers.lsl_columns import labels_and_units
from affect_teleop.settings import spell
from affect_teleop.sources.clocks import DEVICE_CLOCK, LATE_FAULT
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import SampleBatch
from affect_teleop.sources.streams import ChannelMap, Column, Stream

_PULL_SAMPLES = 1024
# A stream whose first samples are this old is late. Older stamps are on the sender's own clock.
_LEAST_LATE_S = 5.0
_MOST_LATE_S = 60.0


@dataclass
class LslConnection:
    """A stream in sight, and its inlet."""

    stream: Stream
    inlet: Any
    is_open: bool = False
    is_lost: bool = False
    is_late: bool | None = None  # None before the first sample
    clock_shift_s: float = 0.0  # from the sender's clock to this computer's


class LslTransport:
    """Receives the LSL streams that feed our channels, and reconnects when a sender comes back."""

    clock_rules = DEVICE_CLOCK

    def __init__(self, settings: SourceSettings) -> None:
        self.label = f"live LSL {settings.sensor or 'streams'}"
        self.channel_map = ChannelMap(settings)
        self._pylsl = load_pylsl(settings.network, settings.sensor_host)
        self._finder = StreamFinder(
            self._pylsl, is_wanted=lambda uid: uid in self.channel_map.used_stream_ids
        )

    def poll(self, now_s: float) -> SampleBatch:
        connections = [each for each in self._finder.connections.values() if not each.is_lost]
        self.channel_map.offer(each.stream for each in connections)
        for connection in connections:
            try:
                while connection.is_open and self._pull(connection) == _PULL_SAMPLES:
                    pass
            except RuntimeError:  # pylsl's LostError
                connection.is_lost = True
        batch = self.channel_map.take()
        late_streams = {each.stream for each in connections if each.is_late}
        columns = self.channel_map.columns
        late = {name: LATE_FAULT for name, each in columns.items() if each.stream in late_streams}
        return replace(batch, faults=batch.faults | late)

    def _pull(self, connection: LslConnection) -> int:
        """Pass one chunk on to the channel map, and give its number of samples."""
        rows, stamps_s = connection.inlet.pull_chunk(0.0, _PULL_SAMPLES)
        if not len(stamps_s):
            return 0
        shift_s = connection.clock_shift_s
        # The timeline sees a delay that grows, but not one that was there from the first sample.
        if connection.is_late is not False:
            age_s = self._pylsl.local_clock() - stamps_s[-1] - shift_s
            connection.is_late = bool(_LEAST_LATE_S < age_s < _MOST_LATE_S)
        self.channel_map.receive(connection.stream, stamps_s, rows.astype(float), shift_s)
        return len(stamps_s)

    def close(self) -> None:
        self._finder.close()


_LOOK_EVERY_S = 0.1
_FORGET_AFTER_S = 6.0  # liblsl asks every 1.75 s over UDP, and an answer may be lost
_TIMEOUT_S = 2.0
_BUFFER_S = 360
_CLOCK_NOISE_S = 1e-3  # a smaller change of the clock shift is ignored, to keep the stamps even


class StreamFinder:
    """Finds and opens streams, in a thread of its own because liblsl's calls block.

    Every stream in sight is described, but only those whose ID `is_wanted` are subscribed to.

    Attributes
    ----------
    connections
        The streams in sight, by ID. This is replaced and never changed, so any thread may read it.
    """

    def __init__(self, pylsl: Any, is_wanted: Callable[[str], bool]) -> None:
        self.connections: dict[str, LslConnection] = {}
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

    def _connect(self, uid: str, info: Any) -> LslConnection | None:
        connection = self.connections.get(uid)
        try:
            if connection is None or connection.is_lost:
                # liblsl's own recovery waits 15 s, and misses a sender with a new source_id.
                inlet = self._pylsl.StreamInlet(info, _BUFFER_S, recover=False, as_numpy=True)
                connection = LslConnection(_describe(inlet.info(_TIMEOUT_S)), inlet)
            if self._is_wanted(uid):
                self._synchronise_and_open(connection)
        except RuntimeError:  # pylsl's LostError and TimeoutError; the next look tries again
            return None
        return connection

    def _synchronise_and_open(self, connection: LslConnection) -> None:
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


# With the scope `machine`, liblsl sends no multicast or broadcast. It asks each known peer
# directly, on UDP ports 16572 to 16603. A list needs its braces, or liblsl takes it as empty.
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
_UPGRADE_ADVICE = "run pip install --upgrade pylsl"
_USUAL_CONFIG_FILES = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")
_is_configured = False


def load_pylsl(network: str, sensor_host: str = "") -> Any:
    """Import pylsl, with its search confined as the settings `network` and `sensor_host` say.

    liblsl reads its configuration only once, so the first call in a process decides.
    """
    global _is_configured
    hosts = sensor_host.replace(",", " ").split()
    peers = ", ".join(["127.0.0.1", *map(_address_of, hosts)])
    try:
        pylsl = import_extra("pylsl", extra="lsl", purpose="Lab Streaming Layer")
        version = tuple(map(int, pylsl.__version__.split(".")[:2]))
        require(version >= (1, 20), f"pylsl {pylsl.__version__} is too old: {_UPGRADE_ADVICE}")
        if not _is_configured and (sensor_host or network != "lan"):
            lab_section = f"KnownPeers = {{{peers}}}\n{_session_line()}"
            pylsl.set_config_content(_CONFINED_CONFIG + lab_section)
        _is_configured = True
    except RuntimeError as error:  # pylsl finds no liblsl, or one that is too old
        raise UserError(
            f"Lab Streaming Layer needs liblsl 1.17.7 or later ({str(error).splitlines()[0]}): "
            f"{_UPGRADE_ADVICE}"
        ) from error
    return pylsl


def _address_of(host: str) -> str:
    """We resolve names ourselves, since liblsl silently skips one that it cannot resolve."""
    try:
        return socket.gethostbyname(host)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"the sensor's computer {host!r} is unknown: give its name or its IPv4 address alone, "
            f"as in {spell('sensor_host', '192.168.1.20')}"
        ) from error


def _session_line() -> str:
    """The SessionID line of the lab's own configuration, without which its streams stay hidden."""
    for name in (os.environ.get("LSLAPICFG", ""), *_USUAL_CONFIG_FILES):
        path = Path(name).expanduser()
        if path.is_file():
            found = re.search(r"^\s*(SessionID[ \t]*=.*\S)", path.read_text(errors="replace"), re.M)
            return f"{found[1]}\n" if found else ""
    return ""
