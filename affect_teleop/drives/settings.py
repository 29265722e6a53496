"""The recorder node's parameters."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecorderSettings:
    record: str = ""  # the drive's folder, which the launcher has made
    skip_topics: tuple[str, ...] = ()  # left out of the bag, such as simulator/markers
    source: str = ""  # as launched; it decides which topics carry the samples
    stamped: bool = False
