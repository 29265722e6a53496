"""What can be played: a recording, or the synthetic operator."""

import math
from functools import partial
from typing import Protocol

from affect_teleop.signals.recording import Recording
from affect_teleop.signals.sources.source import Samples, Span
from affect_teleop.signals.synthetic import (
    BASELINE_S,
    LAB_CHANNELS,
    WEARABLE_CHANNELS,
    SyntheticOperator,
)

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
