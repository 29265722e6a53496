"""The source that reads an operator's sensors as they send, through any transport."""

import math
import time
from dataclasses import replace
from typing import Protocol

import numpy as np

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.intervals import HELD_INTERVALS_NOTE, BeatFilter
from affect_teleop.signals.recording import Span
from affect_teleop.signals.stuck import StuckTimer
from affect_teleop.sources.clocks import BEAT_CHANNEL, ClockRules, Timeline
from affect_teleop.sources.source import (
    ChannelOrigin,
    ChannelSamples,
    SampleBatch,
    Stopwatch,
    join_samples,
)
from affect_teleop.sources.streams import ChannelMap

_GATHER_S = 1.0  # the first channel to be heard is not always the one with the earliest sample
_CURRENT_S = 1.0  # of a backlog, only this much at its end is about the present
_UNIX_TIME_WITHIN_S = 600.0  # stamps this near to the present Unix time are taken to be on it
_UNIX_TIME_LATE_S = 10.0  # a publisher on Unix time may then fall this far behind
_STOPWATCH_LEAD_S = 1.0


class Transport(Protocol):
    """Receives samples from senders of one kind: LSL, a serial port, or ROS topics."""

    label: str
    clock_rules: ClockRules
    channel_map: ChannelMap

    def poll(self, now_s: float) -> SampleBatch:
        """Give what has arrived, in our channels and units but with the senders' stamps."""

    def close(self) -> None:
        """Release the devices and threads."""


