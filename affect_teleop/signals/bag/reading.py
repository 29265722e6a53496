"""The messages of a drive's bag, as far as each part is whole."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from affect_teleop.errors import import_extra
from affect_teleop.settings import require
from affect_teleop.signals.bag.folder import DriveFolder

ROLE_KEY = "affect_teleop_role"  # in a channel's metadata
_MAX_RECORD_BYTES = 2**28


class Message(NamedTuple):
    role: str  # the topic's name in the docs, whatever the namespace and remappings were
    received_ns: int
    published_ns: int
    data: bytes  # CDR


def read_messages(
    folder: DriveFolder, is_wanted: Callable[[str], bool], notes: list[str]
) -> dict[str, list[Message]]:
    """By role, in the order received. A role without messages gives an empty list."""
    import_extra("mcap", extra="record", purpose="reading a drive")
    from mcap.exceptions import McapError
    from zstandard import ZstdError

    require(bool(folder.parts()), f"{folder.root} holds no messages: it ended as it began")
    messages: dict[str, list[Message]] = defaultdict(list)
    for part in folder.parts():
        try:
            for message in _read_part(part, is_wanted):
                messages[message.role].append(message)
        except (McapError, ZstdError, struct.error, ValueError):
            notes.append(f"{part.name} is cut off or damaged: what follows that place is lost")
    return messages


def _read_part(part: Path, is_wanted: Callable[[str], bool]) -> Iterator[Message]:
    """From the front, since a part that a crash ended has no index."""
    from mcap import records
    from mcap.stream_reader import StreamReader

    roles: dict[int, str] = {}
    with part.open("rb") as file:
        reader = StreamReader(file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES)
        for record in reader.records:
            if isinstance(record, records.Message):
                if role := roles.get(record.channel_id):
                    yield Message(role, record.log_time, record.publish_time, record.data)
            elif isinstance(record, records.Channel):
                if is_wanted(role := record.metadata.get(ROLE_KEY, "")):
                    roles[record.id] = role
            elif isinstance(record, records.DataEnd):
                return
