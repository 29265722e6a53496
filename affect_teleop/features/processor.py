"""The base classes of feature processors, and what the engine passes to them.

A processor sees each second of signal once, and puts summaries of it into the series of a
`windows.WindowStore`. When the engine asks about some windows, the processor works out its
features from those summaries. It must give the same result however the seconds are grouped.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from affect_teleop.errors import suggest
from affect_teleop.features.catalog import (
    ACC_CHANNELS,
    EVENT_CHANNELS,
    RATE_TOLERANCE,
    Feature,
    MaskKey,
)
from affect_teleop.features.quality import ClippingDetector
from affect_teleop.features.reasons import CLIPPED, NOT_WORN, TOO_SLOW, Codes, first_reason
from affect_teleop.features.resample import Resampled
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.streaming import Blocks, Flags, Indices, true_runs
from affect_teleop.features.table import CHANNEL_NAMES
from affect_teleop.features.windows import QualityMask, Windows, WindowStore
from affect_teleop.signals.recording import Floats

# What a wristband sends besides skin conductance. None of it counts while the band is not worn.
_WRISTBAND_CHANNELS = ("ppg", "hr", "ibi", "temp", *ACC_CHANNELS)
_MOST_AT_CONVERTER_LIMITS = 0.01  # of the samples of a second


@dataclass(frozen=True)
class Events:
    """Events of one kind, such as heartbeats."""

    times_s: Floats
    known: Indices  # the second at whose end each event was known, whatever the chunking
    columns: Mapping[str, Floats] = field(default_factory=dict)  # such as "pep_ms"


@dataclass(frozen=True)
class Tick:
    """The whole seconds that are processed in one go: one when live, hundreds from a recording.

    Attributes
    ----------
    first, stop
        The seconds are those of ``range(first, stop)``.
    samples
        What each channel brought in these seconds. A channel that never sent anything is absent.
    masks
        The quality masks. Each is up to date once its processor has run.
    events
        The events that the processors have reported so far, by kind.
    is_unworn
        For each second, whether the `wear` processor found the wristband to be off.
    """

    first: int
    stop: int
    samples: Mapping[str, Resampled]
    masks: Mapping[MaskKey, QualityMask]
    events: dict[str, list[Events]]
    is_unworn: Flags

    def __len__(self) -> int:
        return self.stop - self.first

    def rows_of(self, blocks: Blocks) -> slice:
        """Where these blocks lie in an array that has an element for each second of the tick."""
        return slice(blocks.first - self.first, blocks.stop - self.first)

    def reasons(self, channel: str) -> Codes:
        """For each second, the code of the reason why the channel is unusable, or 0."""
        return self.masks[MaskKey(channel)].reasons

    def report(self, kind: str, events: Events) -> None:
        """Pass events on to the processors that run later, and to the engine's observers."""
        self.events.setdefault(kind, []).append(events)


@dataclass(frozen=True)
class ProcessorContext:
    """What a processor is given when it is created.

    Attributes
    ----------
    name
        The name under which the processor is registered.
    settings
        The settings of the engine.
    own_settings
        An instance of the processor's own `Settings` class, or None if it has none.
    store
        Where the processor creates its series.
    windows_s, wanted
        The window lengths and features that will be asked for. Work for others may be skipped.
    require
        Gives another processor by name, and makes it run before this one in each tick.
    """

    name: str
    settings: FeatureSettings
    own_settings: Any
    store: WindowStore
    windows_s: tuple[float, ...]
    wanted: frozenset[str]
    require: Callable[[str], Any]


class Processor(ABC):
    """Computes features from any channels, or from the events of other processors.

    For one sampled channel, `ChannelProcessor` is simpler. Register a subclass in the entry point
    group ``affect_teleop.processors``. The engine creates it with a `ProcessorContext`, and creates
    it anew after a jump of the clock. Our quality checks of its channels run before it, and the
    engine blanks its features in windows that they mostly reject.

    Attributes
    ----------
    channels
        The channels that it reads. It runs once all of them have sent something.
    gives
        The features that it computes.
    min_rate_hz
        The lowest sampling rate that any of its features can use.
    reason_if_undefined
        The reason that is given when the signal is good and yet a feature is NaN.
    column_order
        Processors with a lower number come first among the columns. Ours are below 1000.
    Settings
        Optional: a `Settings` class, whose fields users change with ``--set NAME.field=VALUE``.
    """

    channels: ClassVar[tuple[str, ...]] = ()
    gives: ClassVar[Sequence[Feature]] = ()
    min_rate_hz: ClassVar[float] = 0
    reason_if_undefined: ClassVar[str] = "too little signal"
    column_order: ClassVar[int] = 1000

    def __init__(self, context: ProcessorContext) -> None:
        self.settings = context.settings

    @classmethod
    def declaration_problem(cls) -> str:
        """What is wrong with the class, or empty text. The catalog leaves out a wrong one."""
        if missing := sorted(cls.__abstractmethods__):
            return f"it must define {' and '.join(missing)}"
        if not isinstance(cls.channels, tuple) or not cls.channels:
            return 'its `channels` must be a tuple of names, such as ("eda",)'
        for channel in cls.channels:
            if channel not in CHANNEL_NAMES:
                return f"there is no channel {channel}: {suggest(channel, CHANNEL_NAMES)}"
        is_sequence = isinstance(cls.gives, tuple | list)
        if not is_sequence or not all(isinstance(each, Feature) for each in cls.gives):
            return "its `gives` must be a tuple of Feature"
        return ""

    @classmethod
    def default_masks(cls, name: str) -> tuple[MaskKey, ...]:
        """The masks of the features that name none, if the processor is registered as `name`."""
        return tuple(MaskKey(channel) for channel in cls.channels)

    @abstractmethod
    def update(self, tick: Tick) -> None:
        """Take in the next seconds."""

    def features(self, windows: Windows) -> Mapping[str, Floats]:
        """Each feature by name, with one value for each window and NaN where there is none.

        Every window ends within the latest tick. The engine afterwards blanks the values of
        windows that are too short, too slowly sampled or mostly unusable.
        """
        return {}


