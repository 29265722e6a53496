"""What a topic such as `engagement` says: each current estimate, and something every second."""

import math

_REPEAT_S = 0.85  # checked ten times a second, so no silence lasts a whole one


class Reading:
    def __init__(self) -> None:
        self.reason = "no estimate yet"  # why the number is NaN, or empty
        self._number = math.nan
        self._unsent: list[float] = []
        self._sent_s = -math.inf

    def put(self, number: float, reason: str) -> None:
        self._number, self.reason = number, reason if math.isnan(number) else ""
        self._unsent.append(number)

    def forget(self) -> None:
        if not math.isnan(self._number):
            self.put(math.nan, "the latest estimate is out of date")

    def due(self, now_s: float) -> list[float]:
        is_quiet = not self._unsent and now_s - self._sent_s >= _REPEAT_S
        numbers, self._unsent = [self._number] if is_quiet else self._unsent, []
        if numbers:
            self._sent_s = now_s
        return numbers
