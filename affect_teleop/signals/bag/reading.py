"""The messages of a drive's bag, as far as each part is whole."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from affect_teleop.errors import import_extra
from affect_teleop.settings import require
from affect_teleop.signals.bag.folder import DriveFolder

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