class ChannelProcessor(Processor):
    """Computes features from the usable seconds of one sampled channel.

    A subclass sets `channels` and `gives`, creates its series in `__init__`, fills them in
    `process` and reads them in `features`. It is given only the seconds that pass our quality
    checks of that channel, and `check_quality` may reject more.

    Attributes
    ----------
    max_rate_hz
        A faster signal is first averaged down to this rate.
    clipping_span_s
        If set, slight clipping is sought in spans of this length. Use it for slow waves.
    uses_main_mask
        Whether the channel's main mask applies besides the processor's own checks. The main mask
        is that of the processor which is named after the channel.
    mask
        The result of all checks.
    """

    min_rate_hz = 0.5
    max_rate_hz: ClassVar[int] = 100_000
    clipping_span_s: ClassVar[int] = 0
    uses_main_mask: ClassVar[bool] = True

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        (self.channel,) = self.channels
        self._is_on_wristband = self.channel in _WRISTBAND_CHANNELS
        if self._is_on_wristband:
            context.require("wear")
        masks = self.default_masks(context.name)
        self._follows_main_mask = len(masks) > 1
        self.mask = QualityMask(context.store, masks[-1])
        self._converter_limits = context.settings.limits_by_channel().get(self.channel)
        self._clipping = ClippingDetector(self.clipping_span_s) if self.clipping_span_s else None
        self._continuation = (0, 0)  # the second and the rate that would continue the stretch

    @classmethod
    def declaration_problem(cls) -> str:
        if problem := super().declaration_problem():
            return problem
        if len(cls.channels) > 1 or cls.channels[0] in EVENT_CHANNELS:
            return "a ChannelProcessor reads one sampled channel, so derive it from Processor"
        return ""

    @classmethod
    def default_masks(cls, name: str) -> tuple[MaskKey, ...]:
        channel = cls.channels[0]
        if name == channel:
            return (MaskKey(channel),)
        own = MaskKey(channel, purpose=name)
        return (MaskKey(channel), own) if cls.uses_main_mask else (own,)

    def check_quality(self, blocks: Blocks) -> Codes:
        """For each second of unfiltered samples, a `reason_code` if it is unusable, or 0."""
        return np.zeros(len(blocks), dtype=np.int64)

    def restart(self, rate_hz: int) -> None:
        """Begin an unbroken stretch of usable seconds at this rate. Create filters here."""

    @abstractmethod
    def process(self, blocks: Blocks, tick: Tick) -> Codes | None:
        """Take in the next usable seconds: `blocks.values` has a row of samples for each.

        It may return a code for each second, for what shows only now, such as a lack of beats.
        """

    def update(self, tick: Tick) -> None:
        samples = tick.samples[self.channel]
        reasons = samples.reasons.copy()
        for run in samples.runs:
            self.mask.longest_period.put(run.first, np.full(len(run), 1 / run.rate_hz))
            is_too_slow = run.rate_hz < RATE_TOLERANCE * self.min_rate_hz
            reasons[tick.rows_of(run)] = TOO_SLOW if is_too_slow else self._take_run(run, tick)
        self.mask.put(tick.first, reasons)

    def _take_run(self, run: Blocks, tick: Tick) -> Codes:
        """Check seconds that have no gap between them, and process the usable ones."""
        blocks = run.reduced(self.max_rate_hz)
        reasons = self._check(run, blocks, tick)
        for start, stop in true_runs(reasons == 0):
            if self._continuation != (blocks.first + start, blocks.rate_hz):
                self.restart(blocks.rate_hz)
            self._continuation = (blocks.first + stop, blocks.rate_hz)
            late_reasons = self.process(blocks.rows(start, stop), tick)
            if late_reasons is not None:
                reasons[start:stop] = late_reasons
        return reasons

    def _check(self, raw: Blocks, reduced: Blocks, tick: Tick) -> Codes:
        reasons = self.check_quality(reduced)
        if self._follows_main_mask:
            reasons = first_reason(tick.reasons(self.channel)[tick.rows_of(raw)], reasons)
        if self._clipping:
            reasons = first_reason(reasons, self._clipping(raw))
        if self._converter_limits:
            lowest, highest = self._converter_limits
            is_at_limit = (raw.values <= lowest) | (raw.values >= highest)
            reasons[is_at_limit.mean(axis=1) > _MOST_AT_CONVERTER_LIMITS] = CLIPPED
        if self._is_on_wristband:
            reasons[tick.is_unworn[tick.rows_of(raw)]] = NOT_WORN
        return reasons
