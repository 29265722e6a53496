"""Writing CSV, and splitting it into cells."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"'*[=+\-@\t\n]")


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """NaN and None are empty, and a spreadsheet takes no text for a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_written, header))
    writer.writerows(map(_written, row) for row in rows)
    return text.getvalue()


def _written(cell: object) -> object:
    if isinstance(cell, float):
        return None if math.isnan(cell) else float(cell)
    if isinstance(cell, str):
        cell = re.sub("\r\n?", "\n", cell)  # `csv` leaves a lone CR unquoted, to start a new row
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return None if cell != cell else cell


def unguarded(cell: str) -> str:
    """The text that `csv_text` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def split_cells(line: str, separator: str) -> list[str]:
    """Without padding, or empty cells at the end. A space stands for any run of white space."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
