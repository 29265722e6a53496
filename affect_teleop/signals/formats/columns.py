"""Parsing the rows of a text file into columns of numbers."""

import io
import re
import warnings

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.signals.cells import ambiguous_number, parse_number
from affect_teleop.signals.formats.contents import NoSamplesError
from affect_teleop.signals.formats.file import File
from affect_teleop.signals.formats.layout import Layout
from affect_teleop.signals.recording import Floats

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
