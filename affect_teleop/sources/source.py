"""What every source of samples offers.

Time since a start that a restarted node still knows.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from affect_teleop.signals.recording import Floats, Span
from affect_teleop.storage import write_private

Samples = dict[str, tuple[Floats, Floats]]  # per channel: times in s, and values in our units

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


class Stopwatch:
    def __init__(self, state_dir: str = "") -> None:
        self._file = Path(state_dir, "source_started_s") if state_dir else None
        self._started_s: float | None = None
        if self._file and self._file.exists():
            self._started_s = float(self._file.read_text())

    def start(self, now_s: float) -> None:
        """Only the first call counts."""
        if self._started_s is None:
            self._started_s = now_s
            if self._file:
                with suppress(OSError):  # a full disk must not stop the signals
                    write_private(self._file, repr(now_s))

    def elapsed_s(self, now_s: float) -> float:
        return 0.0 if self._started_s is None else now_s - self._started_s
