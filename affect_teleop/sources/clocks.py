"""One rising clock for live channels, whatever their senders' clocks do.

Turns the stamps of a regular stream into the times at which its samples were taken.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from affect_teleop.signals.bursts import LONGEST_WAIT_S, SHORTEST_GAP_S, find_bursts
from affect_teleop.signals.recording import Floats
from affect_teleop.sources.source import Samples

_RATE_TOLERANCE = 0.03  # a declared rate that is further from the measured one is wrong
JUMP_BACK_S = 1.0  # stamps that step back by less are jitter
_MEASURE_S = 3.0
_MOST_HELD = 200_000
_SETTLE_S = 10.0  # a timing error is worked off over this long
_TRUST_S = 30.0  # a declared rate that holds up weighs as much as a measurement this long


class SampleClock:
    """Evenly spaced stamps pass as they are, gaps and jumps included.

    Stamps of sending or arrival come in bunches. Those samples are spaced by count, at the measured
    rate. When count and stamps disagree, samples are held back: either the rest of a burst comes,
    or samples were lost and the rate is measured afresh after the gap.
    """

    def __init__(self, declared_hz: float = 0.0) -> None:
        self._declared_hz = declared_hz
        self._stamps = np.empty(0)
        self._rows: list[Floats] = []
        self._is_even = False
        self._last_s = self._period_s = self._span_s = self._count = 0.0

    @property
    def rate_hz(self) -> float | None:
        """As measured so far."""
        return 1 / self._period_s if self._period_s else None

    def time(self, stamps: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """Times and rows of the samples that can be timed by now."""
        if len(self._stamps) > _MOST_HELD:  # as from a sender whose stamps stand still
            self._stamps, self._rows = np.empty(0), []
        self._stamps = np.concatenate([self._stamps, stamps])
        self._rows.append(rows)
        times_s = self._follow() if self._period_s else None
        if times_s is None:
            times_s = self._measure()
        if times_s is None:
            return stamps[:0], rows[:0]
        held = np.concatenate(self._rows)
        self._stamps, self._rows, self._last_s = np.empty(0), [], times_s[-1]
        return times_s, held

    def _follow(self) -> Floats | None:
        stamps = self._stamps
        if self._is_even:
            steps_s = np.diff(stamps, prepend=self._last_s)
            if np.all((steps_s > 0.9 * self._period_s) | (steps_s < -JUMP_BACK_S)):
                return stamps
            self._is_even = False
        span_s = len(stamps) * self._period_s
        error_s = stamps[-1] - self._last_s - span_s
        if abs(error_s) > SHORTEST_GAP_S + self._period_s:
            return None
        span_s += error_s * min(span_s / _SETTLE_S, 1.0)
        self._span_s += span_s
        self._count += len(stamps)
        self._period_s = self._span_s / self._count
        return np.linspace(self._last_s, self._last_s + span_s, len(stamps) + 1)[1:]

    def _measure(self) -> Floats | None:
        """Starts an unbroken stretch, once enough of it is there."""
        steps_s = np.diff(self._stamps)
        breaks = np.flatnonzero((steps_s < -JUMP_BACK_S) | (steps_s > LONGEST_WAIT_S))
        if len(breaks):
            self._stamps, steps_s = self._stamps[breaks[-1] + 1 :], steps_s[breaks[-1] + 1 :]
            self._rows = [np.concatenate(self._rows)[-len(self._stamps) :]]
        stamps = self._stamps
        if stamps[-1] - stamps[0] < _MEASURE_S:
            return None
        usual_s = np.median(steps_s)
        self._is_even = bool(usual_s > steps_s.mean() / 2 and steps_s.min() > 0.9 * usual_s)
        if self._is_even:
            self._believe(steps_s[steps_s < 1.5 * usual_s].mean(), for_s=_TRUST_S)
            return stamps
        if (bursts := find_bursts(stamps)) is None:
            return None
        if is_same_rate(self._declared_hz, 1 / bursts.period_s):
            self._believe(1 / self._declared_hz, for_s=_TRUST_S)
        else:
            self._believe(bursts.period_s, for_s=_MEASURE_S)
        return bursts.times_s(self._period_s)

    def _believe(self, period_s: float, *, for_s: float) -> None:
        self._period_s, self._span_s, self._count = period_s, for_s, for_s / period_s


def is_same_rate(declared_hz: float, measured_hz: float) -> bool:
    return abs(declared_hz / measured_hz - 1) < _RATE_TOLERANCE


EVENT_CHANNEL = "ibi"  # silent for minutes on a wrist that moves
LATE = "samples arrive late: check the radio link, or restart the sender"
_SLOWEST_STEP_S = 2.5
_REALTIME_JUMP_S = 5.0
_ANY_SPEED_JUMP_S = 600.0
_RESEND_S = 2.0
_TOPIC_LATE_S = 10.0
_DRIFT = 1e-3  # of a device's clock against ours; crystals are ten times better
_TOPIC_DRIFT = 0.1  # a program that replays by sleeping runs slow


@dataclass
class _Track:
    offset_s: float  # the sender's clock minus ours
    last_s: float = -math.inf
    heard_s: float = -math.inf
    step_s: float = _SLOWEST_STEP_S
    shortest_step_s: float = math.inf
    anchor: tuple[float, float] | None = None  # an arrival, and the sample time that it brought

    @property
    def whole_until_s(self) -> float:
        """The next sample cannot be earlier."""
        is_known = math.isfinite(self.shortest_step_s)
        return self.last_s + (0.9 * self.shortest_step_s if is_known else 0.0)

    def lateness_s(self, now_s: float, drift: float) -> float:
        arrived_s, time_s = self.anchor or (now_s, self.last_s)
        return (now_s - arrived_s) * (1 - drift) - (self.last_s - time_s)


class Timeline:
    """Time moves with the samples, so a sender may run at any speed.

    Channels that share a clock stay aligned to the microsecond. With `is_realtime`, a sender that
    falls behind the wall clock is late, and smaller steps ahead count as jumps. A sender whose
    stamps began at the present Unix time can be late too, by running far slower than they say.
    """

    def __init__(
        self,
        silence_s: float,
        *,
        is_realtime: bool,
        is_unix_time: bool = False,
        start_s: float = 0.0,
    ) -> None:
        self.until_s = self.unbroken_from_s = start_s
        self.latest_s = start_s
        self._silence_s = silence_s
        self._is_realtime = is_realtime
        self._topic_late_s = _TOPIC_LATE_S if is_unix_time else math.inf
        self._drift = _DRIFT if is_realtime else _TOPIC_DRIFT
        self._jump_s = _REALTIME_JUMP_S if is_realtime else _ANY_SPEED_JUMP_S
        self._tracks: dict[str, _Track] = {}
        self._offsets_s: list[float] = []  # of the clocks in use, the newest first
        self._latest_heard_s = math.inf
        self._whole_until_s = start_s
        self._untaken: dict[str, list[tuple[Floats, Floats]]] = defaultdict(list)

    @property
    def channels(self) -> set[str]:
        return set(self._tracks)

    def set_origin(self, origin_stamp_s: float, first_stamp_s: float) -> None:
        """Before any sample: the stamp that stands for the timeline's start, and the earliest."""
        self._offsets_s = [origin_stamp_s - self.until_s]
        self.until_s = self.latest_s = first_stamp_s - self._offsets_s[0]

    def add(self, channel: str, stamps: Floats, values: Floats, now_s: float) -> None:
        steps_s = np.diff(stamps)
        cuts = 1 + np.flatnonzero((steps_s < -JUMP_BACK_S) | (steps_s > self._jump_s))
        for piece in zip(np.split(stamps, cuts), np.split(values, cuts), strict=True):
            self._add_unbroken(channel, *piece, now_s)

    def reconnect(self, channel: str) -> None:
        """Its sender started again, so how late the one before ran says nothing."""
        if channel in self._tracks:
            self._tracks[channel].anchor = None

    def take(self, now_s: float) -> Samples:
        """The samples added since the last call. Moves `until_s` on."""
        # Topics wait longer, for a message that DDS has dropped and will send again.
        given_up = self.faults(now_s if self._is_realtime else now_s - _RESEND_S)
        regular = [name for name in self._tracks if name != EVENT_CHANNEL]
        pacers = [self._tracks[name] for name in regular or self._tracks if name not in given_up]
        whole_until_s = min((track.whole_until_s for track in pacers), default=self._whole_until_s)
        # One read behind, which gives events that were sent along with these samples time to come.
        self.until_s = max(self.until_s, min(whole_until_s, self._whole_until_s))
        self._whole_until_s = whole_until_s
        untaken, self._untaken = self._untaken, defaultdict(list)
        return {name: joined(pieces) for name, pieces in untaken.items()}

    def faults(self, now_s: float) -> dict[str, str]:
        faults = {}
        for name, track in self._tracks.items():
            if name == EVENT_CHANNEL:
                continue
            silence_s = self._allowed_silence_s(track)
            late_s = silence_s if self._is_realtime else self._topic_late_s
            if now_s - track.heard_s > silence_s:
                faults[name] = "the sender is silent or has no values: check it, and the battery"
            elif track.lateness_s(now_s, self._drift) > late_s:
                faults[name] = LATE
        return faults

    def _allowed_silence_s(self, track: _Track) -> float:
        return self._silence_s + track.step_s

    def _add_unbroken(self, channel: str, stamps: Floats, values: Floats, now_s: float) -> None:
        track = self._track(channel, stamps, now_s)
        # Rounded, since at Unix time's size a float is a fraction of a microsecond out.
        times_s = np.round(stamps - track.offset_s, 6) if track.offset_s else stamps
        before_s = np.maximum.accumulate(np.concatenate([[track.last_s], times_s[:-1]]))
        is_new = times_s > before_s
        if not is_new.any():
            return
        steps_s = (times_s - before_s)[is_new]
        track.last_s = float(times_s[is_new][-1])
        is_resumed = now_s - track.heard_s > self._allowed_silence_s(track)
        has_paused = is_resumed and not self._is_realtime  # as a replay on topics may
        if np.isfinite(values[is_new]).any():
            track.heard_s = now_s
        # From the promptest arrival, or the allowance for drift would add up to seconds an hour.
        if track.anchor is None or has_paused or track.lateness_s(now_s, self._drift) < 0:
            track.anchor = now_s, track.last_s
        track.step_s = min(float(steps_s[-2:].min()), _SLOWEST_STEP_S)
        if channel != EVENT_CHANNEL:
            track.shortest_step_s = min(track.shortest_step_s, float(steps_s.min()))
        if track.last_s > self.latest_s:
            self.latest_s, self._latest_heard_s = track.last_s, now_s
        is_new &= times_s >= self.until_s
        self._untaken[channel].append((times_s[is_new], values[is_new]))

    def _track(self, channel: str, stamps: Floats, now_s: float) -> _Track:
        """The channel's track, on a clock that puts these stamps at about the present."""
        old = self._tracks.get(channel)
        present_s = self.latest_s + max(now_s - self._latest_heard_s, 0.0)
        earliest_s = old.last_s - JUMP_BACK_S if old else self.until_s - self._jump_s

        def fits(offset_s: float) -> bool:
            return bool(earliest_s <= stamps[0] - offset_s <= present_s + self._jump_s)

        if old and fits(old.offset_s):
            return old
        offset_s = next(filter(fits, self._offsets_s), None)
        if offset_s is None:
            # No sample is from the future, so the last one marks the present.
            start_s = max(present_s - (stamps[-1] - stamps[0]), self.latest_s + 1e-3)
            offset_s = float(stamps[0] - start_s)
            in_use = {track.offset_s for track in self._tracks.values() if track is not old}
            self._offsets_s = [offset_s, *in_use]
        if old:
            self.unbroken_from_s = max(self.unbroken_from_s, float(stamps[0] - offset_s))
        self._tracks[channel] = _Track(offset_s, old.last_s if old else -math.inf)
        return self._tracks[channel]


def joined(pieces: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    times_s, values = zip(*pieces, strict=True)
    return np.concatenate(times_s), np.concatenate(values)
