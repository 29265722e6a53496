"""What a processor is: it takes each second once, books summaries, and reads windows from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from affect_teleop.features.catalog import BAND_CHANNELS, RATE_TOLERANCE
from affect_teleop.features.quality import Rails
from affect_teleop.features.reasons import CLIPPED, NOT_WORN, TOO_SLOW, Codes, first_fault
from affect_teleop.features.resample import Arrivals
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.streaming import Blocks, Flags, Indices, true_runs
from affect_teleop.features.windows import QualityMask, Windows, WindowStore
from affect_teleop.signals.recording import Floats

_CLIPPED_SHARE = 0.01


@dataclass(frozen=True)
class Events:
    times_s: Floats
    known: Indices  # the second at whose end each was known, whatever the chunking
    columns: Mapping[str, Floats] = field(default_factory=dict)  # such as "pep_ms"


@dataclass(frozen=True)
class Tick:
    """The seconds from `first` until `stop`: one in a live run, hundreds over a recording."""

    first: int
    stop: int
    arrivals: Mapping[str, Arrivals]  # by channel
    events: dict[str, list[Events]]  # by kind; processors append, and later ones may read
    is_unworn: Flags  # per second; marked by "wear", for the processors that require it

    def rows_of(self, blocks: Blocks) -> slice:
        """Where the blocks lie in an array with an element for each second of the tick."""
        return slice(blocks.first - self.first, blocks.stop - self.first)

    def report(self, kind: str, events: Events) -> None:
        self.events.setdefault(kind, []).append(events)


@dataclass(frozen=True)
class Context:
    settings: FeatureSettings
    ledger: WindowStore
    windows_s: tuple[float, ...]  # the lengths that will be asked for
    wanted: frozenset[str]  # features; the work for others may be skipped
    require: Callable[[str], "Processor"]  # by its name in PROCESSORS; it will run before this one


class Processor(ABC):
    channels: tuple[str, ...]  # it runs once all of these have been seen

    @abstractmethod
    def take(self, tick: Tick) -> None: ...

    @abstractmethod
    def measure(self, windows: Windows) -> dict[str, Floats]:
        """Features by name, NaN where there is none. Gates, lengths and rates are checked later."""


class ChannelProcessor(Processor):
    """Judges the seconds of one sampled channel, and digests the good ones stretch by stretch."""

    min_rate_hz = 1
    max_rate_hz = 100_000  # faster signals are averaged down to this before anything else
    rails_s = 0  # for a slow wave, the span in which slight clipping shows

    def __init__(self, context: Context, channel: str, gate: str | None = None) -> None:
        self.channels = (channel,)
        self.settings = context.settings
        self._is_on_band = channel in BAND_CHANNELS
        if self._is_on_band:
            context.require("wear")
        self.gate = QualityMask(context.ledger, gate or channel)
        self._limits = context.settings.limits_by_channel().get(channel)
        self._rails = Rails(self.rails_s) if self.rails_s else None
        self._expected = (0, 0)  # the second and rate that would continue the stretch

    @abstractmethod
    def judge(self, blocks: Blocks) -> Codes:
        """A fault code per second, from the unfiltered samples."""

    @abstractmethod
    def restart(self, rate_hz: int) -> None:
        """A new stretch begins: make new filters."""

    @abstractmethod
    def digest(self, blocks: Blocks, tick: Tick) -> Codes | None:
        """Take the next good seconds. May return faults that only show now, such as no beat."""

    def take(self, tick: Tick) -> None:
        arrivals = tick.arrivals[self.channels[0]]
        faults = arrivals.faults.copy()
        for run in arrivals.runs:
            self.gate.longest_period.put(run.first, np.full(len(run), 1 / run.rate_hz))
            verdicts = faults[tick.rows_of(run)]
            if run.rate_hz < RATE_TOLERANCE * self.min_rate_hz:
                verdicts[:] = TOO_SLOW
                continue
            blocks = run.reduced(self.max_rate_hz)
            verdicts[:] = self.judge(blocks)
            if self._rails:
                verdicts[:] = first_fault(verdicts, self._rails(run))
            if self._limits:
                at_limit = (run.values <= self._limits[0]) | (run.values >= self._limits[1])
                verdicts[at_limit.mean(axis=1) > _CLIPPED_SHARE] = CLIPPED
            if self._is_on_band:
                verdicts[tick.is_unworn[tick.rows_of(run)]] = NOT_WORN
            for start, stop in true_runs(verdicts == 0):
                if self._expected != (blocks.first + start, blocks.rate_hz):
                    self.restart(blocks.rate_hz)
                self._expected = (blocks.first + stop, blocks.rate_hz)
                late_faults = self.digest(blocks.rows(start, stop), tick)
                if late_faults is not None:
                    verdicts[start:stop] = late_faults
        self.gate.put(tick.first, faults)
