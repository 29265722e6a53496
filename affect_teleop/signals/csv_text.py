"""Writes CSV that is safe to open in a spreadsheet, and reads cells as people write them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

# Text that a spreadsheet would run as a formula. It is guarded with a leading apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\n]")


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Make CSV in which NaN and None are empty cells, and no text can pass for a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_written, header))
    writer.writerows(map(_written, row) for row in rows)
    return text.getvalue()


def _written(cell: object) -> object:
    if isinstance(cell, float):
        return None if math.isnan(cell) else float(cell)
    if isinstance(cell, str):
        cell = re.sub("\r\n?", "\n", cell)  # `csv` would let a lone CR start a new row
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return None if cell != cell else cell  # NumPy's narrower floats have a NaN too


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `csv_text` puts before what looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def split_cells(line: str, separator: str) -> list[str]:
    """The cells of a line, without padding and without empty ones at the end.

    A space as the separator stands for any run of white space.
    """
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = frozenset(
    {"", "na", "n/a", "nan", "null", "none", "-", "--", ".", "?", "–", "—", *_SPREADSHEET_ERRORS}
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# A number with thousands separators, such as 1,234.5 or 1 234 567.
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<mark>[ ,.'’\u00a0\u202f])\d{3}((?P=mark)\d{3})*"  # noqa: RUF001
    r"((?!(?P=mark))[.,]\d+)?"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def parse_number(cell: str) -> float | None:
    """The number in a cell, NaN if it stands for a missing value, or None if it is text.

    A lone comma or point marks the decimals. `ambiguous_number` tells where that is in doubt.
    """
    cell = cell.strip().replace("−", "-")
    if cell.lower() in MISSING:
        return math.nan
    if not _NUMBER.fullmatch(cell):
        grouped = _GROUPED.fullmatch(cell)
        if not grouped:
            return None
        cell = cell.replace(grouped["mark"], "")
    return float(cell.replace(",", "."))


def ambiguous_number(cells: list[str], *, expects_commas: bool) -> str | None:
    """Find a cell such as `1,234` of which nothing shows whether it is about 1 or about 1000.

    Another cell, such as `1,5`, may prove the decimal mark. If none does, `expects_commas` decides.
    """
    proven: set[str] = set()
    doubtful: dict[str, str] = {}  # the first such cell for each mark
    for cell in map(str.strip, cells):
        if _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            doubtful.setdefault("," if "," in cell else ".", cell)
        elif ("," in cell or "." in cell) and _NUMBER.fullmatch(cell):
            proven.add("," if "," in cell else ".")
    proven = proven or {"," if expects_commas else "."}
    return next((cell for mark, cell in doubtful.items() if mark not in proven), None)
