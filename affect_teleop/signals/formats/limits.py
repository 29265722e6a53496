"""The most that we read. A day of 16 channels at 2 kHz is about 30 GB of text."""

from affect_teleop.errors import UserError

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
