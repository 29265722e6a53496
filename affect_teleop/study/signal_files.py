"""A recording written as it goes: a CSV file per channel, only ever appended to."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np

from affect_teleop.signals.recording import Floats

_TAIL_BYTES = 1 << 20  # a power cut can leave this much of a file as zeros


class SignalWriter:
    """Rows reach the system at once, which survives a crash, and the disk at each `sync`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, BinaryIO] = {}
        self._disk = ThreadPoolExecutor(1)  # so that a slow disk never stalls a game
        self._syncing: Future[None] | None = None

    def write(self, channel: str, times_s: Floats, values: Floats) -> None:
        if channel not in self._files:
            self._files[channel] = self._open(channel)
        numbers = np.column_stack([times_s, values]).ravel().tolist()
        self._files[channel].write(b"%.6f,%.9g\n" * len(times_s) % tuple(numbers))
        self._files[channel].flush()

    def sync(self) -> None:
        if self._syncing is None or self._syncing.done():
            if self._syncing:
                self._syncing.result()  # a failing disk must end the sitting
            self._syncing = self._disk.submit(_sync, list(self._files.values()))

    def close(self) -> None:
        self._disk.shutdown()
        _sync(list(self._files.values()))
        while self._files:
            self._files.popitem()[1].close()

    def _open(self, channel: str) -> BinaryIO:
        path = self._folder / f"{channel}.csv"
        path.touch(mode=0o600)
        file = path.open("ab")
        if not file.tell():
            file.write(f"time_s,{channel}\n".encode())
        return file


def _sync(files: list[BinaryIO]) -> None:
    for file in files:
        os.fsync(file.fileno())


def recorded_until_s(folder: Path) -> float | None:
    """The time of the last sample. Whatever a crash left of an unfinished row is cut off."""
    ends_s = []
    for path in folder.glob("*.csv"):
        with path.open("rb+") as file:
            start = file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
            whole_rows, newline, _ = file.read().rpartition(b"\n")
            file.truncate(start + len(whole_rows) + len(newline))
        if b"\n" in whole_rows:
            ends_s.append(float(whole_rows.rpartition(b"\n")[2].partition(b",")[0]))
        elif not start:
            path.unlink()  # it holds no sample
    return max(ends_s, default=None)
