"""Adds one part to a drive's bag.

rosbag2's `metadata.yaml`, in its version 8, which Jazzy and later read.

An MCAP file that is whole on disk at all times, so that any reader opens it after a crash.
"""

import errno
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from affect_teleop import __version__
from affect_teleop.bag.folder import FORMAT, DriveFolder
from affect_teleop.bag.reading import ROLE_KEY, Message
from affect_teleop.storage import VERSION, write_private

_ROOT = "rosbag2_bagfile_information"


@dataclass(frozen=True)
class Topic:
    name: str  # with its namespace, and as remapped
    type: str
    definition: str  # as ros2msg: its fields, then those of each type that it uses
    type_hash: str = ""
    offered_qos: str = ""  # a YAML list of its publishers' profiles


class Contents:
    """Goes on from what an earlier recorder wrote."""

    def __init__(self, path: Path) -> None:
        self._path = path
        earlier = yaml.safe_load(path.read_bytes())[_ROOT] if path.exists() else {}
        self._files = {file["path"]: file for file in earlier.get("files", [])}
        self._topics = {
            entry["topic_metadata"]["name"]: entry
            for entry in earlier.get("topics_with_message_count", [])
        }

    @property
    def end_ns(self) -> int:
        return max((_span_ns(file)[1] for file in self._files.values()), default=0)

    def list_topic(self, topic: Topic) -> dict[str, str]:
        """Its entry, which stays as it was first listed."""
        described = {
            "name": topic.name,
            "type": topic.type,
            "serialization_format": "cdr",
            "offered_qos_profiles": topic.offered_qos,
            "type_description_hash": topic.type_hash,
        }
        entry = {"topic_metadata": described, "message_count": 0}
        return dict(self._topics.setdefault(topic.name, entry)["topic_metadata"])

    def count(self, part: str, topic_names: list[str], first_ns: int, last_ns: int) -> None:
        """Messages that were added to a part, by the topic of each."""
        for name in topic_names:
            self._topics[name]["message_count"] += 1
        total = len(topic_names)
        if known := self._files.get(part):
            start_ns, end_ns = _span_ns(known)
            first_ns, last_ns = min(first_ns, start_ns), max(last_ns, end_ns)
            total += known["message_count"]
        self._files[part] = {"path": part} | _extent(first_ns, last_ns, total)

    def save(self) -> None:
        files = self._files.values()
        start_ns = min((_span_ns(file)[0] for file in files), default=0)
        information = {
            "version": 8,
            "storage_identifier": "mcap",
            **_extent(start_ns, self.end_ns, sum(file["message_count"] for file in files)),
            "topics_with_message_count": list(self._topics.values()),
            "compression_format": "",  # MCAP compresses inside its files
            "compression_mode": "",
            "relative_file_paths": list(self._files),
            "files": list(files),
            "custom_data": {"format": f"{FORMAT} {VERSION}", "affect_teleop": __version__},
            "ros_distro": os.environ.get("ROS_DISTRO", ""),
        }
        text = yaml.dump({_ROOT: information}, Dumper=yaml.CSafeDumper, sort_keys=False)
        write_private(self._path, text)


def _extent(start_ns: int, end_ns: int, message_count: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start_ns},
        "duration": {"nanoseconds": end_ns - start_ns},
        "message_count": message_count,
    }


def _span_ns(file: dict[str, Any]) -> tuple[int, int]:
    start_ns = file["starting_time"]["nanoseconds_since_epoch"]
    return start_ns, start_ns + file["duration"]["nanoseconds"]


_SPARE_BYTES = 2**17  # left free on the disk, for the ratings and the table of contents


def _ending_without_index() -> bytes:
    records = RecordBuilder()
    DataEnd(data_section_crc=0).write(records)
    Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(records)
    return bytes(records.end() + MCAP0_MAGIC)


_SEAL = _ending_without_index()