class LiveSource:
    """Puts a transport's samples on one timeline, and names the channels that are at fault."""

    is_synthetic = False
    is_live = True
    channels = tuple(CHANNELS)

    def __init__(
        self,
        transport: Transport,
        baseline_s: Span | None,
        silence_s: float,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self.label = transport.label
        self.baseline_s = baseline_s
        self._transport = transport
        self._silence_s = silence_s
        self._stopwatch = stopwatch or Stopwatch()
        self._timeline: Timeline | None = None  # made once the first samples are gathered
        self._gathered: list[ChannelSamples] = []
        self._columns = transport.channel_map.columns
        self._first_arrival_s = math.inf
        self._last_arrival_s = -math.inf
        self._backlog_ends_s: float | None = None
        self._current_from_s = 0.0
        self._beat_filter = BeatFilter()
        self._frozen = FrozenChannels()
        self._notes: list[str] = []

    def read(self, now_s: float) -> SampleBatch:
        arrived = self._transport.poll(now_s)
        self._notes = list(arrived.notes)
        stamped = arrived.samples
        if self._timeline is None:
            stamped = self._gather(stamped, now_s)
            if not stamped:
                return replace(arrived, samples={})
            first_stamp_s = min(float(stamps_s[0]) for stamps_s, _ in stamped.values())
            self._timeline = self._start_timeline(first_stamp_s)
        timeline = self._timeline
        self._add(timeline, stamped, now_s)
        self._follow_backlog(timeline, now_s, has_samples=bool(stamped))
        samples = self._frozen.blanked(timeline.take(now_s))
        # A restarted source starts at the stopwatch's time, and times must never go back. So the
        # stopwatch is kept ahead of a sender that runs fast.
        if timeline.latest_s > self._stopwatch.elapsed_s(now_s):
            self._stopwatch.set(timeline.latest_s + _STOPWATCH_LEAD_S, now_s)
        return SampleBatch(
            samples,
            timeline.until_s,
            current_from_s=self._current_from_s,
            unbroken_from_s=timeline.unbroken_from_s,
            faults=self._faults(timeline, now_s) | arrived.faults,
            notes=tuple(self._notes),
        )

    def _gather(self, stamped: ChannelSamples, now_s: float) -> ChannelSamples:
        """Hold the first samples back until all channels have had time to be heard."""
        if stamped:
            self._gathered.append(stamped)
            self._first_arrival_s = min(self._first_arrival_s, now_s)
        if now_s - self._first_arrival_s < _GATHER_S:
            return {}
        gathered, self._gathered = self._gathered, []
        return join_samples(gathered)

    def _start_timeline(self, first_stamp_s: float) -> Timeline:
        start_s = math.ceil(self._stopwatch.elapsed_s(self._first_arrival_s))  # 0 but on a restart
        self._stopwatch.start(self._first_arrival_s)
        rules = self._transport.clock_rules
        if abs(first_stamp_s - time.time()) < _UNIX_TIME_WITHIN_S:
            rules = replace(rules, late_s=_UNIX_TIME_LATE_S)
        origin_stamp_s = first_stamp_s
        if self.baseline_s and not start_s:
            # A publisher that plays a file keeps the file's times, and so does the user's baseline.
            is_file_time = not rules.is_realtime and 0 <= first_stamp_s < self.baseline_s[1]
            origin_stamp_s = 0.0 if is_file_time else first_stamp_s
            origin = "the publisher's time 0" if is_file_time else "the first sample"
            self._notes.append(f"times and the baseline count from {origin}")
        timeline = Timeline(rules, self._silence_s, start_s)
        timeline.set_origin(origin_stamp_s, first_stamp_s)
        return timeline

    def _add(self, timeline: Timeline, stamped: ChannelSamples, now_s: float) -> None:
        columns_before, self._columns = self._columns, self._transport.channel_map.columns
        for channel, column in self._columns.items():
            if columns_before.get(channel) != column:
                timeline.reconnect(channel)
        unbroken_from_s = timeline.unbroken_from_s
        for channel, (stamps_s, values) in stamped.items():
            if channel != BEAT_CHANNEL:
                timeline.add(channel, stamps_s, values, now_s)
        # Beats go last, as only the other channels can show that a long pause in them is no jump.
        if BEAT_CHANNEL in stamped:
            was_held = self._beat_filter.is_held
            stamps_s, intervals_ms = self._beat_filter.beats(*stamped[BEAT_CHANNEL])
            if self._beat_filter.is_held and not was_held:
                self._notes.append(HELD_INTERVALS_NOTE)
            if len(stamps_s):
                timeline.add(BEAT_CHANNEL, stamps_s, intervals_ms, now_s)
        if timeline.unbroken_from_s > unbroken_from_s:
            self._notes.append("a sender's clock jumped: features start afresh")

    def _follow_backlog(self, timeline: Timeline, now_s: float, *, has_samples: bool) -> None:
        """After a stall, at the sender or in this process, what comes first is old."""
        if has_samples:
            if now_s - self._last_arrival_s > self._silence_s:
                # A realtime sender counts as late until it has caught up. A publisher's backlog
                # looks like a fast replay, so it is given time to come in.
                wait_s = 0.0 if self._transport.clock_rules.is_realtime else self._silence_s
                self._backlog_ends_s = now_s + wait_s
                self._current_from_s = math.inf
            self._last_arrival_s = now_s
        if self._backlog_ends_s is not None and now_s >= self._backlog_ends_s:
            self._backlog_ends_s = None
            self._current_from_s = timeline.latest_s - _CURRENT_S

    def _faults(self, timeline: Timeline, now_s: float) -> dict[str, str]:
        faults = self._frozen.faults | timeline.faults(now_s)
        if self._beat_filter.reason:
            faults[BEAT_CHANNEL] = self._beat_filter.reason
        elif faults and timeline.channels - faults.keys() == {BEAT_CHANNEL}:
            faults[BEAT_CHANNEL] = "every other channel has failed"  # its own silence says nothing
        return faults

    def rewind(self) -> None:
        """Do nothing: what a sensor has sent cannot be had again."""

    def origins(self) -> dict[str, ChannelOrigin]:
        return self._transport.channel_map.origins()

    def close(self) -> None:
        self._transport.close()
        self._stopwatch.close()


_HEART_WAVES = ("ecg", "icg", "ppg", "pcg")
_FROZEN_AFTER_S = 2.0
_TOGETHER_S = 1.0  # channels that stop within this time of each other have stopped together
_FROZEN_FAULT = "stuck on one value: check the sensor, and that the sender still hears it"


class FrozenChannels:
    """Notices a sender that has lost its device, but goes on with each channel's last reading.

    Skin conductance and temperature can truly rest for a minute, but the heart's waves never do.
    So a channel is frozen if it has not moved since such a wave stopped moving.
    """

    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self._timers: dict[str, StuckTimer] = {}
        self._stuck: set[str] = set()

    def blanked(self, samples: ChannelSamples) -> ChannelSamples:
        """The samples, with NaN in place of those that are frozen. This also updates `faults`."""
        for channel, (times_s, values) in samples.items():
            if len(values):
                timer = self._timers.setdefault(channel, StuckTimer())
                if timer.update(values, times_s)[-1] >= _FROZEN_AFTER_S:
                    self._stuck.add(channel)
                else:
                    self._stuck.discard(channel)
        stuck_since_s = {channel: self._timers[channel].stuck_since_s for channel in self._stuck}
        heart_stopped_s = max(stuck_since_s.get(wave, -math.inf) for wave in _HEART_WAVES)
        self.faults = {
            channel: _FROZEN_FAULT
            for channel, since_s in sorted(stuck_since_s.items())
            # Zeros are left to the signal quality rules, which have a better explanation for them.
            if since_s <= heart_stopped_s + _TOGETHER_S and self._timers[channel].latest_value != 0
        }
        blanked = dict(samples)
        for channel in self.faults.keys() & samples.keys():
            times_s, values = samples[channel]
            is_frozen = times_s >= stuck_since_s[channel] + _FROZEN_AFTER_S
            blanked[channel] = times_s, np.where(is_frozen, np.nan, values)
        return blanked
