"""The messages of a drive's bag, as far as each part is whole.

The few standard messages that reports need, from their CDR bytes.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple

import numpy as np

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.errors import import_extra, require
from affect_teleop.signals.recording import Floats
from affect_teleop.status import AnyStatus

ROLE_KEY = "affect_teleop_role"  # in a channel's metadata
_MAX_RECORD_BYTES = 2**28
_FRAME_BYTES = 9  # a record's opcode and length
_RECORD_OPENING = struct.Struct("<BQH")  # its frame, and the id that every record of a chunk has
_MESSAGE_TIMES = struct.Struct("<6xQQ")  # after its channel and sequence number


class Message(NamedTuple):
    role: str  # the topic's name in the docs, whatever the namespace and remappings were
    received_ns: int
    published_ns: int
    data: bytes  # CDR


def read_messages(
    folder: DriveFolder, is_wanted: Callable[[str], bool], notes: list[str]
) -> dict[str, list[Message]]:
    """By role, in the order received. A role without messages gives an empty list."""
    messages: dict[str, list[Message]] = defaultdict(list)
    for message in stream_messages(folder, is_wanted, notes):
        messages[message.role].append(message)
    return messages


def stream_messages(
    folder: DriveFolder, is_wanted: Callable[[str], bool], notes: list[str]
) -> Iterator[Message]:
    import_extra("mcap", extra="record", purpose="reading a drive")
    from mcap.exceptions import McapError
    from zstandard import ZstdError

    require(bool(folder.parts()), f"{folder.root} holds no messages: it ended as it began")
    for part in folder.parts():
        try:
            yield from _read_part(part, is_wanted)
        except (McapError, ZstdError, struct.error, ValueError, OverflowError, MemoryError):
            notes.append(f"{part.name} is cut off or damaged: what follows that place is lost")


def _read_part(part: Path, is_wanted: Callable[[str], bool]) -> Iterator[Message]:
    """The library would build an object for every message, and most are not wanted."""
    from mcap.data_stream import ReadDataStream
    from mcap.opcode import Opcode
    from mcap.records import Channel

    roles: dict[int, str] = {}
    is_message, is_channel = int(Opcode.MESSAGE), int(Opcode.CHANNEL)
    for chunk in _chunks(part):
        end = 0
        while end < len(chunk):
            opcode, length, channel_id = _RECORD_OPENING.unpack_from(chunk, end)
            start, end = end + _FRAME_BYTES, end + _FRAME_BYTES + length
            if opcode == is_message and channel_id in roles:
                times_ns = _MESSAGE_TIMES.unpack_from(chunk, start)
                data = chunk[start + _MESSAGE_TIMES.size : end]
                yield Message(roles[channel_id], times_ns[0], times_ns[1], data)
            elif opcode == is_channel:
                channel = Channel.read(ReadDataStream(BytesIO(chunk[start:end])))
                if is_wanted(role := channel.metadata.get(ROLE_KEY, "")):
                    roles[channel_id] = role


def _chunks(part: Path) -> Iterator[bytes]:
    """Unpacked and checked. From the front, since a part that a crash ended has no index."""
    from mcap.data_stream import ReadDataStream
    from mcap.opcode import Opcode
    from mcap.records import Chunk
    from mcap.stream_reader import get_chunk_data_stream, read_magic

    with part.open("rb") as file:
        stream = ReadDataStream(file)
        read_magic(stream)
        while (opcode := stream.read1()) != Opcode.DATA_END:
            if (length := stream.read8()) > _MAX_RECORD_BYTES:
                raise ValueError("no record is this long")
            record = ReadDataStream(BytesIO(stream.read(length)))
            if opcode == Opcode.CHUNK:
                unpacked, size = get_chunk_data_stream(Chunk.read(record), validate_crc=True)
                yield unpacked.read(size)


_PREAMBLE_BYTES = 4
_TWIST_BYTES = 48


class _Fields:
    """Reads one field after another. Each is aligned to its own size."""

    def __init__(self, data: bytes) -> None:
        self._order = "<" if data[1] & 1 else ">"
        self._body, self._place = data[_PREAMBLE_BYTES:], 0

    def numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        start = self._take(struct.calcsize(code), count)
        return struct.unpack_from(f"{self._order}{count}{code}", self._body, start)

    def length(self) -> int:
        return int(self.numbers("I")[0])

    def text(self) -> str:
        start = self._take(1, self.length())
        return self._body[start : self._place - 1].decode(errors="replace")

    def doubles(self) -> Floats:
        count = self.length()
        start = self._take(8, count) if count else 0
        return np.frombuffer(self._body, f"{self._order}f8", count, start)

    def skip_header(self) -> None:
        self.numbers("I", 2)
        self.text()

    def _take(self, size: int, count: int) -> int:
        start = self._place + -self._place % size
        self._place = start + size * count
        return start


def text(data: bytes) -> str:
    """std_msgs/String."""
    return _Fields(data).text()


def number(data: bytes) -> float:
    """std_msgs/Float32."""
    return float(_Fields(data).numbers("f")[0])


def truth(data: bytes) -> bool:
    """std_msgs/Bool."""
    return bool(_Fields(data).numbers("B")[0])


def array(data: bytes) -> Floats:
    """std_msgs/Float64MultiArray."""
    fields = _Fields(data)
    for _ in range(fields.length()):
        fields.text()
        fields.numbers("I", 2)
    fields.length()
    return fields.doubles()


def velocity(data: bytes) -> tuple[float, float]:
    """Forward and turning speed of a geometry_msgs/Twist or TwistStamped."""
    fields = _Fields(data)
    if len(data) > _PREAMBLE_BYTES + _TWIST_BYTES + 8:
        fields.skip_header()
    twist = fields.numbers("d", 6)
    return twist[0], twist[5]


def pose(data: bytes) -> tuple[float, float, float]:
    """x, y and heading of a nav_msgs/Odometry."""
    fields = _Fields(data)
    fields.skip_header()
    fields.text()
    x_m, y_m, *_, turn_z, turn_w = fields.numbers("d", 7)
    return x_m, y_m, 2 * math.atan2(turn_z, turn_w)


def diagnostic_values(data: bytes) -> dict[str, str]:
    """The keys and values of the first status of a diagnostic_msgs/DiagnosticArray."""
    fields = _Fields(data)
    fields.skip_header()
    if not fields.length():
        return {}
    fields.numbers("B")
    for _ in ("name", "message", "hardware_id"):
        fields.text()
    # A drive has thousands of these, and most of their text is the same.
    return {intern(fields.text()): intern(fields.text()) for _ in range(fields.length())}


def status(data: bytes, kind: type[AnyStatus]) -> AnyStatus:
    """Raises ValueError."""
    return kind.from_json(text(data))


def statuses(
    messages: Iterable[Message], kind: type[AnyStatus]
) -> Iterator[tuple[Message, AnyStatus]]:
    """Without the malformed ones, which the nodes ignored too."""
    for message in messages:
        with suppress(ValueError, TypeError):
            yield message, status(message.data, kind)
