"""Plain CSV and TSV: a column per channel, and perhaps one of times."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.signals.channels import guess_channel, guess_channels
from affect_teleop.signals.formats import time_column
from affect_teleop.signals.formats.columns import is_text, numbers, read_columns
from affect_teleop.signals.formats.contents import Contents, NoSamplesError, Timing, Track, loaded
from affect_teleop.signals.formats.file import File
from affect_teleop.signals.formats.layout import Layout, find_layout
from affect_teleop.signals.formats.time_unit import TimeColumn
from affect_teleop.signals.formats.timing import event_timing, sampled_timing
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.tables import split_cells
from affect_teleop.signals.units import find_unit, split_unit

_STATED_RATE = re.compile(
    r"sampl\w+[ _](?:rate|frequency)\W*(?:hz\W*)?(\d+(?:[.,]\d{1,2}|\.\d+)?)\s*(?:hz)?\W*$", re.I
)


def read(file: File, rate_hz: float | None) -> Contents:
    return read_table(file, find_layout(file.head), rate_hz)


def read_table(
    file: File,
    layout: Layout,
    rate_hz: float | None,
    *,
    stated_hz: float | None = None,
    counts_empty_rows: bool = False,
) -> Contents:
    """`rate_hz` is the user's. `stated_hz` is for a format that states it in its own way."""
    contents = Contents()
    notes = contents.notes
    names = _labels_and_units(layout)
    columns = read_columns(file, layout, notes)
    title = file.head[: layout.first_row]
    stated_hz = stated_hz or _rate_above(title)
    clocks = [i for i, (label, unit) in enumerate(names) if _is_clock(label, unit, columns[i])]
    signals = [
        i for i in range(layout.width) if i not in clocks and _is_signal(names[i], columns[i])
    ]
    if not signals:
        raise NoSamplesError("it holds no column of numbers, other than times")
    channels = dict(zip(signals, guess_channels([names[i] for i in signals]), strict=True))
    check_times: Callable[[str], None] | None = None
    if clocks:
        _check_one_clock(clocks, signals, names, columns)
        clock = _running_clock(clocks, columns)
        label, unit = names[clock]
        if is_text(columns[clock]) and _is_times(columns[clock]):
            stamps_s = time_column.seconds_from_text(columns[clock], label)
        else:
            values = numbers(columns[clock], label, layout, notes)
            has_decimals = _has_decimals(file, layout, clock)
            times = TimeColumn(values, label, unit, stated_hz or rate_hz, has_decimals)
            ticks_per_second = times.ticks_per_second(set(filter(None, channels.values())))
            stamps_s = values if ticks_per_second == 1 else values / ticks_per_second
            if not any(channels.values()):
                check_times = partial(times.check, ticks_per_second)
        if untimed := int(columns[signals[0]][np.isnan(stamps_s)].count()):
            notes.append(f"rows without a time are left out: there are {untimed}")
        rows = _rows_in_order(stamps_s)
        stamps_s = stamps_s[rows]
        timing = sampled_timing(stamps_s, notes)
    else:
        stamps_s, rows, timing = None, slice(None), Timing(stated_hz)
        if not counts_empty_rows:
            rows = _rows_with_samples([columns[i] for i in signals], notes)
    caption = " ".join([file.name, *title[: -1 - bool(layout.units)]])
    for index in signals:
        label, unit = names[index]
        column = columns[index].iloc[rows]
        load = partial(numbers, column, label, layout, notes)
        track = Track(
            label, unit, channels[index], timing, load, caption=caption, check_times=check_times
        )
        contents.tracks.append(
            track if stamps_s is None else _on_own_clock(track, column, stamps_s)
        )
    # Our own recordings are on the clock of their labels already.
    own_header = ["time_s", file.plain_name.removesuffix(".csv")]
    contents.keeps_times = layout.headings == own_header
    return contents


def _labels_and_units(layout: Layout) -> list[tuple[str, str]]:
    names = []
    columns = zip_longest(range(layout.width), layout.headings, layout.units, fillvalue="")
    for index, heading, unit_below in list(columns)[: layout.width]:
        label, unit = split_unit(str(heading))
        names.append((label or f"column {int(index) + 1}", unit or str(unit_below).strip("[]")))
    return names


