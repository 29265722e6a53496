"""Samples from a board that prints a line of numbers for each."""

import math
import re
import termios
from collections import Counter

import numpy as np
import serial

from affect_teleop.errors import UserError
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.streams import ChannelMap, Column, Delivery, Stream

# As the Arduino plotter takes them: `512,300` or `gsr:2.1 pulse:300`.
_FIELD = re.compile(r"(?:([^\s,;:=]+)\s*[:=]\s*)?([^\s,;:=]+)")
_LONGEST_LINE_BYTES = 1024
_READ_BYTES = 65536
_LAYOUT_LINES = 5  # this many alike tell what a whole line looks like
_MOST_MISFITS = 20  # lines in a row; more say that the layout was learnt from a greeting
_RETRY_S = 0.5

Layout = tuple[str, ...]  # a label for each number, empty where the line gives none


def open_port(settings: SourceSettings) -> serial.SerialBase:
    try:
        return serial.serial_for_url(
            settings.sensor_port, settings.sensor_baud, timeout=0, exclusive=True
        )
    except (OSError, termios.error, ValueError) as error:
        raise UserError(
            f"cannot open the sensor's port {settings.sensor_port} ({error}): "
            "plug it in, or see affect-teleop doctor for the ports"
        ) from error


def parse_line(line: bytes) -> tuple[Layout, list[float]]:
    """Empty for a line that is not all numbers, such as a greeting."""
    fields = _FIELD.findall(line.decode(errors="replace"))
    try:
        return tuple(label for label, _ in fields), [float(number) for _, number in fields]
    except ValueError:
        return (), []


class SerialTransport:
    is_realtime = True

    def __init__(self, settings: SourceSettings) -> None:
        self.label = f"live serial sensor on {settings.sensor_port}"
        self.wiring = ChannelMap(settings)
        self._settings = settings
        self._port: serial.SerialBase | None = None
        self._retry_s = -math.inf
        self._unfinished = b""
        self._layouts: Counter[Layout] = Counter()
        self._unused_bytes = self._misfits = 0

    def poll(self, now_s: float) -> Delivery:
        try:
            received = self._read(now_s)
        except (OSError, UserError):  # unplugged; the channels go silent until it is back
            self.close()
            return self.wiring.deliver()
        *lines, unfinished = re.split(rb"[\r\n]", self._unfinished + received)
        self._unfinished = unfinished[:_LONGEST_LINE_BYTES]
        self._receive([parse_line(line) for line in lines if line.strip()], now_s)
        delivery = self.wiring.deliver()
        if not self.wiring.streams:
            before, self._unused_bytes = self._unused_bytes, self._unused_bytes + len(received)
            if before < _LONGEST_LINE_BYTES <= self._unused_bytes:
                delivery.notes.append(
                    f"the sensor prints {received[-40:]!r}, not lines such as 2.5,512 or "
                    "gsr:2.5 pulse:512: check its sketch, and the baud rate"
                )
        return delivery

    def _read(self, now_s: float) -> bytes:
        if self._port is None and now_s >= self._retry_s:
            self._retry_s = now_s + _RETRY_S
            self._port = open_port(self._settings)
        # A terminal hands over 4 kB at a time.
        port = self._port
        return b"".join(iter(lambda: port.read(_READ_BYTES), b"")) if port else b""

    def _receive(self, lines: list[tuple[Layout, list[float]]], now_s: float) -> None:
        if not self.wiring.streams:
            self._learn_layout([layout for layout, _ in lines if layout], now_s)
        elif lines:
            stream = self.wiring.streams[0]
            expected = tuple(column.label for column in stream.columns)
            # A garbled line still took its turn, so it stays as a missing sample.
            missing = [math.nan] * len(expected)
            rows = [values if layout == expected else missing for layout, values in lines]
            self.wiring.receive(stream, np.full(len(rows), now_s), np.array(rows))
            for row in rows:
                self._misfits = self._misfits + 1 if row is missing else 0
            if self._misfits > _MOST_MISFITS:
                self._forget_layout()

    def _learn_layout(self, layouts: list[Layout], now_s: float) -> None:
        self._layouts.update(layouts)
        for layout, count in self._layouts.most_common(1):
            if count >= _LAYOUT_LINES:
                self.wiring.offer([Stream(repr(now_s), "serial", tuple(map(Column, layout)))])
        if len(self._layouts) > 100:  # noise, as at a wrong baud rate
            self._layouts.clear()

    def close(self) -> None:
        if self._port is not None:
            self._port.close()
        self._port, self._unfinished = None, b""
        self._forget_layout()

    def _forget_layout(self) -> None:
        self._misfits = 0
        self._layouts.clear()
        self.wiring.offer([])
