"""A source that reads an operator's sensors as they send."""

import math
import time
from typing import Protocol

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.sources.repeats import BeatFilter, FreezeWatch
from affect_teleop.signals.sources.source import Batch, Origin, Span
from affect_teleop.signals.sources.stopwatch import Stopwatch
from affect_teleop.signals.sources.timeline import EVENT_CHANNEL, Timeline, joined
from affect_teleop.signals.sources.wiring import Chunk, Delivery, Wiring

_GATHER_S = 1.0  # the first channel to be heard is not always the first to start
_CURRENT_S = 1.0
_SAME_CLOCK_S = 600.0


class Feed(Protocol):
    label: str
    is_realtime: bool  # false where a publisher may also play a file, with the file's times
    wiring: Wiring

    def poll(self, now_s: float) -> Delivery: ...

    def close(self) -> None: ...


class LiveSource:
    is_synthetic = False
    is_live = True
    channels = tuple(CHANNELS)

    def __init__(
        self, feed: Feed, baseline_s: Span | None, silence_s: float, stopwatch: Stopwatch
    ) -> None:
        self._feed = feed
        self.label = feed.label
        self.baseline_s = baseline_s
        self._silence_s = silence_s
        self._stopwatch = stopwatch
        self._timeline: Timeline | None = None
        self._resume_s = 0.0
        self._gathered: list[Chunk] = []
        self._first_heard_s = math.inf
        self._heard_s = -math.inf
        self._current_from_s = 0.0
        self._beat_filter = BeatFilter()
        self._freeze_watch = FreezeWatch()

    def read(self, now_s: float) -> Batch:
        delivery = self._feed.poll(now_s)
        if self._timeline is None:
            self._gathered += delivery.chunks
            if self._gathered:
                self._first_heard_s = min(self._first_heard_s, now_s)
            if now_s - self._first_heard_s < _GATHER_S:
                return Batch({}, 0.0, faults=delivery.faults, notes=tuple(delivery.notes))
            delivery.chunks, self._gathered = self._gathered, []
            self._timeline = self._start(delivery, now_s)
        return self._place(delivery, self._timeline, now_s)

    def _start(self, delivery: Delivery, now_s: float) -> Timeline:
        start_s = math.ceil(max(self._resume_s, self._stopwatch.elapsed_s(now_s)))
        self._stopwatch.start(now_s)
        first_s = min(float(stamps[0]) for _, stamps, _ in delivery.chunks)
        timeline = Timeline(
            self._silence_s,
            is_realtime=self._feed.is_realtime,
            is_unix_time=abs(first_s - time.time()) < _SAME_CLOCK_S,
            start_s=start_s,
        )
        is_on_senders_clock = False
        if self.baseline_s and not start_s:
            is_on_senders_clock = not self._feed.is_realtime and 0 <= first_s < self.baseline_s[1]
            origin = "the publisher's time 0" if is_on_senders_clock else "the first sample"
            delivery.notes.append(f"times and the baseline count from {origin}")
        timeline.set_origin(0.0 if is_on_senders_clock else first_s, first_s)
        return timeline

    def _place(self, delivery: Delivery, timeline: Timeline, now_s: float) -> Batch:
        unbroken_from_s = timeline.unbroken_from_s
        for channel in delivery.reconnected:
            timeline.reconnect(channel)
        for chunk in delivery.chunks:
            if chunk[0] != EVENT_CHANNEL:
                timeline.add(*chunk, now_s)
        # Beats go last: only the other channels can show that a long pause in them is no jump.
        if beats := self._beats(delivery):
            timeline.add(*beats, now_s)
        if timeline.unbroken_from_s > unbroken_from_s:
            delivery.notes.append("a sender's clock jumped: features start afresh")
        if delivery.chunks:
            if now_s - self._heard_s > self._silence_s:  # a backlog, after a stall there or here
                self._current_from_s = timeline.latest_s - _CURRENT_S
            self._heard_s = now_s
        samples = self._freeze_watch.without_frozen(timeline.take(now_s))
        return Batch(
            samples,
            timeline.until_s,
            current_from_s=self._current_from_s,
            unbroken_from_s=timeline.unbroken_from_s,
            faults=self._faults(timeline, now_s) | delivery.faults,
            notes=tuple(delivery.notes),
        )

    def _faults(self, timeline: Timeline, now_s: float) -> dict[str, str]:
        faults = self._freeze_watch.faults | timeline.faults(now_s)
        if self._beat_filter.fault:
            faults[EVENT_CHANNEL] = self._beat_filter.fault
        elif faults and timeline.channels - faults.keys() == {EVENT_CHANNEL}:
            faults[EVENT_CHANNEL] = "every other channel has failed"  # its own silence says nothing
        return faults

    def _beats(self, delivery: Delivery) -> Chunk | None:
        pieces = [chunk[1:] for chunk in delivery.chunks if chunk[0] == EVENT_CHANNEL]
        if not pieces:
            return None
        was_held = self._beat_filter.is_held
        stamps, intervals_ms = self._beat_filter.beats(*joined(pieces))
        if self._beat_filter.is_held and not was_held:
            delivery.notes.append("ibi repeats its values between beats: each change is one beat")
        return (EVENT_CHANNEL, stamps, intervals_ms) if len(stamps) else None

    def resume(self, from_s: float | None, lead_s: float) -> None:
        self._resume_s = from_s or 0.0

    def origins(self) -> dict[str, Origin]:
        return self._feed.wiring.origins()

    def close(self) -> None:
        self._feed.close()
