"""What a sender says about its streams, and which column feeds which of our channels.

From the rows of a sender's streams to timed samples of our channels, in our units.

Brings a live column into our unit, by the checks that a file gets, as its values come in.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.readers import scaling as skin_shape
from affect_teleop.readers.options import LEFT_OUT
from affect_teleop.readers.scaling import RESISTANCE_REFUSAL, choose_unit, stated_unit
from affect_teleop.signals.channels import CHANNELS, guess_channel, typical_size
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import Unit
from affect_teleop.sources.clocks import SampleClock, is_same_rate
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import Origin

_PROPERTIES = ("name", "type", "source_id")


@dataclass(frozen=True)
class Column:
    label: str = ""
    unit: str = ""
    channel: str = ""  # ours, where the label alone would not tell


@dataclass(frozen=True)
class Stream:
    id: str  # a restarted sender has another
    name: str
    columns: tuple[Column, ...]
    rate_hz: float = 0.0  # as declared; 0 is irregular, or not said
    type: str = ""
    source_id: str = ""

    def is_like(self, other: "Stream") -> bool:
        """As from a second device of the same make. One sender's streams may share a name."""
        return (self.name, self.type, self.columns) == (other.name, other.type, other.columns)

    def matches(self, selector: str) -> bool:
        """`name:X`, `type:X` or `source_id:X`; a bare X may be any of them."""
        prefix, _, rest = selector.partition(":")
        properties, wanted = ((prefix,), rest) if prefix in _PROPERTIES else (_PROPERTIES, selector)
        return any(_is_same(getattr(self, each), wanted) for each in properties)


@dataclass(frozen=True)
class Wire:
    stream: Stream
    index: int

    @property
    def column(self) -> Column:
        return self.stream.columns[self.index]

    def __str__(self) -> str:
        labels = [column.label for column in self.stream.columns]
        is_unique = self.column.label and labels.count(self.column.label) == 1
        return f"{self.stream.name}/{self.column.label if is_unique else self.index + 1}"

    def matches(self, selector: str) -> bool:
        """STREAM/COLUMN, or either alone. A column is a label, or a number from 1."""
        stream, slash, column = selector.rpartition("/")
        if slash and self.stream.matches(stream) and self._is_column(column):
            return True
        return self._is_column(selector) or self.stream.matches(selector)

    def _is_column(self, selector: str) -> bool:
        is_its_number = selector.strip().removeprefix("#") == str(self.index + 1)
        return is_its_number or _is_same(self.column.label, selector)

    def guess(self) -> str | None:
        hints = [self.column.label]
        if len(self.stream.columns) == 1:
            hints += [self.stream.type, self.stream.name]
        guesses = (guess_channel(hint, self.column.unit) for hint in hints)
        return self.column.channel or next(filter(None, guesses), None)


def choose_wires(
    streams: Iterable[Stream], selectors: Mapping[str, str]
) -> tuple[dict[str, Wire], dict[str, str]]:
    """Each channel's wire, and the problem with each channel that has no single one."""
    wires = [Wire(stream, index) for stream in streams for index in range(len(stream.columns))]
    candidates = {
        channel: [wire for wire in wires if wire.matches(selector)]
        for channel, selector in selectors.items()
        if selector.lower() != LEFT_OUT
    }
    named = {found[0] for found in candidates.values() if len(found) == 1}
    for wire in wires:
        if wire not in named and (channel := wire.guess()) and channel not in selectors:
            candidates.setdefault(channel, []).append(wire)
    problems = {}
    for channel, found in candidates.items():
        if not found:
            there = ", ".join(map(str, wires[:12])) or "nothing"
            problems[channel] = f"no stream matches {selectors[channel]}; found {there}"
        elif len(found) > 1:
            listed = ", ".join(_with_sender(wire) for wire in found[:12])
            problems[channel] = f"could be {listed}: choose by --channel {channel}=… or --stream …"
    return {name: found[0] for name, found in candidates.items() if len(found) == 1}, problems


def _with_sender(wire: Wire) -> str:
    return f"{wire} (source_id:{wire.stream.source_id})" if wire.stream.source_id else str(wire)


def _is_same(text: str, typed: str) -> bool:
    return bool(text) and text.strip().casefold() == typed.strip().casefold()


_REVIEWED_S = 120.0
_SKIN_MEMORY_S = 3600


