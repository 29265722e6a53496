"""Samples from a board, such as an Arduino, that prints a line of numbers for each."""

import math
import re
import termios
from collections import Counter
from dataclasses import replace

import numpy as np
import serial

from affect_teleop.errors import UserError
from affect_teleop.sources.clocks import DEVICE_CLOCK
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import SampleBatch
from affect_teleop.sources.streams import ChannelMap, Column, Stream

# A number with an optional label, as the Arduino plotter takes it: `512,300` or `gsr:2.1 ppg:300`.
_FIELD = re.compile(r"(?:([^\s,;:=]+)\s*[:=]\s*)?([^\s,;:=]+)")
_LONGEST_LINE_BYTES = 1024
_READ_BYTES = 65536
_LAYOUT_LINES = 5  # when this many lines have the same labels, they show what a whole line is
_MOST_MISFITS = 20  # more lines in a row that do not fit mean that the layout was a greeting's
_MOST_LAYOUTS = 100  # more are noise, as at a wrong baud rate
_RETRY_S = 0.5

_Labels = tuple[str, ...]  # one for each number of a line, and empty where the line gives none


def open_port(settings: SourceSettings) -> serial.SerialBase:
    """Open the sensor's port for reading without blocking, or raise a `UserError`."""
    try:
        return serial.serial_for_url(
            settings.sensor_port, settings.sensor_baud, timeout=0, exclusive=True
        )
    except (OSError, termios.error, ValueError) as error:
        raise UserError(
            f"cannot open the sensor's port {settings.sensor_port} ({error}): "
            "plug it in, or see affect-teleop doctor for the ports"
        ) from error


def _parse_line(line: bytes) -> tuple[_Labels, list[float]]:
    """The labels and numbers. Both are empty for a line with other words, such as a greeting."""
    fields = _FIELD.findall(line.decode(errors="replace"))
    try:
        return tuple(label for label, _ in fields), [float(number) for _, number in fields]
    except ValueError:
        return (), []


class SerialTransport:
    """Reads the board's lines, and opens the port again after it was unplugged.

    The columns are learnt from the first lines. Samples are stamped when they are read.
    """

    clock_rules = DEVICE_CLOCK

    def __init__(self, settings: SourceSettings) -> None:
        self.label = f"live serial sensor on {settings.sensor_port}"
        self.channel_map = ChannelMap(settings)
        self._settings = settings
        self._port: serial.SerialBase | None = None
        self._retry_at_s = -math.inf
        self._unfinished_line = b""
        self._layout_counts: Counter[_Labels] = Counter()
        self._unused_bytes = 0
        self._misfits = 0

    def poll(self, now_s: float) -> SampleBatch:
        try:
            received = self._read(now_s)
        except (OSError, UserError):  # it is unplugged, and its channels are silent meanwhile
            self.close()
            return self.channel_map.take()
        *lines, unfinished = re.split(rb"[\r\n]", self._unfinished_line + received)
        self._unfinished_line = unfinished[:_LONGEST_LINE_BYTES]
        parsed = [_parse_line(line) for line in lines if line.strip()]
        if not self.channel_map.streams:
            self._learn_layout([labels for labels, _ in parsed if labels], now_s)
        elif parsed:
            self._receive(parsed, now_s)
        batch = self.channel_map.take()
        return replace(batch, notes=(*batch.notes, *self._notes_on_unused(received)))

    def _read(self, now_s: float) -> bytes:
        if self._port is None and now_s >= self._retry_at_s:
            self._retry_at_s = now_s + _RETRY_S
            self._port = open_port(self._settings)
        pieces = []
        while self._port and (piece := self._port.read(_READ_BYTES)):  # a read gives at most 4 kB
            pieces.append(piece)
        return b"".join(pieces)

    def _learn_layout(self, layouts: list[_Labels], now_s: float) -> None:
        self._layout_counts.update(layouts)
        for labels, count in self._layout_counts.most_common(1):
            if count >= _LAYOUT_LINES:
                self.channel_map.offer([Stream(repr(now_s), "serial", tuple(map(Column, labels)))])
        if len(self._layout_counts) > _MOST_LAYOUTS:
            self._layout_counts.clear()

    def _receive(self, lines: list[tuple[_Labels, list[float]]], now_s: float) -> None:
        (stream,) = self.channel_map.streams
        expected = tuple(column.label for column in stream.columns)
        rows = []
        for labels, values in lines:
            if labels == expected:
                self._misfits = 0
                rows.append(values)
            else:
                # A garbled line has still taken its turn, so it stays as a missing sample.
                self._misfits += 1
                rows.append([math.nan] * len(expected))
        self.channel_map.receive(stream, np.full(len(rows), now_s), np.array(rows))
        if self._misfits > _MOST_MISFITS:
            self._forget_layout()

    def _notes_on_unused(self, received: bytes) -> list[str]:
        """Quote the board once, when it has printed a good deal without any line that we know."""
        if self.channel_map.streams or self._unused_bytes >= _LONGEST_LINE_BYTES:
            return []
        self._unused_bytes += len(received)
        if self._unused_bytes < _LONGEST_LINE_BYTES:
            return []
        return [
            f"the sensor prints {received[-40:]!r}, not lines such as 2.5,512 or "
            "gsr:2.5 pulse:512: check its sketch, and the baud rate"
        ]

    def _forget_layout(self) -> None:
        self._misfits = 0
        self._layout_counts.clear()
        self.channel_map.offer([])

    def close(self) -> None:
        if self._port is not None:
            self._port.close()
        self._port = None
        self._unfinished_line = b""
        self._forget_layout()
