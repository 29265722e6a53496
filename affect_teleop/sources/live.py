"""A source that reads an operator's sensors as they send.

Values that a sender repeats instead of measuring them anew.
"""

import math
import time
from typing import Protocol

import numpy as np

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats, Span
from affect_teleop.sources.clocks import EVENT_CHANNEL, Timeline, joined
from affect_teleop.sources.source import Batch, Origin, Samples, Stopwatch
from affect_teleop.sources.streams import ChannelMap, Chunk, Delivery

_SURPLUS_S = 5.0  # a strap's intervals come up to 4 s late, and then together
_MOST_CREDIT_S = 30.0  # the longest stall whose backlog is not taken for repeats
_CLOCK_ALLOWANCE = 1.05
_LONGEST_BEAT_S = 2.0  # a longer interval spans beats that were missed
_NEVER_STILL = ("ecg", "icg", "ppg", "pcg")
_STUCK_S = 2.0
_TOGETHER_S = 1.0


class _Surplus:
    """By how much intervals have lately outrun the time in which they came."""

    def __init__(self) -> None:
        self._surplus_s = 0.0
        self._stamp_s = math.inf

    def is_too_much(self, stamps: Floats, intervals_ms: Floats) -> bool:
        for stamp_s, interval_ms in zip(stamps.tolist(), intervals_ms.tolist(), strict=True):
            passed_s = _CLOCK_ALLOWANCE * max(stamp_s - self._stamp_s, 0.0)
            surplus_s = self._surplus_s + min(interval_ms / 1000, _LONGEST_BEAT_S) - passed_s
            self._surplus_s = min(max(surplus_s, -_MOST_CREDIT_S), 2 * _SURPLUS_S)
            self._stamp_s = stamp_s
        return self._surplus_s > _SURPLUS_S


class BeatFilter:
    """One interval for each beat, from a sender that may hold the latest or fill in zeros.

    Equal neighbours are common among real beats, so they count until there are more than fit.
    """

    def __init__(self) -> None:
        self.is_held = False
        self.fault = ""
        self._sent, self._kept = _Surplus(), _Surplus()
        self._latest_ms = math.nan

    def beats(self, stamps: Floats, intervals_ms: Floats) -> tuple[Floats, Floats]:
        is_beat = intervals_ms > 0
        stamps, intervals_ms = stamps[is_beat], intervals_ms[is_beat]
        self.is_held = self.is_held or self._sent.is_too_much(stamps, intervals_ms)
        series_ms = np.concatenate([[self._latest_ms], intervals_ms])
        self._latest_ms = series_ms[-1]
        if not self.is_held:
            return stamps, intervals_ms
        is_new = series_ms[1:] != series_ms[:-1]
        stamps, intervals_ms = stamps[is_new], intervals_ms[is_new]
        if self._kept.is_too_much(stamps, intervals_ms):
            self.fault = (
                "more intervals come than fit in their time, as from a resampled curve: "
                "send one for each beat, or leave them out with --channel ibi=none"
            )
            return stamps[:0], intervals_ms[:0]
        self.fault = ""
        return stamps, intervals_ms


class FreezeWatch:
    """A sender that has lost its device may go on with the last reading of every channel.

    Skin and temperature can truly rest for a minute, but the heart's waves never do: what stopped
    moving along with such a wave is frozen too.
    """

    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self._latest: dict[str, tuple[float, float]] = {}  # time and value
        self._moved_s: dict[str, float] = {}

    def without_frozen(self, samples: Samples) -> Samples:
        """Frozen samples become missing ones."""
        for channel, (times_s, values) in samples.items():
            if len(values):
                before = self._latest[channel][1] if channel in self._latest else math.nan
                moves = np.flatnonzero(values != np.concatenate([[before], values[:-1]]))
                if len(moves):
                    self._moved_s[channel] = times_s[moves[-1]]
                self._latest[channel] = times_s[-1], values[-1]
        still_since_s = {
            channel: moved_s
            for channel, moved_s in self._moved_s.items()
            if self._latest[channel][0] - moved_s >= _STUCK_S
        }
        stopped_s = max(still_since_s.get(channel, -math.inf) for channel in _NEVER_STILL)
        self.faults = {
            channel: "stuck on one value: check the sensor, and that the sender still hears it"
            for channel, since_s in still_since_s.items()
            # Signal quality has better words for zeros.
            if since_s <= stopped_s + _TOGETHER_S and self._latest[channel][1] != 0
        }
        for channel in self.faults.keys() & samples.keys():
            times_s, values = samples[channel]
            is_frozen = times_s >= still_since_s[channel] + _STUCK_S
            samples[channel] = times_s, np.where(is_frozen, np.nan, values)
        return samples


_GATHER_S = 1.0  # the first channel to be heard is not always the first to start
_CURRENT_S = 1.0
_SAME_CLOCK_S = 600.0


class Transport(Protocol):
    label: str
    is_realtime: bool  # false where a publisher may also play a file, with the file's times
    wiring: ChannelMap

    def poll(self, now_s: float) -> Delivery: ...

    def close(self) -> None: ...


class LiveSource:
    is_synthetic = False
    is_live = True
    channels = tuple(CHANNELS)

    def __init__(
        self, feed: Transport, baseline_s: Span | None, silence_s: float, stopwatch: Stopwatch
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