class Converter:
    """Values are NaN while there is a `fault`."""

    def __init__(self, channel: str, stated: str, given: str | None) -> None:
        self.fault = ""
        self._channel, self._stated, self._given = channel, stated, given
        self._unit: Unit | None = None  # once the values have borne it out
        self._skin = _SkinWatch() if channel == "eda" and not (stated or given) else None
        self._is_refused_for_good = False
        self._opening: list[Floats] = []
        self._first_s: float | None = None
        self._review_after_s = 0.0

    def convert(self, times_s: Floats, values: Floats, notes: list[str]) -> Floats:
        if self._unit is None and not self._is_refused_for_good:
            if (size := typical_size(self._channel, values)) is None:
                return values
            self._choose_unit(values, notes)
            # Resistance sinks as arousal rises, and must not then pass for a conductance.
            self._is_refused_for_good = bool(self._skin and self.fault and size > 1)
            if self._skin and self._unit:
                notes.append("eda has no unit, and is read as µS: if not, give --unit eda=kohm")
        if self._unit and self._skin:
            self.fault = RESISTANCE_REFUSAL if self._skin.is_resistance(times_s, values) else ""
        is_scaled_wave = self._unit and CHANNELS[self._channel].gives_only_times
        if is_scaled_wave or self._is_refused_for_good:
            self._review(times_s, values, notes)
        if self._unit is None or self.fault:
            return np.full(len(values), np.nan)
        return self._unit.convert(values)

    def _choose_unit(self, values: Floats, notes: list[str]) -> None:
        try:
            self._unit = choose_unit(self._channel, values, self._stated, self._given, notes)
        except UserError as error:
            self.fault = str(error)
        else:
            self.fault = ""

    def _review(self, times_s: Floats, values: Floats, notes: list[str]) -> None:
        """Judges all the values again whenever they have doubled, for the first two minutes.

        A wave may open with its electrodes being put on, which says nothing of its scale. Skin may
        open flat, which does not show that it is in counts.
        """
        if self._review_after_s > _REVIEWED_S:
            return
        self._first_s = float(times_s[0]) if self._first_s is None else self._first_s
        self._opening.append(values)
        if (heard_s := abs(times_s[-1] - self._first_s)) < self._review_after_s:
            return
        self._review_after_s = 2 * heard_s + 1
        news: list[str] = []
        try:
            heard = np.concatenate(self._opening)
            unit = choose_unit(self._channel, heard, self._stated, self._given, news)
        except UserError as error:
            self.fault = str(error)
        else:
            if not self._is_refused_for_good:
                notes += news if unit != self._unit else []
                self._unit, self.fault = unit, ""
        if self._review_after_s > _REVIEWED_S:
            self._opening = []


class _SkinWatch:
    """Follows the shape of skin that has no unit."""

    def __init__(self) -> None:
        self._means: deque[float] = deque(maxlen=_SKIN_MEMORY_S)
        self._second, self._sum, self._count = 0.0, 0.0, 0
        self._unjudged_s = 0
        self._is_resistance = False

    def is_resistance(self, times_s: Floats, values: Floats) -> bool:
        seconds = np.floor(times_s)
        starts = np.flatnonzero(np.diff(seconds, prepend=np.nan))
        for second, part in zip(seconds[starts], np.split(values, starts[1:]), strict=True):
            if second != self._second:
                self._end_second()
                self._second = second
            known = part[np.isfinite(part)]
            self._sum, self._count = self._sum + known.sum(), self._count + len(known)
        if self._unjudged_s >= skin_shape.STEP_S:
            self._unjudged_s = 0
            limit = 0.0 if self._is_resistance else skin_shape.LIVE_RESISTANCE_SCORE
            self._is_resistance = skin_shape.resistance_score(np.array(self._means)) > limit
        return self._is_resistance

    def _end_second(self) -> None:
        self._means.append(self._sum / self._count if self._count else np.nan)
        self._sum, self._count = 0.0, 0
        self._unjudged_s += 1


_IRREGULAR_CHANNELS = ("ibi", "hr")
_SLOWEST_EVENED_HZ = 2.0


Chunk = tuple[str, Floats, Floats]  # a channel, its sender's stamps, and values in our units


@dataclass
class Delivery:
    chunks: list[Chunk] = field(default_factory=list)
    reconnected: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class ChannelMap:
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
