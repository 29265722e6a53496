"""The source of an engagement node that runs alone: whatever is published on `physiology/*`.

Any publisher is read as a live sensor is. If the publisher is our physiology node, its
`physiology/status` adds what samples cannot tell: whether they are synthetic or a replay, where the
baseline lies, and which sensors are at fault. Nothing is ever sent back.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from affect_teleop.signals.recording import Span
from affect_teleop.signals.timing import JUMP_BACK_S
from affect_teleop.sources.clocks import Timeline
from affect_teleop.sources.live import LiveSource, Transport
from affect_teleop.sources.source import SampleBatch, Stopwatch
from affect_teleop.status import SourceStatus

_STATUS_OVERDUE_S = 1.5
_GONE_AFTER_S = 3.0  # samples that come this long without a status have another publisher
_DRAIN_S = 0.5  # after a replay's end, its last samples may still be on their way


class AnnouncedSource(LiveSource):
    """The samples of a physiology node in another process, on that node's own clock."""

    def __init__(self, transport: Transport, status: SourceStatus, silence_s: float) -> None:
        span_s = (status.baseline_s[0], status.baseline_s[1]) if status.baseline_s else None
        super().__init__(transport, span_s, silence_s)
        self.label = status.label
        self.is_synthetic = status.synthetic
        self.is_live = status.is_live
        self._status = status
        self._status_arrival_s = -math.inf
        self._joined_s = status.until_s

    def is_continued_by(self, status: SourceStatus) -> bool:
        """Whether the status is of the same run, and not of a node that has started afresh."""
        is_same_source = (status.label, status.synthetic) == (self.label, self.is_synthetic)
        # A restarted live source reports time 0 until its first samples have been gathered.
        is_waiting = status.is_live and status.until_s == 0
        return is_same_source and (
            is_waiting or status.until_s > self._status.until_s - JUMP_BACK_S
        )

    def hear(self, status: SourceStatus, now_s: float) -> None:
        """Take in a status that continues this source."""
        self._status = replace(status, until_s=status.until_s or self._status.until_s)
        self._status_arrival_s = now_s

    def _start_timeline(self, first_stamp_s: float) -> Timeline:
        # The physiology node has dealt with jumps already, so any step ahead is a true gap.
        timeline = Timeline(replace(self._transport.clock_rules, jump_s=math.inf), self._silence_s)
        if self.baseline_s is None:
            # A guided rest begins with the first sample. So what the other node has kept from
            # earlier is left out: nobody had asked the operator to rest then.
            first_stamp_s = max(first_stamp_s, self._joined_s)
        elif first_stamp_s >= self.baseline_s[1]:
            self._notes.append("the baseline was over before this node began to listen")
        timeline.set_origin(0.0, first_stamp_s)
        return timeline

    def read(self, now_s: float) -> SampleBatch:
        batch = super().read(now_s)
        status = self._status
        batch = replace(
            batch,
            faults=batch.faults | status.faults,
            unbroken_from_s=max(batch.unbroken_from_s, status.unbroken_from_s),
        )
        if now_s - self._status_arrival_s > _STATUS_OVERDUE_S:
            # Without a status, nothing says that the sensors are sound, or whose samples these are.
            return replace(batch, current_from_s=math.inf)
        is_drained = self._timeline is not None and now_s - self._last_arrival_s > _DRAIN_S
        if status.phase == "ended" and is_drained:
            return replace(batch, until_s=status.until_s, has_ended=True, faults={})
        return batch


class PhysiologyListener:
    """Reads `physiology/*`, and follows who publishes there.

    Parameters
    ----------
    anybodys
        Receives the samples of any publisher.
    subscribe_to_ours
        Gives the transport for a physiology node whose setting `source` is the argument. It also
        receives what that node has kept for late joiners, such as the baseline.
    baseline_s, silence_s, stopwatch
        As for `LiveSource`.

    Attributes
    ----------
    source
        The source of the latest batch. It is a new object whenever the publisher is another.
    """

    def __init__(
        self,
        anybodys: Transport,
        subscribe_to_ours: Callable[[str], Transport],
        baseline_s: Span | None,
        silence_s: float,
        stopwatch: Stopwatch,
    ) -> None:
        self._anybodys = anybodys
        self._subscribe_to_ours = subscribe_to_ours
        self._baseline_s = baseline_s
        self._silence_s = silence_s
        self._stopwatch = stopwatch
        self._ours: Transport | None = None
        self._unannounced_since_s = math.inf
        self.source = self._anybodys_source()

    def _anybodys_source(self) -> LiveSource:
        return LiveSource(self._anybodys, self._baseline_s, self._silence_s, self._stopwatch)

    def hear_status(self, status: SourceStatus, now_s: float) -> None:
        """Take in a message of `physiology/status`."""
        source = self.source
        if not (isinstance(source, AnnouncedSource) and source.is_continued_by(status)):
            self._ours = self._subscribe_to_ours(status.source)
            self.source = source = AnnouncedSource(self._ours, status, self._silence_s)
            source.baseline_s = self._baseline_s or source.baseline_s
        source.hear(status, now_s)
        self._unannounced_since_s = math.inf

    def read(self, now_s: float) -> SampleBatch:
        """Give the new samples of `source`. Call this about ten times a second."""
        # Both transports may hear the same publisher. The one that is not in use is emptied.
        if not isinstance(self.source, AnnouncedSource):
            if self._ours:
                self._ours.poll(now_s)
        elif self._anybodys.poll(now_s).samples:
            self._unannounced_since_s = min(self._unannounced_since_s, now_s)
            if now_s - self._unannounced_since_s > _GONE_AFTER_S:
                self.source = self._anybodys_source()
        return self.source.read(now_s)

    def close(self) -> None:
        """Wait until what a restart needs is on disk."""
        self._stopwatch.close()
