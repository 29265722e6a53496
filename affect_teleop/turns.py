"""Notices two publishers that take turns on a topic which only one may feed."""

import math

_MIXED_FOR_S = 3.0  # after the last turn
_REMEMBERED_S = 30.0
_MOST_REMEMBERED = 16


class Turns:
    """A publisher that replaces another is no mix. One that is heard again after another is.

    The list of a topic's publishers cannot tell this: it holds idle ones, and for 20 s killed ones.
    """

    def __init__(self) -> None:
        self._current: bytes | int | None = None
        self._earlier: dict[bytes | int, float] = {}  # each with the time when it was interrupted
        self._mixed_until_s = -math.inf

    def is_mixed(self, now_s: float) -> bool:
        return now_s < self._mixed_until_s

    def observe(self, now_s: float, publisher_id: bytes | None, number: int | None) -> bool:
        """Gives whether the publisher is another than the last message's.

        Jazzy gives no ID. A publisher is then known by the number that it will use next, and a
        higher one may only mean that messages were lost.
        """
        sender = publisher_id or number
        if sender is None:
            return False
        if sender != self._current and self._current is not None:
            if now_s - self._earlier.pop(sender, -math.inf) < _REMEMBERED_S:
                self._mixed_until_s = now_s + _MIXED_FOR_S
            self._earlier[self._current] = now_s
            if len(self._earlier) > _MOST_REMEMBERED:
                del self._earlier[next(iter(self._earlier))]
        before, self._current = self._current, sender + 1 if isinstance(sender, int) else sender
        if isinstance(sender, int) and isinstance(before, int):
            return sender < before
        return before not in (None, sender)
