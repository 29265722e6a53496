"""The one feature engine of training, evaluation and live runs.

The processors that some features need, fed with whole seconds and asked about any spans.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from affect_teleop.errors import require
from affect_teleop.features.catalog import EVENT_CHANNELS, FEATURES, checked_names
from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.features.processors import PROCESSORS
from affect_teleop.features.reasons import reason_text
from affect_teleop.features.resample import Resampler
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.streaming import Indices
from affect_teleop.features.table import FeatureTable, Reasons, ValidityRules, joined
from affect_teleop.features.windows import Windows, WindowStore
from affect_teleop.signals.recording import Floats


class Pipeline:
    def __init__(
        self, features: tuple[str, ...], windows_s: tuple[float, ...], settings: FeatureSettings
    ) -> None:
        self._features = features
        self._keep_s = round(max(windows_s)) + 1
        self.ledger = WindowStore()
        self._processors: dict[str, Processor] = {}
        self._context = Context(
            settings, self.ledger, windows_s, frozenset(features), self._require
        )
        for name in features:
            self._require(FEATURES[name].processor)
        self.channels = {name for each in self._processors.values() for name in each.channels}
        self._screen = ValidityRules(features, self.ledger, settings.min_coverage)
        self._running: list[Processor] = []

    def _require(self, name: str) -> Processor:
        if name not in self._processors:
            self._processors[name] = PROCESSORS[name](self._context)
        return self._processors[name]

    def take(self, first: int, stop: int, inlets: Mapping[str, Resampler]) -> Tick:
        self.ledger.open(first, stop, self._keep_s)
        arrivals = {channel: inlet.take(first, stop) for channel, inlet in inlets.items()}
        tick = Tick(first, stop, arrivals, {}, np.zeros(stop - first, dtype=bool))
        seen = set(inlets)
        self._running = [
            each for each in self._processors.values() if seen.issuperset(each.channels)
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            for processor in self._running:
                processor.take(tick)
        return tick

    def measure(self, starts: Indices, stops: Indices) -> tuple[Floats, Reasons]:
        """Values and reasons, a row per span. Spans must end within the latest tick."""
        found: dict[str, Floats] = {}
        with np.errstate(divide="ignore", invalid="ignore"):
            windows = Windows(self.ledger, starts, stops)
            for processor in self._running:
                found |= processor.measure(windows)
        absent = np.full(len(starts), np.nan)
        values = np.array([found.get(name, absent) for name in self._features])
        values = values.reshape(-1, len(starts))
        reasons = self._screen.reasons(values, windows)
        return np.where(reasons, np.nan, values).T, reasons.T

    def fault(self, channel: str) -> str:
        """What was wrong with the channel in the latest second."""
        gates = self.ledger.gates
        name = min((name for name in gates if name.split()[0] == channel), default=None)
        if name is None or not len(gates[name].faults):
            return ""
        return reason_text(gates[name].faults[-1])


LONGEST_WINDOW_S = 86_400
SHORTEST_STEP_S = 0.01
NO_ROWS = 1e15  # as the step of an engine that is only watched
LONGEST_SILENCE_S = 3600  # a longer leap without any sample is a clock jump, and gets no rows
_CLOCK_RESET_S = 5.0
_LONGEST_TICK_S = 1024
_ROUNDING = 1e-9


class FeatureEngine:
    """Causal, bounded in memory, and with the same numbers however the samples are chunked.

    It works in whole seconds: a window is rounded to them, and a row between two holds the
    values of the earlier one.
    """

    def __init__(
        self,
        windows_s: Sequence[float],
        step_s: float = 1.0,
        features: Sequence[str] | None = None,
        settings: FeatureSettings = FeatureSettings(),
    ) -> None:
        require(
            len(windows_s) > 0 and all(1 <= each <= LONGEST_WINDOW_S for each in windows_s),
            f"a window must last from 1 to {LONGEST_WINDOW_S} s",
        )
        require(step_s >= SHORTEST_STEP_S, f"a step must be {SHORTEST_STEP_S} s or more")
        self.windows_s = tuple(float(window_s) for window_s in windows_s)
        self.features = tuple(FEATURES) if features is None else checked_names(features)
        self.on_tick: Callable[[Tick, Pipeline], None] | None = None  # to watch events and faults
        self._step_s, self._settings = min(step_s, NO_ROWS), settings
        self._lengths_s = np.array([round(window_s) for window_s in windows_s])
        self._inlets: dict[str, Resampler] = {}
        self._pipeline = Pipeline(self.features, self.windows_s, settings)
        self._second: int | None = None  # the first one not yet processed
        self._until_s = -math.inf
        self._first_stamp_s = math.inf

    @property
    def channels(self) -> set[str]:
        """Those that the features use. Samples of others are dropped."""
        return self._pipeline.channels

    def push(self, channel: str, times_s: ArrayLike, values: ArrayLike) -> None:
        """Take samples in any chunks. The arrays must not change until they are advanced over."""
        stamps_s, samples = np.asarray(times_s, np.float64), np.asarray(values, np.float64)
        if stamps_s.ndim != 1 or stamps_s.shape != samples.shape:
            raise ValueError(f"{channel} needs one time for each value, in two flat arrays")
        if not len(samples):
            return
        if self._second is None and math.isfinite(stamps_s[0]):
            self._first_stamp_s = min(self._first_stamp_s, stamps_s[0])
        if channel in self.channels:
            if channel not in self._inlets:
                is_sampled = channel not in EVENT_CHANNELS
                self._inlets[channel] = Resampler(self._settings.gap_s, is_sampled=is_sampled)
            self._inlets[channel].push(stamps_s, samples)

    def advance(self, until_s: float) -> FeatureTable:
        """The rows not yet given that end by this time. All earlier samples must be pushed."""
        if not math.isfinite(until_s):
            return self._rows(0, 0)
        if self._second is None:
            self._begin(min(self._first_stamp_s, until_s))
        elif until_s < self._until_s - _CLOCK_RESET_S:
            inlets = self._inlets.items()
            self._inlets = {name: inlet.after_clock_reset(until_s) for name, inlet in inlets}
            self._restart(min(self._next_stamp_s(until_s - LONGEST_SILENCE_S), until_s))
        tables = []
        while self._until_s < until_s:
            if until_s - self._until_s > LONGEST_SILENCE_S:
                resume_s = min(self._next_stamp_s(self._until_s - 1), until_s - 1)
                if resume_s - self._until_s > LONGEST_SILENCE_S:
                    self._restart(resume_s)
            tables.append(self._step_to(min(until_s, self._until_s + _LONGEST_TICK_S)))
        return joined(tables or [self._rows(0, 0)])

    def quality(self) -> dict[str, str]:
        """For each channel in use that has sent anything, its present fault; empty when good."""
        return {channel: self._pipeline.fault(channel) for channel in self._inlets}

    def _next_stamp_s(self, from_s: float) -> float:
        return min((inlet.earliest_s(from_s) for inlet in self._inlets.values()), default=math.inf)

    def _begin(self, time_s: float) -> None:
        self._until_s, self._second = time_s, math.floor(time_s)
        self._pipeline.ledger.open(self._second, self._second, keep_s=1)

    def _restart(self, time_s: float) -> None:
        """No window may span a jump of the clock."""
        self._pipeline = Pipeline(self.features, self.windows_s, self._settings)
        self._begin(time_s)

    def _step_to(self, until_s: float) -> FeatureTable:
        assert self._second is not None
        stop = math.floor(until_s + _ROUNDING)
        if stop > self._second:
            tick = self._pipeline.take(self._second, stop, self._inlets)
            self._second = stop
            if self.on_tick:
                self.on_tick(tick, self._pipeline)
        first_row, stop_row = (
            math.floor((time_s + _ROUNDING) / self._step_s) + 1
            for time_s in (self._until_s, until_s)
        )
        self._until_s = until_s
        return self._rows(first_row, stop_row)

    def _rows(self, first: int, stop: int) -> FeatureTable:
        times_s = np.arange(first, stop, dtype=np.float64) * self._step_s
        shape = (len(times_s), len(self.windows_s), len(self.features))
        if 0 in shape:
            values, reasons = np.empty(shape), np.empty(shape, dtype=np.uint16)
        else:
            ends = np.floor(times_s + _ROUNDING).astype(np.int64)
            starts = (ends[:, None] - self._lengths_s).ravel()
            values, reasons = self._pipeline.measure(starts, ends.repeat(len(self.windows_s)))
        return FeatureTable(
            times_s, self.features, self.windows_s, values.reshape(shape), reasons.reshape(shape)
        )