class SealedFile:
    """The stream of an MCAP writer. Bytes wait in memory until `commit` has stored them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.waiting = bytearray()
        self._stored_bytes = 0  # without the seal

    def write(self, data: bytes) -> None:
        self.waiting += data

    def tell(self) -> int:
        return self._stored_bytes + len(self.waiting)

    def flush(self) -> None:
        """Only `commit` touches the disk."""

    def commit(self, *, is_finished: bool = False) -> None:
        """On an OSError the file is as it was, and the bytes go on waiting."""
        if shutil.disk_usage(self.path.parent).free < len(self.waiting) + _SPARE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        data = bytes(self.waiting) + (b"" if is_finished else _SEAL)
        if self._stored_bytes:
            self._extend(data)
        else:
            self._create(data)
        self._stored_bytes += len(self.waiting)
        self.waiting.clear()

    def _create(self, data: bytes) -> None:
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
        except OSError:
            self.path.unlink()
            raise

    def _extend(self, data: bytes) -> None:
        """The old seal is overwritten last, once all that follows it has found room."""
        try:
            with self.path.open("r+b") as file:
                file.seek(self._stored_bytes + len(_SEAL))
                file.write(data[len(_SEAL) :])
                file.seek(self._stored_bytes)
                file.write(data[: len(_SEAL)])
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            os.truncate(self.path, self._stored_bytes + len(_SEAL))
            raise


_MAX_WAITING_BYTES = 200 * 10**6  # hours of a drive
_OVERLAP_NS = 10**9  # an earlier recorder may have missed what was under way when it died


class BagWriter:
    def __init__(self, folder: DriveFolder, describe: Callable[[str], Topic]) -> None:
        """`describe` is asked once for each role, after its first message."""
        self._claim = folder.claim()
        self._describe = describe
        self._contents = Contents(folder.contents)
        self._recorded_until_ns = self._contents.end_ns - _OVERLAP_NS
        self._file = SealedFile(folder.next_part())
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2")
        self._messages: list[Message] = []
        self._latest_ns: dict[str, int] = {}  # by role
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, tuple[int, str]] = {}  # by role: its id, and its topic's name

    def add(self, message: Message) -> None:
        """DDS delivers in order, but a message that it had to repeat is stamped after the next."""
        latest_ns = self._latest_ns.get(message.role, 0)
        if message.received_ns <= latest_ns:
            message = message._replace(received_ns=latest_ns + 1)
        self._latest_ns[message.role] = message.received_ns
        self._messages.append(message)

    def add_kept(self, message: Message) -> None:
        """For a topic that sends its past to a new subscriber: an earlier part may hold it."""
        if message.published_ns >= self._recorded_until_ns:
            self.add(message)

    def commit(self) -> None:
        """Store what was added. After an OSError it is kept in memory for the next try."""
        self._encode()
        self._writer.flush()
        if self._channels:
            self._file.commit()
            self._contents.save()

    def close(self) -> None:
        """Also writes the part's index."""
        with self._claim:
            self.commit()
            if self._channels:
                self._writer.finish()
                self._file.commit(is_finished=True)

    def _encode(self) -> None:
        messages, self._messages = self._messages, []
        if not messages or len(self._file.waiting) > _MAX_WAITING_BYTES:
            return
        messages.sort(key=lambda message: message.received_ns)
        names = []
        for role, received_ns, published_ns, data in messages:
            channel, name = self._channels.get(role) or self._register(role)
            self._writer.add_message(channel, received_ns, data, published_ns)
            names.append(name)
        first_ns, last_ns = messages[0].received_ns, messages[-1].received_ns
        self._contents.count(self._file.path.name, names, first_ns, last_ns)

    def _register(self, role: str) -> tuple[int, str]:
        topic = self._describe(role)
        if topic.type not in self._schemas:
            self._schemas[topic.type] = self._writer.register_schema(
                topic.type, "ros2msg", topic.definition.encode()
            )
        listed = self._contents.list_topic(topic)
        metadata = {
            "offered_qos_profiles": listed["offered_qos_profiles"],
            "topic_type_hash": listed["type_description_hash"],
            ROLE_KEY: role,
        }
        channel = self._writer.register_channel(
            topic.name, "cdr", self._schemas[topic.type], metadata
        )
        self._channels[role] = channel, topic.name
        return self._channels[role]
