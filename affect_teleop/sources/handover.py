"""The physiology node's logic: when to read the source, and what to say about each batch.

Puts each status together with its samples again, in whatever order DDS delivers them.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from affect_teleop.signals.recording import Floats
from affect_teleop.sources.settings import in_launch_words
from affect_teleop.sources.source import SLICE_SAMPLES, Batch, Samples, Source
from affect_teleop.status import ListenerStatus, SourceStatus

PATIENCE_S = 15.0  # with an engagement node that does not answer


@dataclass(frozen=True)
class Dispatch:
    """Publish the samples first, then the status."""

    samples: Samples
    status: SourceStatus
    notes: tuple[str, ...] = ()


class Sender:
    """Reads nothing before the engagement node listens, and catches up one slice per answer."""

    def __init__(self, source: Source, now_s: float) -> None:
        self._source = source
        self._listener = ListenerStatus()
        self._answered_s = now_s
        self._awaited_s = math.inf  # the next read waits until the listener has got this far
        self._slices: deque[Batch] = deque()  # of the latest read, still to be sent
        self._read_s = now_s
        self._status = SourceStatus(
            label=source.label,
            synthetic=source.is_synthetic,
            is_live=source.is_live,
            is_guided=source.baseline_s is None,
            is_behind=True,
        )

    def tick(self, now_s: float) -> Dispatch:
        is_patient = now_s - self._answered_s < PATIENCE_S
        if is_patient and (self._listener.until_s or 0.0) < self._awaited_s:
            return Dispatch({}, replace(self._status, marks={}, sent_s=now_s))
        return self._send(now_s)

    def answer(self, listener: ListenerStatus, now_s: float) -> Dispatch | None:
        is_new = listener.id != self._listener.id
        self._listener, self._answered_s = listener, now_s
        if is_new:
            self._slices.clear()
            self._source.resume(listener.until_s, listener.lead_s)
        is_ready = self._status.is_behind and (listener.until_s or 0.0) >= self._awaited_s
        return self._send(now_s) if is_new or is_ready else None

    def _send(self, now_s: float) -> Dispatch:
        if not self._slices:
            self._slices, self._read_s = deque(_sliced(self._source.read(now_s))), now_s
        batch = self._slices.popleft()
        self._awaited_s = batch.until_s if batch.is_behind else -math.inf
        samples = {name: pair for name, pair in batch.samples.items() if len(pair[0])}
        baseline_s = self._listener.baseline_s or list(self._source.baseline_s or ()) or None
        self._status = replace(
            self._status,
            phase=_phase(batch, baseline_s),
            baseline_s=baseline_s,
            prompt=self._listener.prompt,
            until_s=batch.until_s,
            marks={name: [times_s[0], times_s[-1]] for name, (times_s, _) in samples.items()},
            is_behind=batch.is_behind,
            current_from_s=batch.current_from_s,
            unbroken_from_s=batch.unbroken_from_s,
            faults={name: in_launch_words(fault) for name, fault in batch.faults.items()},
            sent_s=self._read_s,
            listener_id=self._listener.id,
        )
        return Dispatch(samples, self._status, tuple(map(in_launch_words, batch.notes)))


def _sliced(batch: Batch) -> list[Batch]:
    """A backlog in one piece would overflow the socket, and DDS takes seconds to send it again."""
    count = round(sum(len(times_s) for times_s, _ in batch.samples.values()) / SLICE_SAMPLES)
    if count < 2:
        return [batch]
    all_s = np.concatenate([times_s for times_s, _ in batch.samples.values()])
    cuts_s = np.quantile(all_s, np.arange(1, count) / count).tolist()
    slices = []
    for from_s, until_s in zip([-math.inf, *cuts_s], [*cuts_s, math.inf], strict=True):
        samples = {}
        for name, (times_s, values) in batch.samples.items():
            part = slice(*times_s.searchsorted([from_s, until_s]))
            samples[name] = times_s[part], values[part]
        slices.append(replace(batch, samples=samples, until_s=min(until_s, batch.until_s)))
    *early, last = slices
    return [*(replace(each, is_behind=True, has_ended=False, notes=()) for each in early), last]


def _phase(batch: Batch, baseline_s: list[float] | None) -> str:
    if batch.has_ended:
        return "ended"
    if baseline_s is None:
        return "waiting"
    return "baseline" if batch.until_s < baseline_s[1] else "running"


LOST_AFTER_S = 5.0  # DDS repeats a dropped message within 3 s
_MAX_MESSAGES = 2000  # per topic, as deep as the queues of DDS


class Inbox:
    def __init__(self) -> None:
        self._statuses: deque[tuple[float, SourceStatus]] = deque(maxlen=_MAX_MESSAGES)
        self._messages: dict[str, deque[tuple[Floats, Floats]]] = defaultdict(
            lambda: deque(maxlen=_MAX_MESSAGES)
        )

    @property
    def is_waiting(self) -> bool:
        return bool(self._statuses)

    def add_samples(self, channel: str, times_s: Floats, values: Floats) -> None:
        if len(times_s):
            self._messages[channel].append((times_s, values))

    def add_status(self, status: SourceStatus, now_s: float) -> None:
        self._statuses.append((now_s, status))

    def take(self, now_s: float) -> Iterator[tuple[SourceStatus, Samples]]:
        """The batches that are whole, or have waited too long, in the order they were sent."""
        while self._statuses:
            arrived_s, status = self._statuses[0]
            places = {}
            for channel, mark in status.marks.items():
                if (place := self._find(channel, mark)) is not None:
                    places[channel] = place
                elif now_s - arrived_s < LOST_AFTER_S:
                    return
            self._statuses.popleft()
            yield status, {channel: self._pop(channel, place) for channel, place in places.items()}

    def _find(self, channel: str, mark: list[float]) -> int | None:
        for place, (times_s, _) in enumerate(self._messages[channel]):
            if [times_s[0], times_s[-1]] == mark:
                return place
        return None

    def _pop(self, channel: str, place: int) -> tuple[Floats, Floats]:
        """Messages before it were meant for another listener, or come from another publisher."""
        for _ in range(place):
            self._messages[channel].popleft()
        return self._messages[channel].popleft()
