"""The few standard messages that reports need, from their CDR bytes."""

import math
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from sys import intern
from typing import Any

import numpy as np

from affect_teleop.signals.bag.reading import Message
from affect_teleop.signals.recording import Floats
from affect_teleop.status import AnyStatus

_PREAMBLE_BYTES = 4
_TWIST_BYTES = 48


class _Fields:
    """Reads one field after another. Each is aligned to its own size."""

    def __init__(self, data: bytes) -> None:
        self._order = "<" if data[1] & 1 else ">"
        self._body, self._place = data[_PREAMBLE_BYTES:], 0

    def numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        start = self._take(struct.calcsize(code), count)
        return struct.unpack_from(f"{self._order}{count}{code}", self._body, start)

    def length(self) -> int:
        return int(self.numbers("I")[0])

    def text(self) -> str:
        start = self._take(1, self.length())
        return self._body[start : self._place - 1].decode(errors="replace")

    def doubles(self) -> Floats:
        count = self.length()
        start = self._take(8, count) if count else 0
        return np.frombuffer(self._body, f"{self._order}f8", count, start)

    def skip_header(self) -> None:
        self.numbers("I", 2)
        self.text()

    def _take(self, size: int, count: int) -> int:
        start = self._place + -self._place % size
        self._place = start + size * count
        return start


def text(data: bytes) -> str:
    """std_msgs/String."""
    return _Fields(data).text()


def number(data: bytes) -> float:
    """std_msgs/Float32."""
    return float(_Fields(data).numbers("f")[0])


def truth(data: bytes) -> bool:
    """std_msgs/Bool."""
    return bool(_Fields(data).numbers("B")[0])


def array(data: bytes) -> Floats:
    """std_msgs/Float64MultiArray."""
    fields = _Fields(data)
    for _ in range(fields.length()):
        fields.text()
        fields.numbers("I", 2)
    fields.length()
    return fields.doubles()


def velocity(data: bytes) -> tuple[float, float]:
    """Forward and turning speed of a geometry_msgs/Twist or TwistStamped."""
    fields = _Fields(data)
    if len(data) > _PREAMBLE_BYTES + _TWIST_BYTES + 8:
        fields.skip_header()
    twist = fields.numbers("d", 6)
    return twist[0], twist[5]


def pose(data: bytes) -> tuple[float, float, float]:
    """x, y and heading of a nav_msgs/Odometry."""
    fields = _Fields(data)
    fields.skip_header()
    fields.text()
    x_m, y_m, *_, turn_z, turn_w = fields.numbers("d", 7)
    return x_m, y_m, 2 * math.atan2(turn_z, turn_w)


def diagnostic_values(data: bytes) -> dict[str, str]:
    """The keys and values of the first status of a diagnostic_msgs/DiagnosticArray."""
    fields = _Fields(data)
    fields.skip_header()
    if not fields.length():
        return {}
    fields.numbers("B")
    for _ in ("name", "message", "hardware_id"):
        fields.text()
    # A drive has thousands of these, and most of their text is the same.
    return {intern(fields.text()): intern(fields.text()) for _ in range(fields.length())}


def status(data: bytes, kind: type[AnyStatus]) -> AnyStatus:
    """Raises ValueError."""
    return kind.from_json(text(data))


def statuses(
    messages: Iterable[Message], kind: type[AnyStatus]
) -> Iterator[tuple[Message, AnyStatus]]:
    """Without the malformed ones, which the nodes ignored too."""
    for message in messages:
        with suppress(ValueError, TypeError):
            yield message, status(message.data, kind)
