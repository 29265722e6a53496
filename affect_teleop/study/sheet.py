"""A CSV file with a row for each of several people, changed without retyping the rest of it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.private_files import write_private
from affect_teleop.signals.labels import FIXED_COLUMNS, find_header
from affect_teleop.signals.tables import csv_text, unguarded

_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n|\r|\n")
_QUOTED = r' *"(?:[^"]|"")*" *'


@dataclass(eq=False)
class Row:
    cells: list[str]  # as typed, with their quotation marks and padding
    ending: str  # empty on a last line that has none


class Sheet:
    """Whatever is not asked to change is saved byte for byte as it was read.

    Columns go by the names that `read_labels` gives them, but no cell is checked.
    """

    def __init__(self, text: str) -> None:
        self._mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
        text = text.removeprefix(_BYTE_ORDER_MARK)
        header_line, self.separator, self.names = find_header(_LINE_END.sub("\n", text))
        line_starts = [0, *(match.end() for match in _LINE_END.finditer(text))]
        self._title = text[: line_starts[header_line - 1]]
        self._header, *self._body = _split_rows(text[len(self._title) :], self.separator)
        self._ending = self._header.ending or "\n"
        self._name_conditions()

    @classmethod
    def read(cls, path: Path) -> "Sheet":
        try:
            return cls(path.read_bytes().decode())
        except UnicodeDecodeError:
            raise UserError(f"{path}: it is not UTF-8 text: save it as CSV UTF-8") from None

    @property
    def text(self) -> str:
        rows = (self.separator.join(row.cells) + row.ending for row in (self._header, *self._body))
        return self._mark + self._title + "".join(rows)

    def save(self, path: Path) -> None:
        """Through a link, since replacing the link would leave the old rows behind it."""
        write_private(path.resolve(), self.text)

    @property
    def rows(self) -> list[Row]:
        """Those that name a person, which empty rows, comments and repeated headers do not."""
        not_people = ("", self.person(self._header))
        return [
            row for row in self._body if self.person(row) not in not_people and not _is_comment(row)
        ]

    def person(self, row: Row) -> str:
        return unicodedata.normalize("NFC", self.cell(row, "person"))

    def cell(self, row: Row, name: str) -> str:
        """Empty if the sheet has no such column."""
        if name not in self.names or self.names.index(name) >= len(row.cells):
            return ""
        return _content(row.cells[self.names.index(name)])

    def remove(self, rows: list[Row]) -> None:
        removed = set(rows)
        self._body = [row for row in self._body if row not in removed]

    def add_row(self) -> Row:
        """An empty one, under the last row that holds anything."""
        place = len(self._body)
        while place and not any(map(_content, self._body[place - 1].cells)):
            place -= 1
        above = self._body[place - 1] if place else self._header
        above.ending = above.ending or self._ending
        row = Row([""] * len(self._header.cells), self._ending)
        self._body.insert(place, row)
        return row

    def add_column(self, name: str) -> None:
        """To the right of all cells, as those under no heading must not come under this one."""
        width = max(len(row.cells) for row in (self._header, *self._body))
        self.names += [""] * (width - len(self.names)) + [name]
        for row in self.rows:
            self.fill(row, {name: ""})
        self.fill(self._header, {name: name})

    def fill(self, row: Row, texts: Mapping[str, str]) -> None:
        """Only empty cells are written to."""
        for name, text in texts.items():
            place = self.names.index(name)
            row.cells += [""] * (place + 1 - len(row.cells))
            if text and not _content(row.cells[place]):
                row.cells[place] = self._typed(text)

    def _typed(self, text: str) -> str:
        """Guarded against formulas as in all our tables, and quoted for this one's separator."""
        cell = csv_text([text], []).removesuffix("\n")
        bare = cell[1:-1] if cell.startswith('"') else cell
        return f'"{bare}"' if set(bare) & {self.separator, '"', "\n"} else bare

    def _name_conditions(self) -> None:
        """As in `read_labels`, the one column that names the baseline is that of conditions."""
        marking = [
            place
            for place, name in enumerate(self.names)
            if name not in FIXED_COLUMNS
            and any(self.cell(row, name).lower() == "baseline" for row in self._body)
        ]
        if "condition" not in self.names and len(marking) == 1:
            self.names[marking[0]] = "condition"


def _split_rows(text: str, separator: str) -> list[Row]:
    """The `csv` module cannot say how a cell was typed, only what it holds."""
    mark = re.escape(separator)
    cell = re.compile(rf"({_QUOTED}|[^{mark}\r\n]*)({mark}|{_LINE_END.pattern}|\Z)")
    rows, cells = [], []
    for match in cell.finditer(text):
        cells.append(match[1])
        if match[2] != separator:
            rows.append(Row(cells, match[2]))
            cells = []
            if match.end() == len(text):
                break
    return rows


def _content(cell: str) -> str:
    if re.fullmatch(_QUOTED, cell):
        cell = cell.strip()[1:-1].replace('""', '"')
    return unguarded(cell.strip())


def _is_comment(row: Row) -> bool:
    return _content(row.cells[0]).startswith("#") and not any(map(_content, row.cells[3:]))