def _rate_above(title: list[str]) -> float | None:
    match = next(filter(None, map(_STATED_RATE.search, title)), None)
    return float(match[1].replace(",", ".")) if match else None


def _is_clock(label: str, unit: str, column: pd.Series) -> bool:
    if is_text(column) and not _has_typed_units(column):
        return _is_times(column)
    heading = f"{label} [{unit}]" if unit else label
    return time_column.is_time_heading(heading) and not guess_channel(label)


def _is_signal(name: tuple[str, str], column: pd.Series) -> bool:
    return not is_text(column) or bool(guess_channel(*name) and _has_typed_units(column))


def _is_times(text: pd.Series) -> bool:
    return bool(re.search(r"\d:\d\d", str(text.dropna().iloc[0])))


def _has_typed_units(text: pd.Series) -> bool:
    """Cells such as `5.1 uS` are refused by name, not passed over as remarks."""
    typed = re.fullmatch(r"-?[\d.,]+ ?(\D+)", str(text.dropna().iloc[0]))
    return bool(typed and find_unit(typed[1]))


def _check_one_clock(
    clocks: list[int], signals: list[int], names: list[tuple[str, str]], columns: list[pd.Series]
) -> None:
    """Times that stand between signals belong to the ones after them."""
    for other in clocks:
        is_between = clocks[0] < signals[0] < other < signals[-1]
        if is_between and not columns[other].equals(columns[clocks[0]]):
            raise UserError(
                f"its signals have different time columns, {names[clocks[0]][0]!r} and "
                f"{names[other][0]!r}: save each with its times as a file, and name their folder"
            )


def _running_clock(clocks: list[int], columns: list[pd.Series]) -> int:
    """The first of the time columns that is not just the day."""
    running = (clock for clock in clocks[:-1] if columns[clock].iloc[:100_000].nunique() > 2)
    return next(running, clocks[-1])


def _has_decimals(file: File, layout: Layout, index: int) -> bool:
    """Those before an exponent say nothing, as NumPy and MATLAB write even a counter so."""
    rows = (split_cells(line, layout.separator) for line in file.head[layout.first_row :])
    cells = (cell for row in rows for cell in row[index : index + 1])
    return any(re.search(r"\d[.,]\d+(?![\deE])", cell) for cell in cells)


def _rows_in_order(stamps_s: Floats) -> slice | np.ndarray:
    """The rows that have a time, oldest first."""
    is_timed = np.isfinite(stamps_s)
    rows = slice(None) if is_timed.all() else np.flatnonzero(is_timed)
    timed_s = stamps_s[rows]
    if len(timed_s) > 2 and timed_s[0] > timed_s[-1] and (np.diff(timed_s) <= 0).all():
        return np.flatnonzero(is_timed)[::-1]
    return rows


def _rows_with_samples(columns: list[pd.Series], notes: list[str]) -> slice | np.ndarray:
    """Without times, a long run of empty rows is a gap, and one or two are just spacing."""
    is_empty = np.logical_and.reduce([column.isna().to_numpy() for column in columns])
    if len(columns) == 1 or not is_empty.any():
        return slice(None)
    edges = np.flatnonzero(np.diff(is_empty, prepend=False, append=False)).reshape(-1, 2)
    is_kept = np.ones(len(is_empty), dtype=bool)
    for first, stop in edges:
        is_kept[first:stop] = stop - first > 2 and stop < len(is_empty)
    if not is_kept.all():
        notes.append(f"{np.count_nonzero(~is_kept)} empty rows are taken to hold no samples")
    return np.flatnonzero(is_kept)


def _on_own_clock(track: Track, column: pd.Series, stamps_s: Floats) -> Track:
    """Intervals, and columns that are slower than the table, have times of their own."""
    is_filled = column.notna().to_numpy()
    filled = np.count_nonzero(is_filled)
    # A slower column is filled in scattered rows, where one with gaps is filled in runs.
    is_slower = 2 * np.count_nonzero(is_filled[1:] & is_filled[:-1]) < filled - 1
    if track.channel != "ibi" and not is_slower:
        return track
    find_timing = event_timing if track.channel == "ibi" else sampled_timing
    timing = find_timing(stamps_s[is_filled], [])
    return replace(track, timing=timing, load=loaded(track.load()[is_filled]))
