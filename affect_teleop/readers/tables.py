"""Plain CSV and TSV: a column per channel, and perhaps one of times.

Finding the table in a text file: its separator, its header and its first row of samples.

Parsing the rows of a text file into columns of numbers.
"""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.readers import contents as limits
from affect_teleop.readers import timestamps as time_column
from affect_teleop.readers.contents import Contents, NoSamplesError, RawChannel, Timing, loaded
from affect_teleop.readers.files import File
from affect_teleop.readers.timestamps import TimeColumn, event_timing, sampled_timing
from affect_teleop.signals.channels import guess_channel, guess_channels
from affect_teleop.signals.csv_text import MISSING, ambiguous_number, parse_number, split_cells
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import find_unit, split_unit

_DATE_OR_TIME = re.compile(r"\d+[-/.]\w+[-/.]\d+|\d+:\d\d")
# A spoilt sample rather than a heading.
_MANGLED = re.compile(r"\d[.,]\d|(^|\s)\W*\d+\W*$|^[-+]?inf(inity)?$|^err(or)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    first_row: int  # how many lines come before the samples
    width: int
    headings: list[str]  # empty if there is no header
    units: list[str]  # from a row of their own under the header; else empty


def find_layout(head: list[str], headings: list[str] | None = None) -> Layout:
    """`headings` is for formats that name their columns in a way of their own."""
    if any("\0" in line for line in head[:3]):
        raise UserError("it is not UTF-8 text (UTF-16, or binary): save it as CSV UTF-8")
    lines = {
        number: line
        for number, line in enumerate(head)
        if line.strip(' \t,;|"-=') and not _is_comment(line)
    }
    separator = _find_separator(list(lines.values()))
    rows = {number: split_cells(line, separator) for number, line in lines.items()}
    first_row = _find_first_row(rows)
    samples = [row for number, row in rows.items() if number >= first_row]
    above = [row for number, row in rows.items() if number < first_row]
    width = max(map(len, samples))
    if not above and first_row and _is_comment(head[first_row - 1]):
        commented = split_cells(head[first_row - 1].lstrip("# "), separator)
        above = [commented] if len(commented) == width else []
    units = above.pop() if len(above) > 1 and _are_units(above[-1], above[-2]) else []
    if headings is None:
        headings = above[-1] if above else []
    # R leaves out the heading of its row numbers, which would shift every label by one.
    is_one_short = len(headings) == width - 1 and bool(above) and headings is above[-1]
    if headings and len(headings) < width and (separator == "," or is_one_short):
        if len(headings) > 1 or width > 2 or separator != ",":
            raise UserError(
                f"its rows have {width} cells under {len(headings)} headings: name every "
                "column, and separate them with semicolons if the numbers have decimal commas"
            )
        separator, width = ";", 1  # a single column, with decimal commas
        samples = [[",".join(row)] for row in samples]
    width = max(width, len(headings))
    limits.check_channel_count(width - 1)
    cells = [cell for row in samples[:50] for cell in row]
    has_commas = any(re.fullmatch(r"-?\d*,\d+([eE].*)?", cell) for cell in cells)
    is_doubtful = ambiguous_number(cells, expects_commas=separator == ";")
    decimal = "," if has_commas and not is_doubtful else "."
    return Layout(separator, decimal, first_row, width, headings, units)


def _is_comment(line: str) -> bool:
    return line.startswith("#") and not re.match(r"#(N/A|[A-Z/0]+[!?]|[,;\t])", line)


def _find_separator(lines: list[str]) -> str:
    # The later lines are samples, whatever title stands above them.
    later = [re.sub(r'"[^"]*"', "0", line) for line in lines[len(lines) // 2 :]]
    for separator in ";\t|,":
        if 2 * sum(separator in line for line in later) > len(later):
            return separator
    cells = [line.split() for line in later]
    is_spaced = any(len(row) > 1 for row in cells)
    return " " if is_spaced and all(_is_value(cell) for row in cells for cell in row) else ","


def _is_value(cell: str) -> bool:
    return parse_number(cell) is not None or bool(_DATE_OR_TIME.match(cell))


def _find_first_row(rows: dict[int, list[str]]) -> int:
    """The first row with values where the rows further down have them."""
    later = list(rows.values())[len(rows) // 2 :][-20:]
    places = [{i for i, cell in enumerate(row) if _has_value(cell)} for row in later]
    valued = {i for i in set().union(*places) if 2 * sum(i in row for row in places) >= len(later)}

    def mismatches(row: list[str]) -> list[str]:
        return [row[i] for i in valued if i < len(row) and not _is_value(row[i])]

    first_row = None
    for number, row in rows.items():
        if first_row is None:
            odd = mismatches(row)
            is_samples = all(map(_MANGLED.search, odd)) and any(
                map(_has_value, row) if odd else row
            )
            first_row = number if is_samples else None
        elif number > first_row + 5:
            break
        elif mismatches(row) and not any(map(_has_value, row)):
            # A header: what stood above it was a title with numbers, unless it was a whole row.
            earlier = rows[first_row]
            first_row = None if len(earlier) < len(row) or mismatches(earlier) else first_row
    if first_row is None or not any(map(_is_value, rows[first_row])):
        raise NoSamplesError("it holds no rows of numbers: expected a column per channel")
    return first_row


def _has_value(cell: str) -> bool:
    return cell.lower() not in MISSING and _is_value(cell)


def _are_units(row: list[str], above: list[str]) -> bool:
    known = [cell for cell in row if cell and find_unit(cell.strip("[]"))]
    is_under_labels = any(map(guess_channel, above)) and not any(map(guess_channel, row))
    return 2 * len(known) >= len([cell for cell in row if cell]) or bool(known and is_under_labels)


_EMPTY_ROWS = re.compile(rb"\n(?:\r?\n){3,}")


def read_columns(file: File, layout: Layout, notes: list[str]) -> list[pd.Series]:
    frames = []
    to_skip = layout.first_row
    for block in file.blocks(notes, layout.separator):
        rows = _without_lines(block, to_skip)
        frames.append(_parse(_with_gaps_kept(rows) if layout.width == 1 else rows, layout))
        to_skip = 0
    frames = [frame for frame in frames if len(frame)]
    if not frames:
        raise NoSamplesError("it holds no samples")
    table = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
    return [table[index] for index in range(layout.width)]


def _without_lines(block: bytes, count: int) -> bytes:
    """Not left to pandas, for which a quotation mark in a title would swallow further lines."""
    return block.split(b"\n" if b"\n" in block else b"\r", count)[-1] if count else block


def _with_gaps_kept(block: bytes) -> bytes:
    """In a single column, a long run of empty rows is missing samples, which pandas would skip."""
    if b"\n\n\n\n" not in block and b"\n\r\n\r\n\r\n" not in block:
        return block
    return _EMPTY_ROWS.sub(lambda run: b"\n" + b"nan\n" * (run[0].count(b"\n") - 1), block.strip())


def _parse(block: bytes, layout: Layout) -> pd.DataFrame:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(block),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                header=None,
                names=range(_widest(block, layout)),
                index_col=False,
                skipinitialspace=b" " in block,
                encoding_errors="replace",
            )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise UserError(f"its rows are not alike ({cause}, after the header): mend that") from error


def _widest(block: bytes, layout: Layout) -> int:
    """Rows may end in separators."""
    line = block[:8192].lstrip(b"\r\n").partition(b"\n")[0].partition(b"\r")[0]
    trailing = len(line) - len(line.rstrip(layout.separator.encode()))
    return layout.width + trailing


def is_text(column: pd.Series) -> bool:
    """Such as the name of a condition, beside the signals."""
    if column.dtype.kind in "fiu":
        return False
    cells = column.dropna()
    judged = cells.iloc[:: max(1, len(cells) // 100)]
    return 2 * sum(parse_number(str(cell)) is None for cell in judged) > len(judged)


def numbers(column: pd.Series, label: str, layout: Layout, notes: list[str]) -> Floats:
    """Words, such as a logger's `ERR`, are missing samples. A mangled number is an error."""
    if column.dtype.kind in "fiu":
        parsed = np.asarray(column, dtype=np.float64)
        return np.where(np.isinf(parsed), np.nan, parsed) if np.isinf(parsed).any() else parsed
    codes, distinct = pd.factorize(column)
    written = [cell for cell in distinct if isinstance(cell, str)]
    expects_commas = layout.decimal == "," or layout.separator == ";"
    if doubtful := ambiguous_number(written, expects_commas=expects_commas):
        raise UserError(
            f"{doubtful!r} in column {label} could be thousands or decimals: "
            "save it without thousands separators, and with one kind of decimal mark"
        )
    values = [parse_number(str(cell)) for cell in distinct]
    words = [str(cell) for cell, value in zip(distinct, values, strict=True) if value is None]
    # A logger that restarts writes its header again.
    words = [word for word in words if word.strip() not in (label, *layout.headings)]
    for word in words:
        if any(map(str.isdigit, word)):
            raise UserError(f"{word[:40]!r} in column {label} is not a number: mend or empty it")
    if words:
        notes.append(f"text in column {label}, such as {words[0][:40]!r}, counts as missing")
    result: Floats = np.array([*values, None], dtype=np.float64)[codes]
    return result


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
        track = RawChannel(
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


def _on_own_clock(track: RawChannel, column: pd.Series, stamps_s: Floats) -> RawChannel:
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
