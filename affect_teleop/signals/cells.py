"""Numbers as spreadsheets and people write them."""

import math
import re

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
