"""Reads the sensors during a sitting: records them, and judges their quality.

A recording written as it goes: a CSV file per channel, only ever appended to.
"""

import math
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.engine import NO_ROWS, FeatureEngine
from affect_teleop.signals.recording import Floats, Span
from affect_teleop.sources.source import Batch
from affect_teleop.ui.traces import Traces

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


_READ_EVERY_S = 0.1
_SYNC_EVERY_S = 2.0
_LOST_AFTER_S = 10.0


class Sensors(Protocol):
    """The part of a source that a calibration uses."""

    label: str
    is_synthetic: bool
    is_live: bool

    def read(self, now_s: float) -> Batch: ...

    def close(self) -> None: ...


class Monitor:
    def __init__(self, source: Sensors, writer: SignalWriter, start_s: float) -> None:
        self.source = source
        self.traces = Traces()
        self.time_s = start_s  # on the recording's clock
        self._last_sample_s = start_s
        self.faults: dict[str, str | None] = {}  # per channel; empty text is good signal
        self._writer, self._start_s = writer, start_s
        self._engine = FeatureEngine(windows_s=[10], step_s=NO_ROWS)
        self._read_s = self._synced_s = self._heard_s = -math.inf
        self._usable_s = math.inf

    @property
    def usable(self) -> list[str]:
        """The channels that are good now. Movement and temperature look good on a table, too."""
        good = (channel for channel, fault in self.faults.items() if fault == "")
        return [channel for channel in good if not channel.startswith(("acc_", "temp"))]

    @property
    def has_gone_bad(self) -> bool:
        """Whether there was a usable channel, and has been none for a while."""
        return self._read_s - self._usable_s > _LOST_AFTER_S

    @property
    def is_lost(self) -> bool:
        """Whether every sensor has been silent for longer than a radio's hiccup."""
        return self._read_s - self._heard_s > _LOST_AFTER_S

    def lacking_features(self) -> dict[str, list[str]]:
        """Those of the arriving channels that cannot be computed, by what they need."""
        rates_hz = {name: trace.rate_hz() for name, trace in self.traces.by_channel.items()}
        lacking: dict[str, list[str]] = {}
        for name, feature in FEATURES.items():
            if feature.channels[0] not in rates_hz:
                continue
            for channel in feature.channels:
                if channel not in rates_hz:
                    lacking.setdefault(channel, []).append(name)
                elif not feature.is_fast_enough(rates_hz[channel] or math.inf):
                    lacking.setdefault(f"{channel} at {feature.min_rate_hz:g} Hz", []).append(name)
        return lacking

    def span_since(self, start_s: float) -> Span | None:
        """Up to now or the last sample; None if the sensors have been lost."""
        end_s = round(min(self.time_s, self._last_sample_s), 3)
        return (start_s, end_s) if end_s > start_s and not self.is_lost else None

    def poll(self, now_s: float) -> None:
        if now_s - self._read_s < _READ_EVERY_S:
            return
        self._read_s = now_s
        batch = self.source.read(now_s)
        for channel, (times_s, values) in batch.samples.items():
            if len(times_s):
                self._heard_s = now_s
                self._last_sample_s = max(self._last_sample_s, self._start_s + float(times_s[-1]))
                self._writer.write(channel, times_s + self._start_s, values)
                self._engine.push(channel, times_s, values)
                self.traces.push(channel, times_s, values, now_s)
        self._engine.advance(batch.until_s)
        self.time_s = round(self._start_s + batch.until_s, 3)
        self.faults = self.traces.faults(self._engine.quality() | batch.faults, now_s)
        if self.usable:
            self._usable_s = now_s
        for note in batch.notes:
            print(note, file=sys.stderr)
        if now_s - self._synced_s >= _SYNC_EVERY_S:
            self._synced_s = now_s
            self._writer.sync()
        if batch.has_ended:
            raise UserError(
                f"the {self.source.label} ended before the sitting did: all ratings so far are "
                "saved; use a longer recording or a shorter protocol"
            )
