"""The robot's end of the Pioneer's framing, written apart from the driver's to check it."""

from collections.abc import Iterator

_FIRST, _SECOND = 0xFA, 0xFB
_COUNTS = range(3, 250)


def _checksum(payload: bytes | bytearray) -> int:
    total = 0
    for high, low in zip(payload[::2], payload[1::2], strict=False):
        total = (total + 256 * high + low) % 65536
    return total ^ payload[-1] if len(payload) % 2 else total


def packet(payload: bytes) -> bytes:
    return bytes([_FIRST, _SECOND, len(payload) + 2, *payload, *divmod(_checksum(payload), 256)])


def word(value: float) -> bytes:
    return (round(value) % 65536).to_bytes(2, "little")


def take_commands(heard: bytearray) -> Iterator[tuple[int, int | None]]:
    """Remove each whole command from the front, as its number and its integer argument."""
    while len(heard) >= 3:
        count = heard[2]
        if heard[0] != _FIRST or heard[1] != _SECOND or count not in _COUNTS:
            del heard[0]
            continue
        if len(heard) < count + 3:
            return
        payload, (high, low) = heard[3 : count + 1], heard[count + 1 : count + 3]
        del heard[: count + 3]  # the worst case for a driver: a garbled count swallows good frames
        if _checksum(payload) == 256 * high + low:
            yield payload[0], _argument(payload)


def _argument(payload: bytearray) -> int | None:
    if len(payload) != 4 or payload[1] not in (0x3B, 0x1B):
        return None
    magnitude = payload[2] + 256 * payload[3]
    return magnitude if payload[1] == 0x3B else -magnitude
