"""Empatica E4 exports: a file per sensor, led by its start time and its rate."""

import re
from functools import cache, partial

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.readers.contents import Contents, NoSamplesError, RawChannel, Timing, loaded
from affect_teleop.readers.files import File
from affect_teleop.readers.formats import E4_SENSOR, E4_START
from affect_teleop.readers.tables import Layout, numbers, read_columns
from affect_teleop.readers.timestamps import seconds_from_text
from affect_teleop.signals.csv_text import parse_number, split_cells
from affect_teleop.signals.recording import Floats

# The unit of each file, and our channel for each of its columns.
_SENSORS = {
    "acc": ("1/64 g", {"ACC_x": "acc_x", "ACC_y": "acc_y", "ACC_z": "acc_z"}),
    "bvp": ("", {"BVP": "ppg"}),
    "eda": ("uS", {"EDA": "eda"}),
    "hr": ("bpm", {"HR": "hr"}),
    "temp": ("degC", {"TEMP": "temp"}),
}


def read(file: File, rate_hz: float | None) -> Contents:
    sensor = re.findall(E4_SENSOR, file.plain_name)[-1]
    contents = Contents()
    unit, channels = _SENSORS.get(sensor, ("s", {}))
    layout, preamble = _layout(file, *((2, 1) if sensor == "ibi" else (len(channels), 2)))
    columns = cache(partial(read_columns, file, layout, contents.notes))

    def load(index: int) -> Floats:
        return numbers(columns()[index], sensor.upper(), layout, contents.notes)

    start_s = _start_s(preamble[0])
    if sensor == "ibi":
        contents.tracks.append(_intervals(load(0), load(1), start_s, contents.notes))
        return contents
    timing = Timing(_rate_hz(preamble[1]), start_s)
    for index, (label, channel) in enumerate(channels.items()):
        contents.tracks.append(RawChannel(label, unit, channel, timing, partial(load, index)))
    return contents


def _intervals(
    times_s: Floats, intervals_s: Floats, start_s: float, notes: list[str]
) -> RawChannel:
    """Times count from the session's start, so rows out of order are repeats, not a reset."""
    is_beat = np.isfinite(times_s + intervals_s)
    stamps_s, rows = np.unique(times_s[is_beat], return_index=True)
    if not np.array_equal(stamps_s, times_s[is_beat]):
        notes.append("its beats are repeated or out of order: each is used once, at its own time")
    return RawChannel(
        "IBI", "s", "ibi", Timing(None, start_s, stamps_s), loaded(intervals_s[is_beat][rows])
    )


def _layout(file: File, width: int, preamble_lines: int) -> tuple[Layout, list[str]]:
    """Also gives the first cell of each line before the samples."""
    title = re.split(E4_START, "\n".join(file.head[:50]))[0].count("\n")
    lines = {n: line for n, line in enumerate(file.head[title:50], title) if line.strip(" \t,;")}
    if len(lines) <= preamble_lines:
        raise NoSamplesError("it holds no samples")
    texts = list(lines.values())
    # A comma inside a line of one column can only be decimal.
    is_comma_separated = width > 1 or texts[0].rstrip().endswith(",")
    separator = next((m for m in ";\t" if m in texts[0]), "," if is_comma_separated else ";")
    decimal = "," if separator != "," and any("," in text for text in texts) else "."
    first_row = list(lines)[preamble_lines]
    preamble = [split_cells(text, separator)[0] for text in texts[:preamble_lines]]
    return Layout(separator, decimal, first_row, width, [], []), preamble


def _start_s(cell: str) -> float:
    return parse_number(cell) or float(seconds_from_text(pd.Series([cell]), "1")[0])


def _rate_hz(cell: str) -> float:
    rate_hz = parse_number(cell)
    if rate_hz is None or not 0 < rate_hz <= 1024 or rate_hz % 1:
        raise UserError(
            "it is named as an E4 file, but the line after its start is no sampling rate: "
            "restore that line, or give the columns headings"
        )
    return rate_hz
