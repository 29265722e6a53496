"""From the rows of a sender's streams to timed samples of our channels, in our units."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from affect_teleop.signals.recording import Floats
from affect_teleop.signals.scaling import stated_unit
from affect_teleop.signals.sources.conversion import Converter
from affect_teleop.signals.sources.sample_clock import SampleClock, is_same_rate
from affect_teleop.signals.sources.settings import SourceSettings
from affect_teleop.signals.sources.source import Origin
from affect_teleop.signals.sources.streams import Stream, Wire, choose_wires

_IRREGULAR_CHANNELS = ("ibi", "hr")
_SLOWEST_EVENED_HZ = 2.0


Chunk = tuple[str, Floats, Floats]  # a channel, its sender's stamps, and values in our units


@dataclass
class Delivery:
    chunks: list[Chunk] = field(default_factory=list)
    reconnected: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Wiring:
    def __init__(self, settings: SourceSettings) -> None:
        self.streams: tuple[Stream, ...] = ()
        self.wires: dict[str, Wire] = {}
        self._settings = settings
        self._options = settings.read_options()
        self._clocks: dict[str, SampleClock] = {}
        self._problems = choose_wires((), self._options.channels)[1]
        self._converters: dict[tuple[str, Wire], Converter] = {}
        self._worn: dict[str, Stream] = {}  # per channel, the stream that has given its samples
        self._bystanders: set[str] = set()  # the source_id of each like device seen beside those
        self._delivery = Delivery()

    def offer(self, streams: Iterable[Stream]) -> None:
        """These are the streams that exist now."""
        if (streams := tuple(streams)) == self.streams:
            return
        self._note_bystanders()
        self.streams, before = streams, self.wires
        wanted = self._settings.stream
        self.wires, self._problems = choose_wires(
            (each for each in streams if not wanted or each.matches(wanted)), self._options.channels
        )
        self._refuse_other_devices()
        if streams and not self.wires and not self._problems:
            found = ", ".join(f"{each.name} with {len(each.columns)} columns" for each in streams)
            self._delivery.notes.append(
                f"found {found}, but no channel to use: say which is which, as in --channel eda=1"
            )
        self._clocks = {key: each for key, each in self._clocks.items() if key in self.used_ids}
        # A refusal is kept while its stream is out of sight, in case that comes back.
        self._converters = {
            (channel, wire): each
            for (channel, wire), each in self._converters.items()
            if wire.stream in streams or each.fault
        }
        for channel, wire in self.wires.items():
            if before.get(channel) != wire:
                self._delivery.reconnected.append(channel)
                self._delivery.notes.append(f"{channel} comes from {wire}")

    def _note_bystanders(self) -> None:
        for worn in set(self._worn.values()).intersection(self.streams):
            alike = {each.source_id for each in self.streams if each.is_like(worn)}
            self._bystanders |= alike - {worn.source_id}

    def _refuse_other_devices(self) -> None:
        """When the operator's sensor drops out, a colleague's must not stand in for it."""
        for channel, worn in self._worn.items():
            wire = self.wires.get(channel)
            bystanders = self._bystanders - {worn.source_id}
            if wire and (wire.stream.name != worn.name or wire.stream.source_id in bystanders):
                self.wires = {name: each for name, each in self.wires.items() if name != channel}
                self._problems[channel] = (
                    f"{worn.name} is gone, and {wire} is of another device: "
                    "bring the first back, or start again to change the sensor"
                )

    @property
    def used_ids(self) -> set[str]:
        return {wire.stream.id for wire in self.wires.values()}

    def origins(self) -> dict[str, Origin]:
        return {
            channel: Origin(
                str(wire),
                self._declared_hz(wire.stream),
                self._options.units.get(channel) or _stated_unit(channel, wire) or None,
            )
            for channel, wire in self.wires.items()
        }

    def _declared_hz(self, stream: Stream) -> float:
        return stream.rate_hz or self._settings.rate

    def receive(self, stream: Stream, stamps: Floats, rows: Floats, shift_s: float = 0.0) -> None:
        """`shift_s` is added to the times after they were evened out."""
        wires = {name: wire for name, wire in self.wires.items() if wire.stream.id == stream.id}
        is_stamped = np.isfinite(stamps)
        if not wires or not is_stamped.any():
            return
        stamps, rows = stamps[is_stamped], rows[is_stamped]
        is_slow = 0 < stream.rate_hz < _SLOWEST_EVENED_HZ
        if is_slow or all(name in _IRREGULAR_CHANNELS for name in wires):
            times_s = stamps + 2e-6 * np.arange(len(stamps))  # one packet may bring two intervals
        else:
            times_s, rows = self._even_out(stream, stamps, rows)
        for channel, wire in wires.items() if len(times_s) else ():
            self._worn[channel] = stream
            values = self._converted(channel, times_s, rows[:, wire.index])
            self._delivery.chunks.append((channel, times_s + shift_s, values))

    def deliver(self) -> Delivery:
        delivery, self._delivery = self._delivery, Delivery()
        for (channel, wire), converter in self._converters.items():
            if converter.fault and self.wires.get(channel) == wire:
                delivery.faults[channel] = converter.fault
        delivery.faults |= self._problems
        return delivery

    def _even_out(self, stream: Stream, stamps: Floats, rows: Floats) -> tuple[Floats, Floats]:
        declared_hz = self._declared_hz(stream)
        clock = self._clocks.setdefault(stream.id, SampleClock(declared_hz))
        was_measured = clock.rate_hz is not None
        timed = clock.time(stamps, rows)
        measured_hz = None if was_measured else clock.rate_hz
        if declared_hz and measured_hz and not is_same_rate(declared_hz, measured_hz):
            self._delivery.notes.append(
                f"{stream.name} should come at {declared_hz:g} Hz but comes at "
                f"{measured_hz:.4g} Hz, which is used instead"
            )
        return timed

    def _converted(self, channel: str, times_s: Floats, values: Floats) -> Floats:
        wire = self.wires[channel]
        if (channel, wire) not in self._converters:
            stated, given = _stated_unit(channel, wire), self._options.units.get(channel)
            self._converters[channel, wire] = Converter(channel, stated, given)
        return self._converters[channel, wire].convert(times_s, values, self._delivery.notes)


def _stated_unit(channel: str, wire: Wire) -> str:
    return stated_unit(channel, wire.column.label, wire.column.unit)
