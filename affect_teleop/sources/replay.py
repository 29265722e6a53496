"""Plays a tape: at once up to the baseline's end, and from there on time.

What can be played: a recording, or the synthetic operator.
"""

import math
from functools import partial
from typing import Protocol

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Recording, Span
from affect_teleop.signals.synthetic import (
    BASELINE_S,
    LAB_CHANNELS,
    WEARABLE_CHANNELS,
    SyntheticOperator,
)
from affect_teleop.sources.source import SLICE_SAMPLES, Batch, Origin, Samples, Stopwatch

_SKIP_STEP_S = 10.0


class Tape(Protocol):
    label: str
    is_synthetic: bool
    baseline_s: Span | None
    end_s: float
    recording: Recording | None
    notes: tuple[str, ...]
    rates_hz: dict[str, float | None]

    def between(self, from_s: float, until_s: float) -> Samples: ...


class RecordingTape:
    def __init__(self, recording: Recording, baseline_s: Span | None) -> None:
        self.recording: Recording | None = recording
        self._signals = recording.signals
        self.is_synthetic = recording.is_synthetic
        self.label = f"replay of {'synthetic ' * self.is_synthetic}{recording.name}"
        self.baseline_s = baseline_s or recording.baseline_s
        self.notes = recording.notes
        self.end_s = recording.end_s
        self.rates_hz = {name: signal.rate_hz for name, signal in recording.signals.items()}

    def between(self, from_s: float, until_s: float) -> Samples:
        return {name: signal.between(from_s, until_s) for name, signal in self._signals.items()}


class SyntheticTape:
    label = "synthetic operator"
    is_synthetic = True
    notes: tuple[str, ...] = ()
    end_s = math.inf
    recording: Recording | None = None

    def __init__(self, seed: int, kit: str, baseline_s: Span | None) -> None:
        self.baseline_s: Span | None = baseline_s or BASELINE_S
        channels = LAB_CHANNELS if kit == "laboratory" else WEARABLE_CHANNELS
        self._make_operator = partial(SyntheticOperator, seed, channels=channels)
        self._operator = self._make_operator()
        self._read_s = 0.0
        self.rates_hz = self._operator.rates_hz

    def between(self, from_s: float, until_s: float) -> Samples:
        if from_s < self._read_s:
            self._operator, self._read_s = self._make_operator(), 0.0
        while self._read_s < from_s:  # in steps, to keep memory flat
            self._read_s = min(self._read_s + _SKIP_STEP_S, from_s)
            self._operator.read(self._read_s)
        self._read_s = until_s
        return self._operator.read(until_s)


_CURRENT_S = 1.0  # of the wall clock: what was due longer ago is being caught up with


class ReplaySource:
    is_live = False

    def __init__(self, tape: Tape, speed: float, stopwatch: Stopwatch) -> None:
        self.label = tape.label
        self.is_synthetic = tape.is_synthetic
        self.baseline_s = tape.baseline_s
        self.channels = tuple(tape.rates_hz)
        self._notes = tape.notes
        self._tape = tape
        self._speed = speed
        self._stopwatch = stopwatch
        self.resume(0.0, 0.0)
        total_hz = sum(rate_hz or 1.0 for rate_hz in tape.rates_hz.values())
        self._slice_s = SLICE_SAMPLES / total_hz

    def resume(self, from_s: float | None, lead_s: float) -> None:
        self._position_s: float | None = from_s
        rested_s = self.baseline_s[1] if self.baseline_s else 0.0
        # A replay keeps the pace at which it was recorded from the baseline's end on.
        self._start_s = min(rested_s, self._tape.end_s) + (0 if self._tape.recording else lead_s)

    def read(self, now_s: float) -> Batch:
        if self._position_s is None or self._position_s >= self._start_s:
            self._stopwatch.start(now_s)
        # From the start each time, never from the last read, so that nothing adds up to a drift.
        elapsed_s = self._stopwatch.elapsed_s(now_s)
        due_s = min(self._start_s + elapsed_s * self._speed, self._tape.end_s)
        from_s = due_s if self._position_s is None else self._position_s
        self._position_s = until_s = max(from_s, min(due_s, from_s + self._slice_s))
        notes, self._notes = self._notes, ()
        return Batch(
            self._tape.between(from_s, until_s),
            until_s,
            has_ended=until_s >= self._tape.end_s,
            is_behind=until_s < due_s or from_s < self._start_s,
            current_from_s=self._start_s + max(elapsed_s - _CURRENT_S, 0) * self._speed,
            notes=notes,
        )

    def origins(self) -> dict[str, Origin]:
        rates_hz = self._tape.rates_hz
        return {name: Origin("", rates_hz[name], CHANNELS[name].unit) for name in rates_hz}

    def close(self) -> None:
        pass
