"""A study's labels.csv, which other programs add to and experimenters edit."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from affect_teleop.settings import require
from affect_teleop.signals.cells import parse_number
from affect_teleop.signals.labels import FIXED_COLUMNS, Epoch
from affect_teleop.study.folder import StudyFolder, check_spelling
from affect_teleop.study.sheet import Row, Sheet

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
