"""What every reader returns.

The most that we read. A day of 16 channels at 2 kHz is about 30 GB of text.
"""

from collections.abc import Callable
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
class RawChannel:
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
    tracks: list[RawChannel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was lost or assumed; loading may add more
    is_synthetic: bool = False
    baseline_s: tuple[float, float] | None = None
    keeps_times: bool = False  # otherwise time is counted from the first sample


class NoSamplesError(UserError):
    """A file without any samples, which a folder can do without."""


def loaded(values: Floats) -> Callable[[], Floats]:
    return lambda: values


MAX_UNPACKED_BYTES = 200 * 10**9
MAX_CHANNELS = 1024
MAX_RATE_HZ = 100_000.0
MAX_FILES = 2000
MAX_LINE_BYTES = 2**20
# Real signals pack by 3 to 30 times. A dead sensor packs better, but not for this long.
MAX_PACKING_RATIO = 200
_ANY_RATIO_BELOW_BYTES = 200 * 10**6


def check_size(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise UserError(f"it holds over {MAX_UNPACKED_BYTES // 10**9} GB, the limit: split it")
    if unpacked_bytes > max(_ANY_RATIO_BELOW_BYTES, MAX_PACKING_RATIO * packed_bytes):
        raise UserError(
            f"it unpacks to over {MAX_PACKING_RATIO} times its size, the limit: "
            "if it really is a recording, unpack it first"
        )


def check_channel_count(count: int) -> None:
    if count > MAX_CHANNELS:
        raise UserError(f"it has {count} channels and the limit is {MAX_CHANNELS}: export fewer")


def check_file_count(count: int) -> None:
    if count > MAX_FILES:
        raise UserError(f"it holds {count} files and the limit is {MAX_FILES}: name one recording")


def check_rate(rate_hz: float) -> None:
    if not 0 < rate_hz <= MAX_RATE_HZ:
        raise UserError(
            f"a rate of {rate_hz:g} Hz is outside the limits: it must be above 0 and at most "
            f"{MAX_RATE_HZ:g} Hz"
        )
