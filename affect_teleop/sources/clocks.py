"""Gives live samples their times, whatever the senders' clocks do.

There are two steps. A `SampleClock` evens out the stamps of one stream, since many senders stamp a
sample when they send it and not when it was taken. The `Timeline` then puts all channels on one
clock that only rises, and notices senders that are silent or late.
"""

import math
from dataclasses import dataclass

import numpy as np

from affect_teleop.signals.recording import Floats
from affect_teleop.signals.timing import (
    JUMP_BACK_S,
    LONGEST_WAIT_S,
    SHORTEST_GAP_S,
    find_bursts,
    find_jumps,
)
from affect_teleop.sources.source import ChannelSamples, join_samples

_RATE_TOLERANCE = 0.03  # a declared rate that is further than this from the measured one is wrong
_MEASURE_S = 3.0  # a stream's rate is measured over this long, before its first samples pass
_MOST_HELD_SAMPLES = 200_000
_SETTLE_S = 10.0  # a timing error is worked off over this long
_TRUST_S = 30.0  # a declared rate that proves right weighs as much as a measurement this long
_EVEN_STEP_SHARE = 0.9  # in evenly stamped samples, no step is shorter than this share of a period


def is_same_rate(declared_hz: float, measured_hz: float) -> bool:
    """Whether the two agree as well as a device's clock can be expected to."""
    return abs(declared_hz / measured_hz - 1) < _RATE_TOLERANCE


