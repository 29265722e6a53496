"""The folder that lasts as long as a run. It also tells the nodes whether their launcher is alive.

The launcher holds a lock on the folder, and the system releases that lock however the launcher
ends. Watching the parent process would not do, because under `timeout`, `gdb` or `xterm -e` a
node's parent is not the launcher.
"""

import contextlib
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from affect_teleop.graph import STATE_DIR_VARIABLE


@contextlib.contextmanager
def new_state_dir() -> Iterator[Path]:
    """Create and lock a run's folder. It is removed when the block ends."""
    with tempfile.TemporaryDirectory(prefix="affect-teleop-") as folder:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield Path(folder)
        finally:
            os.close(descriptor)


class Launcher:
    """A node's view of its launcher. A node that was started alone has none, and never loses it."""

    def __init__(self) -> None:
        self._folder = os.environ.get(STATE_DIR_VARIABLE, "")
        self._descriptor: int | None = None
        with contextlib.suppress(FileNotFoundError):
            self._descriptor = os.open(self._folder, os.O_RDONLY)

    @property
    def exists(self) -> bool:
        """Whether a launcher started this node."""
        return bool(self._folder)

    def has_ended(self) -> bool:
        """Whether the launcher that started this node is gone."""
        if self._descriptor is None:
            return self.exists  # its folder has been removed already
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def call_when_ended(self, callback: Callable[[], None]) -> None:
        """Call back, from another thread, as soon as the launcher is gone."""

        def wait_for_lock() -> None:
            if self._descriptor is not None:
                fcntl.flock(self._descriptor, fcntl.LOCK_SH)
            callback()

        if self.exists:
            threading.Thread(target=wait_for_lock, name="launcher", daemon=True).start()

    def remove_state_dir(self) -> None:
        """Clean up after a launcher that was killed."""
        shutil.rmtree(self._folder, ignore_errors=True)
