"""The exports of Empatica's E4, which have a file for each sensor."""

import re
from functools import cache, partial

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import NoSamplesError, RawChannel, RawRecording, Reader, Timing
from affect_teleop.readers.table_text import TableLayout, column_numbers, read_columns
from affect_teleop.readers.time_columns import seconds_from_text
from affect_teleop.signals.csv_text import parse_number, split_cells
from affect_teleop.signals.recording import Floats

_SENSOR_IN_NAME = re.compile(r"(?<![a-z])(acc|bvp|eda|hr|ibi|temp)(?![a-z])")
# The unit of each sampled sensor's file, and our channel for each of its columns.
_SENSORS = {
    "acc": ("1/64 g", {"ACC_x": "acc_x", "ACC_y": "acc_y", "ACC_z": "acc_z"}),
    "bvp": ("", {"BVP": "ppg"}),
    "eda": ("uS", {"EDA": "eda"}),
    "hr": ("bpm", {"HR": "hr"}),
    "temp": ("degC", {"TEMP": "temp"}),
}
# A line that holds only the start, once for each column, as Unix time or a date. Either IBI follows
# on that line, or a short number on the next.
_START_LINE = (
    r'(?m)^[ "]*(\d{10}(?:\.\d+|,0+)?|1[.,]\d+[eE]\+?0?9|\d{4}-\d\d-\d\d[ T][\d:.+Z]+)'
    r'(?:[ \t,;"]+\1)*[ \t,;"]*(?:(?i:IBI)|\n[\s,;"]*-?\d{1,4}(?![\d-]))'
)


class EmpaticaReader(Reader):
    """Reads a file that opens with its start time and its rate.

    Only the file's name tells its sensor. It may have been renamed, as in `P1_EDA.csv`.
    """

    suffixes = (".csv",)
    signature = _START_LINE
    reads_packed_files = True

    def recognises(self, file: RecordingFile) -> bool:
        return bool(_SENSOR_IN_NAME.search(file.plain_name)) and super().recognises(file)

    def read(self, file: RecordingFile) -> RawRecording:
        sensors = _SENSOR_IN_NAME.findall(file.plain_name)
        if not sensors:
            raise UserError("its name does not tell its sensor: keep EDA, BVP or the like in it")
        sensor = sensors[-1]
        return _read_intervals(file) if sensor == "ibi" else _read_sampled(file, sensor)


def _read_sampled(file: RecordingFile, sensor: str) -> RawRecording:
    recording = RawRecording()
    unit, channels = _SENSORS[sensor]
    layout, (start, rate) = _layout_and_preamble(file, width=len(channels), preamble_lines=2)
    columns = cache(partial(read_columns, file, layout, recording.notes))

    def load(index: int) -> Floats:
        return column_numbers(columns()[index], sensor.upper(), layout, recording.notes)

    start_s = _start_s(start)
    timing = Timing(_rate_hz(rate), start_s)
    for index, (label, channel) in enumerate(channels.items()):
        recording.channels.append(RawChannel(label, partial(load, index), timing, unit, channel))
    return recording


def _read_intervals(file: RecordingFile) -> RawRecording:
    notes: list[str] = []
    layout, (start,) = _layout_and_preamble(file, width=2, preamble_lines=1)
    start_s = _start_s(start)
    times_s, intervals_s = (
        column_numbers(column, "IBI", layout, notes) for column in read_columns(file, layout, notes)
    )
    is_beat = np.isfinite(times_s) & np.isfinite(intervals_s)
    times_s, intervals_s = times_s[is_beat], intervals_s[is_beat]
    # Times count from the session's start, so rows out of order are repeats, and no clock jump.
    stamps_s, rows = np.unique(times_s, return_index=True)
    if not np.array_equal(stamps_s, times_s):
        notes.append("its beats are repeated or out of order: each is used once, at its own time")
    timing = Timing(None, start_s, stamps_s)
    return RawRecording([RawChannel("IBI", intervals_s[rows], timing, "s", "ibi")], notes)


def _layout_and_preamble(
    file: RecordingFile, width: int, preamble_lines: int
) -> tuple[TableLayout, list[str]]:
    """The layout of the samples, and the first cell of each line that comes before them."""
    head = file.head[:50]
    title_lines = re.split(_START_LINE, "\n".join(head))[0].count("\n")
    filled_rows = [row for row in range(title_lines, len(head)) if head[row].strip(" \t,;")]
    if len(filled_rows) <= preamble_lines:
        raise NoSamplesError("it holds no samples")
    lines = [head[row] for row in filled_rows]
    separator = _separator(lines[0], width)
    decimal = "," if separator != "," and any("," in line for line in lines) else "."
    preamble = [split_cells(line, separator)[0] for line in lines[:preamble_lines]]
    return TableLayout(separator, decimal, filled_rows[preamble_lines], width), preamble


def _separator(start_line: str, width: int) -> str:
    for separator in ";\t":
        if separator in start_line:
            return separator
    # A comma inside a line of one column can only be decimal.
    return "," if width > 1 or start_line.rstrip().endswith(",") else ";"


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
