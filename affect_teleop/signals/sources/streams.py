"""What a sender says about its streams, and which column feeds which of our channels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.read_options import LEFT_OUT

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
