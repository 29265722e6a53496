"""A study's labels.csv, which other programs add to and experimenters edit.

A CSV file with a row for each of several people, changed without retyping the rest of it.
"""

import math
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from affect_teleop.errors import UserError, require
from affect_teleop.signals.csv_text import csv_text, parse_number, unguarded
from affect_teleop.signals.labels import FIXED_COLUMNS, Epoch, find_header
from affect_teleop.storage import write_private
from affect_teleop.study.folder import StudyFolder, check_spelling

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


_TIMES = ("start_s", "end_s")
_SAME_START_S = 0.01  # a spreadsheet saves only the digits that it shows


def open_labels(study: StudyFolder) -> Sheet:
    """Only a header, if the study has no labels yet."""
    if not study.labels.exists():
        return Sheet(",".join(FIXED_COLUMNS) + "\n")
    sheet = Sheet.read(study.labels)
    for name in ("person", "recording", *_TIMES):
        require(
            sheet.names.count(name) == 1,
            f"{study.labels}: it needs exactly one column {name}: its header should be "
            f"{','.join(FIXED_COLUMNS)}, then a column per rating",
        )
    return sheet


def recording_of(study: StudyFolder, sheet: Sheet, row: Row) -> Path:
    return study.root / sheet.cell(row, "recording").replace("\\", "/")


def labelled_people(study: StudyFolder) -> set[str]:
    sheet = open_labels(study)
    return set(map(sheet.person, sheet.rows))


def labelled_days(study: StudyFolder, person: str) -> list[int]:
    sheet = open_labels(study)
    rows = [row for row in sheet.rows if sheet.person(row) == person]
    days = (parse_number(sheet.cell(row, "day") or "1") for row in rows)
    return [int(day) for day in days if day is not None and math.isfinite(day)]


def put_epoch(study: StudyFolder, epoch: Epoch, columns: Sequence[str]) -> None:
    """Add its row or, if it has one, its new ratings. What others wrote stays as they typed it."""
    with study.locked():
        sheet = open_labels(study)
        check_spelling(epoch.person, set(map(sheet.person, sheet.rows)))
        _add_missing_columns(sheet, [*FIXED_COLUMNS, *columns, *epoch.ratings])
        decimal_mark = _decimal_mark(sheet)
        row = next((row for row in sheet.rows if _is_row_of(epoch, study, sheet, row)), None)
        numbers = dict(epoch.ratings)
        if row is None:
            row = sheet.add_row()
            recording = Path(os.path.relpath(epoch.recording, study.root)).as_posix()
            sheet.fill(
                row, {"person": epoch.person, "recording": recording, "condition": epoch.condition}
            )
            numbers |= {"day": epoch.day, "start_s": epoch.start_s, "end_s": epoch.end_s}
        sheet.fill(row, {name: _written(value, decimal_mark) for name, value in numbers.items()})
        sheet.save(study.labels)


def _add_missing_columns(sheet: Sheet, names: Sequence[str]) -> None:
    for name in names:
        if name not in sheet.names:
            sheet.add_column(name)
            if name == "day":  # without the column, every row was of the first day
                for row in sheet.rows:
                    sheet.fill(row, {"day": "1"})


def _is_row_of(epoch: Epoch, study: StudyFolder, sheet: Sheet, row: Row) -> bool:
    start_s = parse_number(sheet.cell(row, "start_s"))
    return (
        start_s is not None
        and abs(start_s - epoch.start_s) < _SAME_START_S
        and recording_of(study, sheet, row).resolve() == epoch.recording.resolve()
    )


def _decimal_mark(sheet: Sheet) -> str:
    """That of the times which are there, as a file with both marks would be ambiguous."""
    times = "".join(sheet.cell(row, name) for row in sheet.rows for name in _TIMES)
    if "." in times:
        return "."
    return "," if "," in times or sheet.separator == ";" else "."


def _written(value: float, decimal_mark: str) -> str:
    return str(float(value)).removesuffix(".0").replace(".", decimal_mark)
