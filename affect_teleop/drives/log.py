"""A recorded drive, read back. `time_s` counts from its first message."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from affect_teleop.bag import reading as decoding
from affect_teleop.bag.folder import DriveFolder
from affect_teleop.bag.reading import Message, stream_messages
from affect_teleop.drives.trial_store import Moment, load_journal
from affect_teleop.models.target import INDEX_SCALE
from affect_teleop.signals.recording import Floats
from affect_teleop.status import AnyStatus, BehaviorStatus, QualityStatus, SourceStatus, WorldStatus

Value = TypeVar("Value")

STEP_S = 0.1  # of the timeline


class Progress(NamedTuple):
    """What the timeline needs of a `WorldStatus`."""

    pose: tuple[float, ...]
    cans_delivered: int
    collisions: int


def _progress(data: bytes) -> Progress:
    world = decoding.status(data, WorldStatus)
    return Progress(tuple(world.pose), world.cans_delivered, world.collisions)


def _index(data: bytes) -> float:
    """A value outside the scale is unknown, as it was to the arbiter."""
    index, (low, high) = decoding.number(data), INDEX_SCALE
    return index if low <= index <= high else math.nan


# Messages are decoded as they are read, and only this much of each is kept.
_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "engagement": _index,
    "engagement/detail": decoding.diagnostic_values,
    "stress": decoding.number,
    "behavior/shadow": decoding.text,
    "speech": decoding.text,
    "hold": decoding.truth,
    "operator/cmd_vel": decoding.velocity,
    "cmd_vel": decoding.velocity,
    "odom": decoding.pose,
    SourceStatus.TOPIC: lambda data: decoding.status(data, SourceStatus).until_s,
    BehaviorStatus.TOPIC: lambda data: decoding.status(data, BehaviorStatus),
    QualityStatus.TOPIC: lambda data: decoding.status(data, QualityStatus),
    WorldStatus.TOPIC: _progress,
}
_FREQUENT = (WorldStatus.TOPIC, "operator/cmd_vel", "cmd_vel")
_TIMED_BY_SENDER = (SourceStatus.TOPIC, "engagement/detail")  # a late recorder hears them late


@dataclass(frozen=True)
class Series(Generic[Value]):
    times_s: Floats
    values: list[Value]

    def at(self, times_s: Floats, stale_after_s: float = math.inf) -> list[Value | None]:
        """The latest value at each time, or None where there was no recent one."""
        places = np.searchsorted(self.times_s, times_s, side="right")
        is_recent = times_s - np.append(-math.inf, self.times_s)[places] <= stale_after_s
        values = [None, *self.values]
        return [values[place] for place in (places * is_recent).tolist()]


class DriveLog:
    def __init__(self, root: Path) -> None:
        self.folder = DriveFolder(root)
        self.manifest = self.folder.manifest
        self.journal = load_journal(self.folder.journal)
        self.notes: list[str] = []
        self._times_ns: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._values: dict[str, list[Any]] = defaultdict(list)
        self._last: dict[str, bytes] = {}
        self._start_ns, end_ns = self._read()
        self.duration_s = (end_ns - self._start_ns) / 1e9
        self.behavior: Series[BehaviorStatus] = self.topic(BehaviorStatus.TOPIC)
        self.quality: Series[QualityStatus] = self.topic(QualityStatus.TOPIC)
        self.progress: Series[Progress] = self.topic(WorldStatus.TOPIC)
        self._signal_clock: Series[float] = self.topic(SourceStatus.TOPIC)

    @property
    def name(self) -> str:
        return self.folder.root.absolute().name

    @property
    def level_cuts(self) -> tuple[float, float]:
        """Where medium and high engagement began for this drive's arbiter."""
        status = self.behavior.values[-1] if self.behavior.values else BehaviorStatus()
        return status.low_below, status.high_from

    def topic(self, role: str) -> Series[Any]:
        times_ns = np.array(self._times_ns[role], dtype=np.int64)
        order, values = np.argsort(times_ns, kind="stable"), self._values[role]
        times_s = (times_ns[order] - self._start_ns) / 1e9
        return Series(times_s, [values[place] for place in order.tolist()])

    def last(self, kind: type[AnyStatus]) -> AnyStatus | None:
        data = self._last.get(kind.TOPIC)
        return decoding.status(data, kind) if data else None

    @cached_property
    def estimates(self) -> Series[dict[str, str]]:
        """One for each second of signal, as the engagement node first published it."""
        details, first_places = self.topic("engagement/detail"), {}
        for place, values in reversed(list(enumerate(details.values))):
            if "time_s" in values:
                first_places[values["time_s"]] = place
        places = sorted(first_places.values())
        return Series(details.times_s[places], [details.values[place] for place in places])

    def time_s(self, moment: Moment) -> float:
        return round(moment.unix_s - self._start_ns / 1e9, 3)

    def signal_s(self, times_s: Floats) -> Floats:
        """The same moments on the clock of the samples, estimates and labels."""
        clock = self._signal_clock
        if not clock.values:
            return np.full(len(times_s), math.nan)
        return np.interp(times_s, clock.times_s, clock.values).round(2)

    def _read(self) -> tuple[int, int]:
        """Gives the first and last time of arrival."""
        # Most topics repeat themselves, and their repetitions then share one value.
        decoders = {role: lru_cache(64)(decode) for role, decode in _DECODERS.items()}
        arrivals_ns = array("q")
        messages = stream_messages(self.folder, decoders.__contains__, self.notes)
        for role, received_ns, published_ns, data in _thinned(messages):
            arrivals_ns.append(received_ns)
            try:
                self._values[role].append(decoders[role](data))
            except (ValueError, TypeError):
                continue  # a malformed status, which the nodes ignored too
            self._times_ns[role].append(published_ns if role in _TIMED_BY_SENDER else received_ns)
            self._last[role] = data
        return min(arrivals_ns, default=0), max(arrivals_ns, default=0)


def _thinned(messages: Iterator[Message]) -> Iterator[Message]:
    """Of a frequent topic, the timeline shows only the last message of each step."""
    step_ns, first_ns = round(STEP_S * 1e9), 0
    waiting: dict[str, tuple[int, Message]] = {}
    for message in messages:
        first_ns = first_ns or message.received_ns
        if message.role not in _FREQUENT:
            yield message
            continue
        step = (first_ns - message.received_ns) // step_ns
        if (earlier := waiting.get(message.role)) and earlier[0] != step:
            yield earlier[1]
        waiting[message.role] = step, message
    yield from (message for _, message in waiting.values())
