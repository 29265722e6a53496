"""Finding the table in a text file: its separator, its header and its first row of samples."""

import re
from dataclasses import dataclass

from affect_teleop.errors import UserError
from affect_teleop.signals.cells import MISSING, ambiguous_number, parse_number
from affect_teleop.signals.channels import guess_channel
from affect_teleop.signals.formats import limits
from affect_teleop.signals.formats.contents import NoSamplesError
from affect_teleop.signals.tables import split_cells
from affect_teleop.signals.units import find_unit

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
