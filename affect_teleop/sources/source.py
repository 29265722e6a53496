"""What every source offers: batches of samples, timed from the source's start."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from affect_teleop.restart_state import RestartState
from affect_teleop.signals.recording import Floats, Span
from affect_teleop.status import SourceStatus

# For each channel, the times in seconds and the values in our units.
ChannelSamples = dict[str, tuple[Floats, Floats]]

# The most samples to send at once. They take 80 kB, which fits a default socket buffer.
SLICE_SAMPLES = 5000


@dataclass(frozen=True)
class SampleBatch:
    """The samples that have come since the last read, and what is known about them.

    In a batch from a `Source`, times only rise, and count from the source's start. A batch from a
    `Transport` still has its senders' timestamps, and only `samples`, `faults` and `notes` are set.

    Attributes
    ----------
    samples
        The times and values of each channel that has any.
    until_s
        No sample from before this time is still to come.
    has_ended
        Whether a replay has reached its end.
    is_behind
        Whether more samples are due already, so that the reader should soon read again.
    current_from_s
        Samples before this time are a backlog, and say nothing about the operator's present state.
    unbroken_from_s
        The time of the latest jump of a sender's clock. No feature window may span it.
    faults
        The channels that cannot be trusted now, each with its cause and remedy.
    notes
        News for the user. Each note is given only once.
    """

    samples: ChannelSamples
    until_s: float = 0.0
    has_ended: bool = False
    is_behind: bool = False
    current_from_s: float = 0.0
    unbroken_from_s: float = 0.0
    faults: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def join_samples(parts: Iterable[ChannelSamples]) -> ChannelSamples:
    """Put the parts one after another, channel by channel."""
    pieces: dict[str, list[tuple[Floats, Floats]]] = {}
    for part in parts:
        for channel, piece in part.items():
            pieces.setdefault(channel, []).append(piece)
    joined = {}
    for channel, channel_pieces in pieces.items():
        times_s, values = zip(*channel_pieces, strict=True)
        joined[channel] = np.concatenate(times_s), np.concatenate(values)
    return joined


@dataclass(frozen=True)
class ChannelOrigin:
    """The stream and column that a channel comes from, and the rate and unit declared for it."""

    name: str = ""
    rate_hz: float | None = None
    unit: str | None = None


class Source(Protocol):
    """Sensors, a replay or the synthetic operator."""

    label: str  # what the console and the reports call it
    is_synthetic: bool
    is_live: bool  # whether there is an operator, who can be asked to rest
    channels: tuple[str, ...]  # those that it may send
    baseline_s: Span | None  # None if the operator has yet to be asked to rest

    def read(self, now_s: float) -> SampleBatch:
        """Give the new samples without blocking. `now_s` is `time.monotonic()`.

        Call this about ten times a second.
        """

    def rewind(self) -> None:
        """Play from the beginning, although a restart would skip to the present, if possible."""

    def origins(self) -> dict[str, ChannelOrigin]:
        """Where each channel comes from."""

    def close(self) -> None:
        """Release the devices and threads."""


@dataclass(frozen=True)
class BaselineProgress:
    """How far the engagement node has got with the resting baseline."""

    span_s: Span | None = None  # the rest that is under way, or that gave the baseline
    prompt: str = ""  # what the operator should do now, or empty
    is_taken: bool = False
    retakes: int = 0  # how many baselines the user has had replaced


def source_status(
    kind: str, source: Source, batch: SampleBatch, baseline: BaselineProgress | None
) -> SourceStatus:
    """The `physiology/status` as it stands after a batch.

    `kind` is the setting `source`. `baseline` is None if no engagement node shares the process.
    """
    if baseline is None:
        span_s = source.baseline_s
        baseline = BaselineProgress(span_s, is_taken=bool(span_s and batch.until_s >= span_s[1]))
    if batch.has_ended:
        phase = "ended"
    elif baseline.is_taken:
        phase = "running"
    else:
        phase = "baseline" if baseline.span_s else "waiting"
    return SourceStatus(
        label=source.label,
        synthetic=source.is_synthetic,
        phase=phase,
        baseline_s=list(baseline.span_s) if baseline.span_s else None,
        prompt=baseline.prompt,
        is_live=source.is_live,
        until_s=batch.until_s,
        unbroken_from_s=batch.unbroken_from_s,
        faults=batch.faults,
        source=kind,
        retakes=baseline.retakes,
    )


class StatusThrottle:
    """Thins `physiology/status` out, since each message wakes several processes.

    A status is sent when it says anything new but `until_s`, when that enters a new whole second,
    and otherwise twice a second.
    """

    _REPEAT_S = 0.45  # just under five reads

    def __init__(self) -> None:
        self._news: SourceStatus | None = None
        self._sent_s = -math.inf

    def is_due(self, status: SourceStatus, now_s: float) -> bool:
        """Whether to send this status. If so, it counts as sent."""
        news = replace(status, until_s=math.floor(status.until_s))
        if news == self._news and now_s - self._sent_s < self._REPEAT_S:
            return False
        self._news = news
        self._sent_s = now_s
        return True


@dataclass(frozen=True)
class _StopwatchState:
    started_s: float  # on the monotonic clock, which all processes of a computer share


class Stopwatch:
    """The time since a source started. It runs on while a killed process is being restarted."""

    def __init__(self, state_dir: str = "", name: str = "stopwatch") -> None:
        self._state = RestartState(_StopwatchState, state_dir, name)
        previous = self._state.previous
        self._started_s = previous.started_s if previous else None

    @property
    def is_running(self) -> bool:
        return self._started_s is not None

    def start(self, now_s: float) -> None:
        """Start from zero, unless the stopwatch is running already."""
        if not self.is_running:
            self.set(0.0, now_s)

    def set(self, elapsed_s: float, now_s: float) -> None:
        """Make it show this time now."""
        self._started_s = now_s - elapsed_s
        self._state.keep(_StopwatchState(self._started_s))

    def elapsed_s(self, now_s: float) -> float:
        """The time since the start, or 0 before it."""
        return 0.0 if self._started_s is None else now_s - self._started_s

    def close(self) -> None:
        """Wait until the start is on disk."""
        self._state.close()
