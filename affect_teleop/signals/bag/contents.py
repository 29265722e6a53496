"""rosbag2's `metadata.yaml`, in its version 8, which Jazzy and later read."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from affect_teleop import __version__
from affect_teleop.private_files import write_private
from affect_teleop.signals.bag.folder import FORMAT
from affect_teleop.signals.manifest import VERSION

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
