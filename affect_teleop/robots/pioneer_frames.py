"""The Pioneer's framing: FA FB, a count, the payload, and its checksum."""

import struct

HEADER = b"\xfa\xfb"
_POSITIVE, _NEGATIVE = 0x3B, 0x1B
_INTEGER_COMMAND = struct.Struct("<BBH")
# Short frames occur by chance inside a status packet (FA FB 03 00 00 00 is a possible pose).
_LEAST_CONVINCING_BYTES = 20


def checksum(payload: bytes) -> bytes:
    pairs = len(payload) // 2
    total: int = sum(struct.unpack_from(f">{pairs}H", payload)) & 0xFFFF
    return (total ^ payload[-1] if len(payload) % 2 else total).to_bytes(2, "big")


def frame(payload: bytes) -> bytes:
    return b"%b%c%b%b" % (HEADER, len(payload) + 2, payload, checksum(payload))


def command(number: int, argument: int | None = None) -> bytes:
    if argument is None:
        return frame(bytes([number]))
    sign = _NEGATIVE if argument < 0 else _POSITIVE
    return frame(_INTEGER_COMMAND.pack(number, sign, abs(argument)))


class FrameReader:
    """Finds the valid frames in a stream, and never keeps more than the length of one."""

    def __init__(self) -> None:
        self.pending = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads that these bytes complete."""
        stream = self.pending + data
        payloads = []
        unfinished = None  # where the first frame that may yet be completed starts
        position = 0
        while (start := stream.find(HEADER, position)) >= 0:
            position = start + 1
            end = start + 3 + int.from_bytes(stream[start + 2 : start + 3], "big")
            if end > len(stream):
                # Noise can claim any length, so the search goes on behind it.
                unfinished = start if unfinished is None else unfinished
                continue
            payload = stream[start + 3 : end - 2]
            least_bytes = 1 if unfinished is None else _LEAST_CONVINCING_BYTES
            if len(payload) >= least_bytes and checksum(payload) == stream[end - 2 : end]:
                payloads.append(payload)
                unfinished, position = None, end
        self.pending = stream[position:][-1:] if unfinished is None else stream[unfinished:]
        return payloads
