"""Turns the rows of the senders' streams into timed samples of our channels, in our units."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.settings import spell
from affect_teleop.signals import eda_shape
from affect_teleop.signals.channels import CHANNELS, guess_channel, is_ecg_lead, typical_size
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.selection import Candidate, choose_columns, column_number
from affect_teleop.signals.unit_choice import choose_unit, stated_unit
from affect_teleop.signals.units import Unit
from affect_teleop.sources.clocks import SampleClock, is_same_rate
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import ChannelOrigin, ChannelSamples, SampleBatch, join_samples

_REVIEWED_S = 120.0  # the choice of a unit is reviewed during this first part of a stream
_EDA_MEMORY_S = 3600


class UnitConverter:
    """Converts one column. `stated` is the sender's unit, and `given` is the user's.

    Attributes
    ----------
    fault
        Why the values cannot be used, or empty. They are given as NaN while there is a fault.
    """

    def __init__(self, channel: str, stated: str, given: str | None) -> None:
        self.fault = ""
        self._channel = channel
        self._stated = stated
        self._given = given
        self._unit: Unit | None = None  # set once the values have proved plausible in it
        is_eda_without_unit = channel == "eda" and not (stated or given)
        self._resistance = _ResistanceDetector() if is_eda_without_unit else None
        self._is_refused_for_good = False
        self._opening_values: list[Floats] = []
        self._first_s: float | None = None
        self._review_after_s = 0.0

    def convert(self, times_s: Floats, values: Floats, notes: list[str]) -> Floats:
        """The values in our unit. Whatever had to be assumed is added to `notes`."""
        if self._unit is None and not self._is_refused_for_good:
            size = typical_size(self._channel, values)
            if size is None:  # all the values are missing
                return values
            self._choose_first_unit(values, size, notes)
        if self._unit and self._resistance:
            is_resistance = self._resistance.update(times_s, values)
            self.fault = eda_shape.resistance_reason() if is_resistance else ""
        is_wave = self._unit and CHANNELS[self._channel].gives_only_times
        if is_wave or self._is_refused_for_good:
            self._review(times_s, values, notes)
        if self._unit is None or self.fault:
            return np.full(len(values), np.nan)
        return self._unit.convert(values)

    def _choose_first_unit(self, values: Floats, size: float, notes: list[str]) -> None:
        try:
            self._unit = choose_unit(self._channel, values, self._stated, self._given, notes)
        except UserError as error:
            self.fault = str(error)
            # Values that are too high may be a resistance. That sinks as arousal rises, and must
            # not pass for a conductance once it is low enough.
            self._is_refused_for_good = self._resistance is not None and size > 1
            return
        self.fault = ""
        if self._resistance:
            remedy = spell("units", "eda=kohm")
            notes.append(f"eda has no unit, and is read as µS: if it is not, give {remedy}")

    def _review(self, times_s: Floats, values: Floats, notes: list[str]) -> None:
        """Choose the unit again from all the values so far, each time that they have doubled.

        A wave may begin while its electrodes are put on, which says nothing of its scale. EDA may
        begin flat, which does not show that it is in raw counts, so the remedy may change.
        """
        if self._review_after_s > _REVIEWED_S:
            return
        if self._first_s is None:
            self._first_s = float(times_s[0])
        self._opening_values.append(values)
        heard_s = abs(times_s[-1] - self._first_s)
        if heard_s < self._review_after_s:
            return
        all_values = np.concatenate(self._opening_values)
        self._review_after_s = 2 * heard_s + 1
        if self._review_after_s > _REVIEWED_S:
            self._opening_values = []
        new_notes: list[str] = []
        try:
            unit = choose_unit(self._channel, all_values, self._stated, self._given, new_notes)
        except UserError as error:
            self.fault = str(error)
            return
        if not self._is_refused_for_good:
            if unit != self._unit:
                notes.extend(new_notes)
            self._unit = unit
            self.fault = ""


class _ResistanceDetector:
    """Tells from the shape of its responses whether EDA without a unit is a resistance."""

    def __init__(self) -> None:
        self._second_means: deque[float] = deque(maxlen=_EDA_MEMORY_S)
        self._second = 0.0  # the one that is being summed
        self._sum = 0.0
        self._count = 0
        self._unscored_s = 0
        self._is_resistance = False

    def update(self, times_s: Floats, values: Floats) -> bool:
        """Add samples, and give whether the signal so far has the shape of a resistance."""
        seconds = np.floor(times_s)
        starts = np.flatnonzero(np.diff(seconds, prepend=np.nan))
        for second, part in zip(seconds[starts], np.split(values, starts[1:]), strict=True):
            if second != self._second:
                self._end_second()
                self._second = second
            known = part[np.isfinite(part)]
            self._sum += known.sum()
            self._count += len(known)
        if self._unscored_s >= eda_shape.STEP_S:
            self._unscored_s = 0
            # Once refused, the signal must lean towards conductance before it is accepted again.
            limit = 0.0 if self._is_resistance else eda_shape.LIVE_RESISTANCE_SCORE
            self._is_resistance = eda_shape.resistance_score(np.array(self._second_means)) > limit
        return self._is_resistance

    def _end_second(self) -> None:
        self._second_means.append(self._sum / self._count if self._count else np.nan)
        self._sum = 0.0
        self._count = 0
        self._unscored_s += 1


_STREAM_PROPERTIES = ("name", "type", "source_id")
_IRREGULAR_CHANNELS = ("ibi", "hr")
_SLOWEST_EVENED_HZ = 2.0  # a slower stream has too few samples to find bursts in
_SAME_PACKET_STEP_S = 2e-6  # keeps apart two intervals that one packet brings with one stamp


@dataclass(frozen=True)
class Column:
    """What a sender says about one column of a stream."""

    label: str = ""
    unit: str = ""
    channel: str = ""  # ours, where it is known and the label alone would not tell


@dataclass(frozen=True)
class Stream:
    """What a sender says about one stream: an LSL outlet, a serial port's lines or a topic."""

    id: str  # changes when the sender is restarted
    name: str
    columns: tuple[Column, ...]
    rate_hz: float = 0.0  # as declared; 0 if it is irregular or not declared
    type: str = ""
    source_id: str = ""

    def is_same_make(self, other: "Stream") -> bool:
        """Whether the other stream could come from a second device of the same make."""
        # The name is not enough, since the streams of one sender may share it.
        return (self.name, self.type, self.columns) == (other.name, other.type, other.columns)

    def matches(self, selector: str) -> bool:
        """Whether `name:X`, `type:X` or `source_id:X` selects it. A bare X may be any of them."""
        prefix, _, wanted = selector.partition(":")
        if prefix in _STREAM_PROPERTIES:
            return _is_same_text(getattr(self, prefix), wanted)
        return any(_is_same_text(getattr(self, name), selector) for name in _STREAM_PROPERTIES)


