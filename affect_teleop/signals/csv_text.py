"""Writing CSV, and splitting it into cells.

Numbers as spreadsheets and people write them.
"""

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


_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = frozenset(
    {"", "na", "n/a", "nan", "null", "none", "-", "--", ".", "?", "–", "—", *_SPREADSHEET_ERRORS}
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# Groups of thousands that cannot be taken for decimals.
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<mark>[ ,.'’\u00a0\u202f])\d{3}((?P=mark)\d{3})*"  # noqa: RUF001
    r"((?!(?P=mark))[.,]\d+)?"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def parse_number(cell: str) -> float | None:
    """NaN for a missing value, None for text. A lone comma or point marks the decimals."""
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
    """A cell such as `1,234`, if nothing shows whether that is about one or about a thousand."""
    proven: set[str] = set()
    doubtful: dict[str, str] = {}
    for cell in map(str.strip, cells):
        if _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            doubtful.setdefault(cell[-4], cell)
        elif ("," in cell or "." in cell) and _NUMBER.fullmatch(cell):
            proven.add("," if "," in cell else ".")
    proven = proven or {"," if expects_commas else "."}
    return next((cell for mark, cell in doubtful.items() if mark not in proven), None)