class SampleClock:
    """Turns the stamps of a regular stream into the times at which its samples were taken.

    Evenly spaced stamps pass as they are, with their gaps and jumps. Stamps of sending or arrival
    come in bursts, and those samples are spaced evenly at the measured rate. When the count of
    samples and their stamps disagree, the samples are held back. Either the rest of a burst then
    comes, or samples were lost and the rate is measured afresh after the gap.
    """

    def __init__(self, declared_hz: float = 0.0) -> None:
        self._declared_hz = declared_hz
        self._held_stamps_s = np.empty(0)
        self._held_rows: list[Floats] = []
        self._has_even_stamps = False
        self._last_time_s = 0.0
        # The period is the mean over so many seconds and samples. It is 0 until it is measured.
        self._period_s = 0.0
        self._measured_s = 0.0
        self._measured_count = 0.0

    @property
    def rate_hz(self) -> float | None:
        """The rate as measured so far."""
        return 1 / self._period_s if self._period_s else None

    def time(self, stamps_s: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """Add samples, and give the times and rows of those that can be timed by now."""
        if len(self._held_stamps_s) > _MOST_HELD_SAMPLES:  # the sender's stamps stand still
            self._drop_held()
        self._held_stamps_s = np.concatenate([self._held_stamps_s, stamps_s])
        self._held_rows.append(rows)
        times_s = self._continue_stretch() if self._period_s else None
        if times_s is None:
            times_s = self._start_stretch()
        if times_s is None:
            return stamps_s[:0], rows[:0]
        timed_rows = np.concatenate(self._held_rows)
        self._drop_held()
        self._last_time_s = times_s[-1]
        return times_s, timed_rows

    def _drop_held(self) -> None:
        self._held_stamps_s = np.empty(0)
        self._held_rows = []

    def _continue_stretch(self) -> Floats | None:
        """The times of the held samples, or None if they do not follow on from the last."""
        stamps_s = self._held_stamps_s
        if self._has_even_stamps:
            steps_s = np.diff(stamps_s, prepend=self._last_time_s)
            if np.all((steps_s > _EVEN_STEP_SHARE * self._period_s) | (steps_s < -JUMP_BACK_S)):
                return stamps_s
            self._has_even_stamps = False
        duration_s = len(stamps_s) * self._period_s
        error_s = stamps_s[-1] - self._last_time_s - duration_s
        if abs(error_s) > SHORTEST_GAP_S + self._period_s:
            return None
        duration_s += error_s * min(duration_s / _SETTLE_S, 1.0)
        self._measured_s += duration_s
        self._measured_count += len(stamps_s)
        self._period_s = self._measured_s / self._measured_count
        return np.linspace(self._last_time_s, self._last_time_s + duration_s, len(stamps_s) + 1)[1:]

    def _start_stretch(self) -> Floats | None:
        """Measure the rate from the held samples and time them, or give None if they are few."""
        jumps = find_jumps(self._held_stamps_s, ahead_s=LONGEST_WAIT_S)
        if len(jumps):
            self._held_stamps_s = self._held_stamps_s[jumps[-1] :]
            self._held_rows = [np.concatenate(self._held_rows)[jumps[-1] :]]
        stamps_s = self._held_stamps_s
        if stamps_s[-1] - stamps_s[0] < _MEASURE_S:
            return None
        steps_s = np.diff(stamps_s)
        usual_s = np.median(steps_s)
        self._has_even_stamps = bool(
            usual_s > steps_s.mean() / 2 and steps_s.min() > _EVEN_STEP_SHARE * usual_s
        )
        if self._has_even_stamps:
            steps_without_gaps_s = steps_s[steps_s < 1.5 * usual_s]
            self._set_period(steps_without_gaps_s.mean(), weight_s=_TRUST_S)
            return stamps_s
        bursts = find_bursts(stamps_s)
        if bursts is None:
            return None
        if is_same_rate(self._declared_hz, 1 / bursts.period_s):
            self._set_period(1 / self._declared_hz, weight_s=_TRUST_S)
        else:
            self._set_period(bursts.period_s, weight_s=_MEASURE_S)
        return bursts.times_s(self._period_s)

    def _set_period(self, period_s: float, *, weight_s: float) -> None:
        self._period_s = period_s
        self._measured_s = weight_s
        self._measured_count = weight_s / period_s


# Beat intervals stop for minutes on a wrist that moves, so their silence is no fault.
BEAT_CHANNEL = "ibi"
LATE_FAULT = "samples arrive late: check the radio link, or restart the sender"
_SILENT_FAULT = "the sender is silent or has no values: check it, and the battery"
_LONGEST_PERIOD_S = 2.5  # of the slowest sensor


@dataclass(frozen=True)
class ClockRules:
    """What can be expected of the clocks of one kind of sender."""

    is_realtime: bool  # whether its stamps must keep up with the wall clock, without any pause
    jump_s: float  # a longer step ahead is a jump of the clock, and a shorter one is a gap
    drift: float  # the share by which its clock may run slow
    late_s: float = math.inf  # how far it may fall behind, unless it is realtime
    resend_s: float = 0.0  # how long a lost message may take to come again


DEVICE_CLOCK = ClockRules(is_realtime=True, jump_s=5.0, drift=1e-3)  # a crystal is ten times better
# A publisher may play a file at any speed, with the file's times.
TOPIC_CLOCK = ClockRules(is_realtime=False, jump_s=600.0, drift=0.1, resend_s=2.0)


@dataclass
class _ChannelClock:
    """What the timeline knows of one channel. Times are on the timeline, arrivals on our clock."""

    offset_s: float  # the sender's stamp minus the time
    last_time_s: float = -math.inf
    last_arrival_s: float = -math.inf  # of a sample that had a value
    period_s: float = _LONGEST_PERIOD_S
    shortest_period_s: float = math.inf
    promptest: tuple[float, float] | None = None  # the arrival and time of the least late sample

    @property
    def complete_until_s(self) -> float:
        """The next sample cannot be earlier than this."""
        if math.isinf(self.shortest_period_s):
            return self.last_time_s
        return self.last_time_s + _EVEN_STEP_SHARE * self.shortest_period_s

    def lateness_s(self, now_s: float, drift: float) -> float:
        """How much later than the promptest sample the last one is."""
        arrival_s, time_s = self.promptest or (now_s, self.last_time_s)
        return (now_s - arrival_s) * (1 - drift) - (self.last_time_s - time_s)


class Timeline:
    """Puts the samples of all channels on one clock that only rises.

    Time moves with the samples, so a sender may run at any speed that its `ClockRules` allow.
    Channels that share a clock stay aligned to the microsecond. When a sender's clock jumps, its
    samples are put at the present.

    Attributes
    ----------
    until_s
        No sample from before this time will be given any more.
    latest_s
        The time of the latest sample of any channel.
    unbroken_from_s
        The time of the latest jump, or else of the start.
    """

    def __init__(self, rules: ClockRules, silence_s: float, start_s: float = 0.0) -> None:
        self.until_s = start_s
        self.latest_s = start_s
        self.unbroken_from_s = start_s
        self._rules = rules
        self._silence_s = silence_s
        self._clocks: dict[str, _ChannelClock] = {}
        self._offsets_s: list[float] = []  # of the senders' clocks in use, the newest first
        self._latest_arrival_s = math.inf
        self._complete_until_s = start_s  # as of the last `take`
        self._untaken: list[ChannelSamples] = []

    @property
    def channels(self) -> set[str]:
        return set(self._clocks)

    def set_origin(self, origin_stamp_s: float, first_stamp_s: float) -> None:
        """Before any sample is added, give the stamp that stands for `start_s`, and the first."""
        offset_s = origin_stamp_s - self.until_s
        self._offsets_s = [offset_s]
        self.until_s = self.latest_s = first_stamp_s - offset_s

    def add(self, channel: str, stamps_s: Floats, values: Floats, now_s: float) -> None:
        """Add samples that have just arrived."""
        jumps = find_jumps(stamps_s, ahead_s=self._rules.jump_s)
        for piece in zip(np.split(stamps_s, jumps), np.split(values, jumps), strict=True):
            self._add_unbroken(channel, *piece, now_s)

    def reconnect(self, channel: str) -> None:
        """Forget how prompt the channel was, because another sender has taken it over."""
        if channel in self._clocks:
            self._clocks[channel].promptest = None

    def take(self, now_s: float) -> ChannelSamples:
        """Give the samples that were added since the last call, and move `until_s` on."""
        given_up = self.faults(now_s - self._rules.resend_s)
        regular = [channel for channel in self._clocks if channel != BEAT_CHANNEL]
        awaited = [channel for channel in regular or self._clocks if channel not in given_up]
        complete_until_s = min(
            (self._clocks[channel].complete_until_s for channel in awaited),
            default=self._complete_until_s,
        )
        # Staying one read behind leaves time for beats that were sent along with these samples.
        self.until_s = max(self.until_s, min(complete_until_s, self._complete_until_s))
        self._complete_until_s = complete_until_s
        untaken, self._untaken = self._untaken, []
        return join_samples(untaken)

    def faults(self, now_s: float) -> dict[str, str]:
        """The channels that are silent or late."""
        faults = {}
        for channel, clock in self._clocks.items():
            if channel == BEAT_CHANNEL:
                continue
            silence_s = self._allowed_silence_s(clock)
            late_s = silence_s if self._rules.is_realtime else self._rules.late_s
            if now_s - clock.last_arrival_s > silence_s:
                faults[channel] = _SILENT_FAULT
            elif clock.lateness_s(now_s, self._rules.drift) > late_s:
                faults[channel] = LATE_FAULT
        return faults

    def _allowed_silence_s(self, clock: _ChannelClock) -> float:
        return self._silence_s + clock.period_s

    def _add_unbroken(self, channel: str, stamps_s: Floats, values: Floats, now_s: float) -> None:
        clock = self._fitting_clock(channel, stamps_s, now_s)
        # Times are rounded because a float the size of Unix time is up to 0.1 µs out.
        times_s = np.round(stamps_s - clock.offset_s, 6) if clock.offset_s else stamps_s
        previous_s = np.maximum.accumulate(np.concatenate([[clock.last_time_s], times_s[:-1]]))
        is_new = times_s > previous_s
        if not is_new.any():
            return
        steps_s = (times_s - previous_s)[is_new]
        times_s, values = times_s[is_new], values[is_new]
        clock.last_time_s = float(times_s[-1])
        self._note_arrival(clock, now_s, has_values=bool(np.isfinite(values).any()))
        # The shorter of the last two steps is taken, since one of them may be a gap.
        clock.period_s = min(float(steps_s[-2:].min()), _LONGEST_PERIOD_S)
        if channel != BEAT_CHANNEL:
            clock.shortest_period_s = min(clock.shortest_period_s, float(steps_s.min()))
        is_in_time = times_s >= self.until_s
        self._untaken.append({channel: (times_s[is_in_time], values[is_in_time])})

    def _note_arrival(self, clock: _ChannelClock, now_s: float, *, has_values: bool) -> None:
        was_silent = now_s - clock.last_arrival_s > self._allowed_silence_s(clock)
        has_paused = was_silent and not self._rules.is_realtime  # as a replay on topics may
        # Lateness counts from the promptest sample and not from the first, or else the allowance
        # for drift would add up to several seconds an hour.
        if clock.promptest is None or has_paused or clock.lateness_s(now_s, self._rules.drift) < 0:
            clock.promptest = now_s, clock.last_time_s
        if has_values:
            clock.last_arrival_s = now_s
        if clock.last_time_s > self.latest_s:
            self.latest_s = clock.last_time_s
            self._latest_arrival_s = now_s

    def _fitting_clock(self, channel: str, stamps_s: Floats, now_s: float) -> _ChannelClock:
        """The channel's clock, with an offset that puts these stamps at about the present."""
        old = self._clocks.get(channel)
        present_s = self.latest_s + max(now_s - self._latest_arrival_s, 0.0)
        earliest_s = old.last_time_s - JUMP_BACK_S if old else self.until_s - self._rules.jump_s

        def fits(offset_s: float) -> bool:
            return bool(earliest_s <= stamps_s[0] - offset_s <= present_s + self._rules.jump_s)

        if old and fits(old.offset_s):
            return old
        # Another channel's offset is preferred, which keeps the channels of one sender aligned.
        offset_s = next(filter(fits, self._offsets_s), None)
        if offset_s is None:
            # No sample is from the future, so the last one marks the present.
            start_s = max(present_s - (stamps_s[-1] - stamps_s[0]), self.latest_s + 1e-3)
            offset_s = float(stamps_s[0] - start_s)
            in_use = {clock.offset_s for clock in self._clocks.values() if clock is not old}
            self._offsets_s = [offset_s, *in_use]
        if old:
            self.unbroken_from_s = max(self.unbroken_from_s, float(stamps_s[0] - offset_s))
        self._clocks[channel] = _ChannelClock(offset_s, old.last_time_s if old else -math.inf)
        return self._clocks[channel]