@dataclass(frozen=True)
class StreamColumn:
    """One column of one stream, which can feed one of our channels."""

    stream: Stream
    index: int

    @property
    def label(self) -> str:
        return self.stream.columns[self.index].label

    @property
    def unit(self) -> str:
        return self.stream.columns[self.index].unit

    def __str__(self) -> str:
        labels = [column.label for column in self.stream.columns]
        is_unique = self.label and labels.count(self.label) == 1
        return f"{self.stream.name}/{self.label if is_unique else self.index + 1}"

    def matches(self, selector: str) -> bool:
        """Whether STREAM/COLUMN, or either alone, selects it. COLUMN is a label or a number."""
        stream, slash, column = selector.rpartition("/")
        if slash and self.stream.matches(stream) and self._is_column(column):
            return True
        return self._is_column(selector) or self.stream.matches(selector)

    def _is_column(self, selector: str) -> bool:
        return column_number(selector) == self.index + 1 or _is_same_text(self.label, selector)

    def guess(self) -> str | None:
        """The channel that the label suggests, or for a lone column the stream's type or name."""
        if known := self.stream.columns[self.index].channel:
            return known
        hints = [self.label]
        if len(self.stream.columns) == 1:
            hints += [self.stream.type, self.stream.name]
        return next(filter(None, (guess_channel(hint, self.unit) for hint in hints)), None)

    def as_candidate(self) -> Candidate:
        """The column as `choose_columns` takes it."""
        description = selector = str(self)
        if source_id := self.stream.source_id:
            description += f" (source_id:{source_id})"
        lead = self.label if is_ecg_lead(self.label) else ""
        return Candidate(description, selector, self.guess(), self.stream.id, lead)


