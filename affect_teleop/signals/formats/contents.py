"""What every reader returns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from affect_teleop.errors import UserError
from affect_teleop.signals.recording import Floats


@dataclass(frozen=True)
class Timing:
    """When the samples were taken, on the file's own clock."""

    rate_hz: float | None = None  # None if the file does not say, and for events
    start_s: float = 0.0  # Unix time, if the file knows the date
    stamps_s: Floats | None = None  # since start_s; only where samples are not evenly spaced


@dataclass(frozen=True)
class Transfer:
    """From a converter's counts to a physical unit."""

    unit: str
    apply: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Track:
    """One channel as the file has it."""

    label: str
    unit: str  # "" if the file does not say
    channel: str | None  # ours, if the file makes that clear
    timing: Timing
    load: Callable[[], Floats]  # so that channels which nobody wants cost nothing
    transfer: Transfer | None = None
    origin: str = ""  # its file, sheet or stream, where a recording has several
    alias: str = ""  # what it measures, where the label only says where it was plugged in
    caption: str = ""  # the name of its file and the title of its table, which may tell its unit
    declared_rate_hz: float | None = None  # where the file has both a rate and time stamps
    # Refuses the unit that its times were read in, if that is in doubt for the given channel.
    check_times: Callable[[str], None] | None = None


@dataclass
class Contents:
    tracks: list[Track] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was lost or assumed; loading may add more
    is_synthetic: bool = False
    baseline_s: tuple[float, float] | None = None
    keeps_times: bool = False  # otherwise time is counted from the first sample


class NoSamplesError(UserError):
    """A file without any samples, which a folder can do without."""


def loaded(values: Floats) -> Callable[[], Floats]:
    return lambda: values


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put the name of a file in front of the errors met in reading it."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"{name}: {error}") from error
    except MemoryError as error:
        raise UserError(f"{name}: it does not fit in this machine's memory: split it") from error
