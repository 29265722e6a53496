"""The sources that play their signals: a recording, and the synthetic operator.

Both give everything up to the baseline's end as fast as it is read, so that nobody waits for a rest
that is not theirs. From there on they run on time.
"""

import math
from abc import ABC, abstractmethod
from functools import partial

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Recording, Span
from affect_teleop.signals.synthetic import (
    BASELINE_S,
    LAB_CHANNELS,
    WEARABLE_CHANNELS,
    SyntheticOperator,
)
from affect_teleop.sources.source import (
    SLICE_SAMPLES,
    ChannelOrigin,
    ChannelSamples,
    SampleBatch,
    Stopwatch,
)

_BACKLOG_AFTER_S = 1.0  # samples that were due longer ago than this, by the wall clock, are old
# For this long after the baseline, even the shortest window still holds some of it, and no estimate
# is known. The synthetic operator hurries through that too.
_FIRST_ESTIMATE_AFTER_S = 11.0
_SKIP_STEP_S = 10.0


class PlayedSource(ABC):
    """Keeps the pace for a subclass, which only has to give the samples between two times."""

    is_live = False
    label: str
    is_synthetic: bool
    baseline_s: Span | None

    def __init__(
        self,
        rates_hz: dict[str, float | None],
        *,
        on_time_from_s: float,
        end_s: float,
        speed: float,
        stopwatch: Stopwatch | None,
        notes: tuple[str, ...] = (),
    ) -> None:
        self.channels = tuple(rates_hz)
        self._rates_hz = rates_hz
        self._on_time_from_s = on_time_from_s
        self._end_s = end_s
        self._speed = speed
        self._stopwatch = stopwatch or Stopwatch()
        self._notes = notes
        total_hz = sum(rate_hz or 1.0 for rate_hz in rates_hz.values())  # beats come at about 1 Hz
        self._slice_s = SLICE_SAMPLES / (total_hz or 1.0)
        # None stands for the present. A restarted source goes on from there, as a sensor would.
        self._position_s = None if self._stopwatch.is_running else 0.0

    @abstractmethod
    def _samples_between(self, from_s: float, until_s: float) -> ChannelSamples: ...

    def read(self, now_s: float) -> SampleBatch:
        if self._position_s is not None and self._position_s >= self._on_time_from_s:
            self._stopwatch.start(now_s)
        # What is due is counted from the start and never from the last read, so it cannot drift.
        elapsed_s = self._stopwatch.elapsed_s(now_s)
        due_s = min(self._time_after_s(elapsed_s), self._end_s)
        from_s = due_s if self._position_s is None else self._position_s
        until_s = max(from_s, min(due_s, from_s + self._slice_s))
        self._position_s = until_s
        notes, self._notes = self._notes, ()
        return SampleBatch(
            self._samples_between(from_s, until_s),
            until_s,
            has_ended=until_s >= self._end_s,
            is_behind=until_s < due_s or from_s < self._on_time_from_s,
            current_from_s=self._time_after_s(max(elapsed_s - _BACKLOG_AFTER_S, 0.0)),
            notes=notes,
        )

    def _time_after_s(self, elapsed_s: float) -> float:
        return self._on_time_from_s + elapsed_s * self._speed

    def rewind(self) -> None:
        self._position_s = 0.0

    def origins(self) -> dict[str, ChannelOrigin]:
        return {
            channel: ChannelOrigin("", rate_hz, CHANNELS[channel].unit)
            for channel, rate_hz in self._rates_hz.items()
        }

    def close(self) -> None:
        self._stopwatch.close()


class ReplaySource(PlayedSource):
    """Plays a recording. Without a baseline, given or its own, all of it is played on time."""

    def __init__(
        self,
        recording: Recording,
        baseline_s: Span | None = None,
        speed: float = 1.0,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self.recording = recording
        self.is_synthetic = recording.is_synthetic
        self.label = f"replay of {'synthetic ' if self.is_synthetic else ''}{recording.name}"
        self.baseline_s = baseline_s or recording.baseline_s
        rest_end_s = self.baseline_s[1] if self.baseline_s else 0.0
        super().__init__(
            {channel: signal.rate_hz for channel, signal in recording.signals.items()},
            on_time_from_s=min(rest_end_s, recording.end_s),
            end_s=recording.end_s,
            speed=speed,
            stopwatch=stopwatch,
            notes=recording.notes,
        )

    def _samples_between(self, from_s: float, until_s: float) -> ChannelSamples:
        signals = self.recording.signals
        return {channel: signal.between(from_s, until_s) for channel, signal in signals.items()}


class SyntheticSource(PlayedSource):
    """Plays the synthetic operator, without end. `sensors` is `wearable` or `laboratory`."""

    label = "synthetic operator"
    is_synthetic = True

    def __init__(
        self,
        seed: int,
        sensors: str,
        baseline_s: Span | None = None,
        speed: float = 1.0,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        channels = LAB_CHANNELS if sensors == "laboratory" else WEARABLE_CHANNELS
        self._new_operator = partial(SyntheticOperator, seed, channels=channels)
        self._operator = self._new_operator()
        self._generated_s = 0.0
        self.baseline_s = baseline_s or BASELINE_S
        super().__init__(
            self._operator.rates_hz,
            on_time_from_s=self.baseline_s[1] + _FIRST_ESTIMATE_AFTER_S,
            end_s=math.inf,
            speed=speed,
            stopwatch=stopwatch,
        )

    def _samples_between(self, from_s: float, until_s: float) -> ChannelSamples:
        if from_s < self._generated_s:
            self._operator = self._new_operator()
            self._generated_s = 0.0
        # The operator cannot skip. What nobody wants is made in small steps, to save memory.
        while self._generated_s < from_s:
            self._generated_s = min(self._generated_s + _SKIP_STEP_S, from_s)
            self._operator.read(self._generated_s)
        self._generated_s = until_s
        return self._operator.read(until_s)
