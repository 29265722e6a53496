"""Puts each status together with its samples again, in whatever order DDS delivers them."""

from collections import defaultdict, deque
from collections.abc import Iterator

from affect_teleop.signals.recording import Floats
from affect_teleop.signals.sources.source import Samples
from affect_teleop.signals.sources.status import SourceStatus

LOST_AFTER_S = 5.0  # DDS repeats a dropped message within 3 s
_MAX_MESSAGES = 2000  # per topic, as deep as the queues of DDS


class Inbox:
    def __init__(self) -> None:
        self._statuses: deque[tuple[float, SourceStatus]] = deque(maxlen=_MAX_MESSAGES)
        self._messages: dict[str, deque[tuple[Floats, Floats]]] = defaultdict(
            lambda: deque(maxlen=_MAX_MESSAGES)
        )

    @property
    def is_waiting(self) -> bool:
        return bool(self._statuses)

    def add_samples(self, channel: str, times_s: Floats, values: Floats) -> None:
        if len(times_s):
            self._messages[channel].append((times_s, values))

    def add_status(self, status: SourceStatus, now_s: float) -> None:
        self._statuses.append((now_s, status))

    def take(self, now_s: float) -> Iterator[tuple[SourceStatus, Samples]]:
        """The batches that are whole, or have waited too long, in the order they were sent."""
        while self._statuses:
            arrived_s, status = self._statuses[0]
            places = {}
            for channel, mark in status.marks.items():
                if (place := self._find(channel, mark)) is not None:
                    places[channel] = place
                elif now_s - arrived_s < LOST_AFTER_S:
                    return
            self._statuses.popleft()
            yield status, {channel: self._pop(channel, place) for channel, place in places.items()}

    def _find(self, channel: str, mark: list[float]) -> int | None:
        for place, (times_s, _) in enumerate(self._messages[channel]):
            if [times_s[0], times_s[-1]] == mark:
                return place
        return None

    def _pop(self, channel: str, place: int) -> tuple[Floats, Floats]:
        """Messages before it were meant for another listener, or come from another publisher."""
        for _ in range(place):
            self._messages[channel].popleft()
        return self._messages[channel].popleft()
