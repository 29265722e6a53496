"""The physiology node's logic: when to read the source, and what to say about each batch."""

import math
from dataclasses import dataclass, replace

from affect_teleop.signals.sources.settings import in_launch_words
from affect_teleop.signals.sources.source import Batch, Samples, Source
from affect_teleop.signals.sources.status import ListenerStatus, SourceStatus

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
            self._source.resume(listener.until_s)
        is_ready = self._status.is_behind and (listener.until_s or 0.0) >= self._awaited_s
        return self._send(now_s) if is_new or is_ready else None

    def _send(self, now_s: float) -> Dispatch:
        batch = self._source.read(now_s)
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
            sent_s=now_s,
            listener_id=self._listener.id,
        )
        return Dispatch(samples, self._status, tuple(map(in_launch_words, batch.notes)))


def _phase(batch: Batch, baseline_s: list[float] | None) -> str:
    if batch.has_ended:
        return "ended"
    if baseline_s is None:
        return "waiting"
    return "baseline" if batch.until_s < baseline_s[1] else "running"
