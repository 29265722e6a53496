"""What every source of samples offers."""

from dataclasses import dataclass, field
from typing import Protocol

from affect_teleop.signals.recording import Floats

Samples = dict[str, tuple[Floats, Floats]]  # per channel: times in s, and values in our units
Span = tuple[float, float]

SLICE_SAMPLES = 5000  # 80 kB, which a default socket buffer takes whole


@dataclass(frozen=True)
class Batch:
    """The samples since the last read. Times only ever rise, and count from the source's start."""

    samples: Samples
    until_s: float  # no sample before this time is still to come
    has_ended: bool = False
    is_behind: bool = False  # more is due already, so read again as soon as this is dealt with
    current_from_s: float = 0.0  # what lies before it is being caught up with
    unbroken_from_s: float = 0.0  # the latest jump of a sender's clock; no window may span it
    faults: dict[str, str] = field(default_factory=dict)  # channels not to be trusted now, and why
    notes: tuple[str, ...] = ()  # news for the user, each given once


@dataclass(frozen=True)
class Origin:
    """Where a channel comes from, and what is declared about it."""

    name: str = ""
    rate_hz: float | None = None
    unit: str | None = None


class Source(Protocol):
    label: str
    is_synthetic: bool
    is_live: bool
    channels: tuple[str, ...]  # those that it may send
    baseline_s: Span | None  # None where the operator has yet to be asked to rest

    def read(self, now_s: float) -> Batch:
        """Never blocks. `now_s` is `time.monotonic()`; call about ten times a second."""

    def resume(self, from_s: float | None, lead_s: float) -> None:
        """The reader wants what can be had from this time on; None is from the present.

        It can estimate from `lead_s` after the baseline, which a synthetic operator skips to.
        """

    def origins(self) -> dict[str, Origin]: ...

    def close(self) -> None: ...
