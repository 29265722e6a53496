"""A recorded drive, read back. `time_s` counts from its first message."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from affect_teleop.signals.bag import decoding
from affect_teleop.signals.bag.folder import DriveFolder
from affect_teleop.signals.bag.reading import Message, read_messages
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.sources.status import SourceStatus
from affect_teleop.status import AnyStatus, BehaviorStatus, QualityStatus, WorldStatus
from affect_teleop.study.trials.journal import Moment, load_journal

Value = TypeVar("Value")

STEP_S = 0.1  # of the timeline

_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "engagement": decoding.number,
    "engagement/detail": decoding.diagnostic_values,
    "stress": decoding.number,
    "behavior/shadow": decoding.text,
    "speech": decoding.text,
    "hold": decoding.truth,
    "operator/cmd_vel": decoding.velocity,
    "cmd_vel": decoding.velocity,
    "odom": decoding.pose,
}
_STATUSES = (SourceStatus, BehaviorStatus, QualityStatus, WorldStatus)
_ROLES = {*_DECODERS, *(kind.TOPIC for kind in _STATUSES)}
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
        self._messages = read_messages(self.folder, _ROLES.__contains__, self.notes)
        spans = [(each[0].received_ns, each[-1].received_ns) for each in self._messages.values()]
        self._start_ns = min((first for first, _ in spans), default=0)
        self.duration_s = (max((last for _, last in spans), default=0) - self._start_ns) / 1e9
        for role in _FREQUENT:
            self._messages[role] = self._last_of_each_step(self._messages[role])
        self.source = self._statuses(SourceStatus)
        self.behavior = self._statuses(BehaviorStatus)
        self.quality = self._statuses(QualityStatus)
        self.world = self._statuses(WorldStatus)

    @property
    def name(self) -> str:
        return self.folder.root.absolute().name

    def topic(self, role: str) -> Series[Any]:
        return self._series([(each, _DECODERS[role](each.data)) for each in self._messages[role]])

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
        if not self.source.values:
            return np.full(len(times_s), math.nan)
        untils_s = [status.until_s for status in self.source.values]
        return np.interp(times_s, self.source.times_s, untils_s).round(2)

    def _last_of_each_step(self, messages: list[Message]) -> list[Message]:
        """Decoding is the slow part, and the timeline shows no others."""
        step_ns = round(STEP_S * 1e9)
        by_step = {(self._start_ns - each.received_ns) // step_ns: each for each in messages}
        return list(by_step.values())

    def _statuses(self, kind: type[AnyStatus]) -> Series[AnyStatus]:
        return self._series(list(decoding.statuses(self._messages[kind.TOPIC], kind)))

    def _series(self, decoded: list[tuple[Message, Value]]) -> Series[Value]:
        times_ns = [
            message.published_ns if message.role in _TIMED_BY_SENDER else message.received_ns
            for message, _ in decoded
        ]
        order = np.argsort(times_ns, kind="stable").tolist()
        times_s = (np.array(times_ns, dtype=np.int64)[order] - self._start_ns) / 1e9
        return Series(times_s, [decoded[place][1] for place in order])
