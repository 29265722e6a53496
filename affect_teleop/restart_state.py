"""State that a node keeps in the run's folder, to find it again if it is restarted."""

import json
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic, TypeVar

from affect_teleop.json_data import from_json
from affect_teleop.storage import write_private

State = TypeVar("State")


class RestartState(Generic[State]):
    """One dataclass of type `kind`, kept as `<name>.json`. An empty `state_dir` keeps nothing.

    Attributes
    ----------
    previous
        What an earlier process kept, or None if it kept nothing or the file is damaged.
    is_damaged
        Whether there is a file that cannot be read. The caller decides what is safe then.
    """

    def __init__(self, kind: type[State], state_dir: str, name: str) -> None:
        self._path = Path(state_dir, f"{name}.json") if state_dir else None
        self._writer = ThreadPoolExecutor(max_workers=1)
        self._last_write: Future[None] | None = None
        self.previous: State | None = None
        self.is_damaged = False
        if self._path and self._path.exists():
            try:
                self.previous = from_json(kind, json.loads(self._path.read_bytes()))
            except (OSError, ValueError):
                self.is_damaged = True
        self._latest: Any = self.previous

    def keep(self, state: State) -> None:
        """Write the state if it has changed. A slow or full disk never holds up the caller."""
        if self._path and state != self._latest:
            self._latest = state
            text = json.dumps(asdict(self._latest))
            self._last_write = self._writer.submit(write_private, self._path, text)

    @property
    def is_writing(self) -> bool:
        """Whether the latest state is still on its way to the disk, and a kill would lose it."""
        return self._last_write is not None and not self._last_write.done()

    def wait_until_written(self) -> None:
        """Block until the latest state is on the disk, or writing it has failed."""
        if self._last_write:
            wait([self._last_write])

    def close(self) -> None:
        """Wait until all is written."""
        self._writer.shutdown()
