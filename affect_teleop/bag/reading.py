"""Reads the messages of a drive's bag, and decodes them.

Two libraries share the work. `mcap` reads each file from the front, so a file that was cut off
still gives all its whole chunks; the reader of `rosbags` refuses such a file, and drops the times
of publication. `rosbags` decodes the messages, two to four times as fast as `mcap-ros2-support`.
"""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from affect_teleop.bag.folder import ROLE_KEY, BagMessage, DriveFolder
from affect_teleop.errors import import_extra, require
from affect_teleop.status import AnyStatus

_MAX_RECORD_BYTES = 2**28  # a damaged length must not exhaust the memory

Message = BagMessage  # MOVED


def array(data: bytes) -> Any:  # MOVED
    return decode_cdr(data if len(data) > 20 else data[:16], "std_msgs/msg/Float64MultiArray").data


@cache
def _library(module: str) -> Any:
    return import_extra(module, extra="record", purpose="reading a drive")


def stream_messages(
    folder: DriveFolder, is_wanted: Callable[[str], bool], notes: list[str]
) -> Iterator[BagMessage]:
    """Give the messages of the roles that `is_wanted` accepts, in the order of the files.

    A part that is cut off or damaged is read up to its last whole chunk, and gets a line in
    `notes`.
    """
    library_errors = (_library("mcap.exceptions").McapError, _library("zstandard").ZstdError)
    require(bool(folder.parts()), f"{folder.root} holds no messages: it ended as it began")
    for part in folder.parts():
        try:
            yield from _read_part(part, is_wanted)
        except (*library_errors, struct.error, KeyError, ValueError, OverflowError, MemoryError):
            notes.append(f"{part.name} is cut off or damaged: what follows that place is lost")


def read_messages(
    folder: DriveFolder, is_wanted: Callable[[str], bool], notes: list[str]
) -> dict[str, list[BagMessage]]:
    """Collect what `stream_messages` gives, by role. A role without messages has an empty list."""
    messages: dict[str, list[BagMessage]] = defaultdict(list)
    for message in stream_messages(folder, is_wanted, notes):
        messages[message.role].append(message)
    return messages


def _read_part(part: Path, is_wanted: Callable[[str], bool]) -> Iterator[BagMessage]:
    records = _library("mcap.records")
    type_names: dict[int, str] = {}  # by the schema's id
    wanted: dict[int, tuple[str, str]] = {}  # the role and the type's name, by the channel's id
    with part.open("rb") as file:
        reader = _library("mcap.stream_reader").StreamReader(
            file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES
        )
        for record in reader.records:
            if isinstance(record, records.Message):
                if record.channel_id in wanted:
                    role, type_name = wanted[record.channel_id]
                    yield BagMessage(
                        role, record.log_time, record.publish_time, record.data, type_name
                    )
            elif isinstance(record, records.Schema):
                type_names[record.id] = record.name
            elif isinstance(record, records.Channel):
                role = record.metadata.get(ROLE_KEY, "")
                if is_wanted(role):
                    wanted[record.id] = (role, type_names[record.schema_id])
            elif isinstance(record, records.DataEnd):
                return  # only the index follows


@cache
def _standard_types() -> Any:
    """The definitions of the standard messages, which are the only ones that we record."""
    typesys = _library("rosbags.typesys")
    return typesys.get_typestore(typesys.Stores.ROS2_JAZZY)


def decode_cdr(data: bytes, type_name: str) -> Any:
    """Decode a message into an object with its ROS fields, or raise `ValueError`.

    An array of numbers becomes a numpy array.
    """
    try:
        return _standard_types().deserialize_cdr(data, type_name)
    except (_library("rosbags.serde").SerdeError, KeyError) as error:
        raise ValueError(f"this is no {type_name}: {error}") from None


def decode(message: BagMessage) -> Any:
    """Decode a message that was read from a bag, as `decode_cdr` does."""
    return decode_cdr(message.data, message.type_name)


def statuses(
    messages: Iterable[BagMessage], kind: type[AnyStatus]
) -> Iterator[tuple[BagMessage, AnyStatus]]:
    """Give each message with the status that its JSON holds.

    Malformed ones are left out, since the nodes ignored them too. A field that an older release
    did not send takes its default, and one that this release no longer has is ignored.
    """
    for message in messages:
        try:
            status = kind.from_json(decode(message).data)
        except ValueError:
            continue
        yield message, status