def columns_of(stream: Stream) -> list[StreamColumn]:
    """All the stream's columns, in order."""
    return [StreamColumn(stream, index) for index in range(len(stream.columns))]


def _is_same_text(text: str, typed: str) -> bool:
    return bool(text) and text.strip().casefold() == typed.strip().casefold()


class ChannelMap:
    """Decides which column feeds which channel, and converts the rows that a transport receives.

    A transport calls `offer` with the streams in sight, `receive` with their rows, and then `take`.

    Attributes
    ----------
    streams
        The streams that were last offered.
    columns
        The column that feeds each channel. This is replaced and never changed, so that another
        thread may read it.
    """

    def __init__(self, settings: SourceSettings) -> None:
        self.streams: tuple[Stream, ...] = ()
        self.columns: dict[str, StreamColumn] = {}
        self._settings = settings
        self._selectors = settings.read_options().selectors
        self._given_units = settings.read_options().given_units
        self._clocks: dict[str, SampleClock] = {}  # by the stream's ID
        self._converters: dict[tuple[str, StreamColumn], UnitConverter] = {}
        self._worn: dict[str, Stream] = {}  # for each channel, the stream that has fed it
        self._other_devices: set[str] = set()  # the source_id of each that was seen beside those
        self._unmapped: dict[str, str] = {}  # why a channel has no column
        self._received: list[ChannelSamples] = []
        self._notes: list[str] = []
        self._choose_columns()

    @property
    def used_stream_ids(self) -> set[str]:
        return {column.stream.id for column in self.columns.values()}

    def offer(self, streams: Iterable[Stream]) -> None:
        """Choose the columns from the streams that exist now."""
        streams = tuple(streams)
        if streams == self.streams:
            return
        self._remember_other_devices()
        self.streams = streams
        self._choose_columns()
        if streams and not self.columns and not self._unmapped:
            found = ", ".join(f"{each.name} with {len(each.columns)} columns" for each in streams)
            self._notes.append(
                f"found {found}, but no channel to use: "
                f"say which is which, as in {spell('channels', 'eda=1')}"
            )
        used_ids = self.used_stream_ids
        self._clocks = {key: clock for key, clock in self._clocks.items() if key in used_ids}
        # A unit's refusal is kept while its stream is out of sight, in case that comes back.
        self._converters = {
            (channel, column): converter
            for (channel, column), converter in self._converters.items()
            if column.stream in streams or converter.fault
        }

    def _choose_columns(self) -> None:
        wanted = self._settings.stream
        streams = [stream for stream in self.streams if not wanted or stream.matches(wanted)]
        offered = [column for stream in streams for column in columns_of(stream)]
        choices = choose_columns(
            [column.as_candidate() for column in offered],
            self._selectors,
            lambda selector: [i for i, column in enumerate(offered) if column.matches(selector)],
            holder="the sender",
        )
        columns = {}
        self._unmapped = {}
        for channel, choice in choices.items():
            if choice.index is None:
                senders = {offered[index].stream.source_id for index in choice.matches}
                hint = f", or one device with {spell('stream', 'source_id:ID')}"
                self._unmapped[channel] = choice.reason + (hint if len(senders) > 1 else "")
                continue
            column = offered[choice.index]
            if self._is_of_another_device(channel, column.stream):
                self._unmapped[channel] = (
                    f"{self._worn[channel].name} is gone, and {column} is of another device: "
                    "bring the first back, or start again to change the sensor"
                )
                continue
            columns[channel] = column
            if self.columns.get(channel) != column:
                self._notes += filter(None, [f"{channel} comes from {column}", choice.note])
        self.columns = columns

    def _remember_other_devices(self) -> None:
        for worn in set(self._worn.values()).intersection(self.streams):
            alike = {stream.source_id for stream in self.streams if stream.is_same_make(worn)}
            self._other_devices |= alike - {worn.source_id}

    def _is_of_another_device(self, channel: str, stream: Stream) -> bool:
        """When the operator's sensor drops out, a colleague's must not stand in for it.

        A new `source_id` alone proves nothing, since some senders make one up each time they start.
        """
        worn = self._worn.get(channel)
        if worn is None:
            return False
        was_seen_beside = stream.source_id in self._other_devices - {worn.source_id}
        return stream.name != worn.name or was_seen_beside

    def receive(self, stream: Stream, stamps_s: Floats, rows: Floats, shift_s: float = 0.0) -> None:
        """Take in a stream's rows. `shift_s` is added to the times once they are evened out."""
        columns = {name: each for name, each in self.columns.items() if each.stream.id == stream.id}
        is_stamped = np.isfinite(stamps_s)
        if not columns or not is_stamped.any():
            return
        stamps_s, rows = stamps_s[is_stamped], rows[is_stamped]
        is_slow = 0 < stream.rate_hz < _SLOWEST_EVENED_HZ
        if is_slow or all(channel in _IRREGULAR_CHANNELS for channel in columns):
            times_s = stamps_s + _SAME_PACKET_STEP_S * np.arange(len(stamps_s))
        else:
            times_s, rows = self._even_out(stream, stamps_s, rows)
        if not len(times_s):
            return
        for channel, column in columns.items():
            self._worn[channel] = stream
            converter = self._converter(channel, column)
            values = converter.convert(times_s, rows[:, column.index], self._notes)
            self._received.append({channel: (times_s + shift_s, values)})

    def _even_out(self, stream: Stream, stamps_s: Floats, rows: Floats) -> tuple[Floats, Floats]:
        declared_hz = self._declared_hz(stream)
        clock = self._clocks.setdefault(stream.id, SampleClock(declared_hz))
        was_measured = clock.rate_hz is not None
        timed = clock.time(stamps_s, rows)
        first_measured_hz = None if was_measured else clock.rate_hz
        if declared_hz and first_measured_hz and not is_same_rate(declared_hz, first_measured_hz):
            self._notes.append(
                f"{stream.name} should come at {declared_hz:g} Hz but comes at "
                f"{first_measured_hz:.4g} Hz, which is used instead"
            )
        return timed

    def _declared_hz(self, stream: Stream) -> float:
        return stream.rate_hz or self._settings.rate

    def _converter(self, channel: str, column: StreamColumn) -> UnitConverter:
        if (channel, column) not in self._converters:
            stated = stated_unit(channel, column.label, column.unit)
            given = self._given_units.get(channel)
            self._converters[channel, column] = UnitConverter(channel, stated, given)
        return self._converters[channel, column]

    def take(self) -> SampleBatch:
        """The samples and notes since the last call, and the faults that hold now."""
        faults = {
            channel: converter.fault
            for (channel, column), converter in self._converters.items()
            if converter.fault and self.columns.get(channel) == column
        }
        batch = SampleBatch(
            join_samples(self._received), faults=faults | self._unmapped, notes=tuple(self._notes)
        )
        self._received = []
        self._notes = []
        return batch

    def origins(self) -> dict[str, ChannelOrigin]:
        """Where each channel comes from."""
        origins = {}
        for channel, column in self.columns.items():
            unit = self._given_units.get(channel) or stated_unit(channel, column.label, column.unit)
            rate_hz = self._declared_hz(column.stream)
            origins[channel] = ChannelOrigin(str(column), rate_hz, unit or None)
        return origins
