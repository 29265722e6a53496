"""Time since a start that a restarted node still knows."""

from contextlib import suppress
from pathlib import Path

from affect_teleop.private_files import write_private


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
