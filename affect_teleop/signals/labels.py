"""`labels.csv`: a row per epoch of a recording, with its condition and ratings.

When two IDs name one person.
"""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from affect_teleop.errors import UserError, error_context
from affect_teleop.readers.sheets import sheets_as_csv
from affect_teleop.signals.csv_text import (
    ambiguous_number,
    csv_text,
    parse_number,
    split_cells,
    unguarded,
)
from affect_teleop.storage import read_manifest, write_private


def person_key(person: str) -> str:
    """The same for `Ada` and `ada`, and for `01` and the `1` that a spreadsheet makes of it."""
    return person.casefold().lstrip("0")


LABELS_FILE = "labels.csv"
STUDY_MANIFEST = "study.json"
FIXED_COLUMNS = ("person", "day", "recording", "start_s", "end_s", "condition")
_REQUIRED = ("person", "recording", "start_s", "end_s")
_OTHER_NAMES = {"start": "start_s", "end": "end_s"}
_STAND_INS = {
    "person": ("participant", "participant_id", "subject", "subject_id"),
    "recording": ("file", "filename", "file_name", "path"),
}
_MAX_BYTES = 50 * 10**6
# The end of a heading such as `stress (0 to 10)`, `Valence [-4:4]` or `load (1–5)`.
_END = r"\s*([-+−]?\d+(?:[.,]\d+)?)\s*"
_STATED_SCALE = re.compile(
    rf"(?<=\S)\s*[(\[\uff08]{_END}(?:to|:|\.\.|[-–—…]){_END}[)\]\uff09]\s*$", re.IGNORECASE
)

Scale = tuple[float, float]


@dataclass(frozen=True)
class Epoch:
    person: str
    day: int
    recording: Path
    start_s: float
    end_s: float
    condition: str
    ratings: dict[str, float] = field(default_factory=dict)  # without the unanswered ones
    row: int = 0  # as a spreadsheet numbers it
    remarks: dict[str, str] = field(default_factory=dict)  # from columns of text


@dataclass(frozen=True)
class Labels:
    path: Path
    epochs: list[Epoch]
    columns: tuple[str, ...]  # of ratings, named as `column_name` spells them
    is_synthetic: bool = False
    scales: dict[str, Scale] = field(
        default_factory=dict
    )  # of the columns whose headings state one


def column_name(heading: str) -> str:
    """`Mental Load` and `Mental Load (1-5)` are `mental_load`, and `Start (s)` is `start_s`."""
    name = "_".join(re.findall(r"[^\W_]+", _STATED_SCALE.sub("", heading).lower()))
    return _OTHER_NAMES.get(name, name)


def read_labels(path: Path, rated: Collection[str] | None = None) -> Labels:
    """Read a labels file, or that of a study folder. Columns outside `rated` are remarks."""
    path = Path(path) / LABELS_FILE if Path(path).is_dir() else Path(path)
    is_synthetic = bool(read_manifest(path.with_name(STUDY_MANIFEST)).get("synthetic"))
    with error_context(path):
        text = _read_text(path)
        names, rows, separator = _read_rows(text)
        wanted = (name for name in names if rated is None or name in rated)
        columns = tuple(name for name in wanted if _holds_ratings(name, rows))
        cells = [row[name] for row in rows.values() for name in ("start_s", "end_s", *columns)]
        if doubtful := ambiguous_number(cells, expects_commas=separator == ";"):
            raise UserError(
                f"{doubtful!r} could be thousands or decimals: save it without thousands separators"
            )
        epochs = []
        for number, row in rows.items():
            with error_context(f"row {number}"):
                epochs.append(_epoch(row, number, columns, path.parent))
        return Labels(path, _checked(epochs), columns, is_synthetic, _stated_scales(text))


def write_labels(path: Path, epochs: Sequence[Epoch], columns: Sequence[str] = ()) -> None:
    """`columns` come first among the ratings, and are written even if nobody answered them."""
    rated = list(dict.fromkeys([*columns, *(name for e in epochs for name in e.ratings)]))
    remarked = list(dict.fromkeys(name for epoch in epochs for name in epoch.remarks))
    rated = [name for name in rated if name not in remarked]
    rows = (
        [
            epoch.person,
            epoch.day,
            Path(os.path.relpath(epoch.recording, path.parent)).as_posix(),
            _shortest(epoch.start_s),
            _shortest(epoch.end_s),
            epoch.condition,
            *(_shortest(epoch.ratings.get(name, math.nan)) for name in rated),
            *(epoch.remarks.get(name) for name in remarked),
        ]
        for epoch in epochs
    )
    write_private(path, csv_text([*FIXED_COLUMNS, *rated, *remarked], rows))


def _shortest(value: float) -> float:
    return int(value) if float(value).is_integer() else value


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError("there is no such file")
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"it is over {_MAX_BYTES // 10**6} MB, the limit: is it a recording?")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _sheet_of_labels(sheets_as_csv(path))
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError("it is not UTF-8 text: save it as CSV UTF-8") from error


def _sheet_of_labels(sheets: dict[str, str]) -> str:
    """The one that has the header, or else the one that comes nearest."""
    lacking = {title: len(_missing(find_header(text)[2])) for title, text in sheets.items()}
    if len(whole := [title for title, count in lacking.items() if not count]) > 1:
        raise UserError(f"sheets {whole[0]!r} and {whole[1]!r} both hold labels: put all on one")
    return sheets[min(lacking, key=lacking.__getitem__)] if sheets else ""


def _read_rows(text: str) -> tuple[list[str], dict[int, dict[str, str]], str]:
    """The names of the columns, the cells by row number and name, and the separator."""
    header_row, separator, names = find_header(text)
    if missing := _missing(names):
        raise UserError(
            f"it has no column {', '.join(missing)}: its header should be "
            f"{','.join(FIXED_COLUMNS)}, then a column per rating"
        )
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"it has two columns named {repeated[0]}: rename one")
    body = io.StringIO("\n".join(text.split("\n")[header_row:]))
    try:
        table = list(csv.reader(body, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise UserError(f"it is not CSV ({error}): check its quotation marks") from error
    cells_by_row = {}
    for number, written in enumerate(table, header_row + 1):
        cells = [unguarded(cell.strip()) for cell in written]
        is_header = _names(cells[: len(names)]) == names
        if not any(cells) or is_header or (cells[0].startswith("#") and not any(cells[3:])):
            continue
        if any(cells[len(names) :]):
            raise UserError(
                f"row {number} has more cells than the header: put text or decimals that "
                f"contain {separator!r} in quotation marks"
            )
        cells_by_row[number] = cells + [""] * len(names)
    # Whatever it is called, the column that names the baseline is that of conditions.
    marking = {
        place
        for cells in cells_by_row.values()
        for place, cell in enumerate(cells)
        if cell.lower() == "baseline" and names[place] not in FIXED_COLUMNS
    }
    if "condition" not in names and len(marking) == 1:
        names[marking.pop()] = "condition"
    rows = {number: dict(zip(names, row, strict=False)) for number, row in cells_by_row.items()}
    return [name for name in names if name], rows, separator


def _names(headings: list[str]) -> list[str]:
    names = list(map(column_name, headings))
    for proper, stand_ins in _STAND_INS.items():
        found = [name for name in names if name in (proper, *stand_ins)]
        if len(found) == 1:
            names[names.index(found[0])] = proper
    return names


def find_header(text: str) -> tuple[int, str, list[str]]:
    readings = [
        (number, separator, _names(split_cells(line[:50_000], separator)))
        for number, line in enumerate(text.split("\n", 100)[:100], 1)
        for separator in ",;\t|"
    ]
    return min(readings, key=lambda reading: len(_missing(reading[2])))


def _stated_scales(text: str) -> dict[str, Scale]:
    header_row, separator, _ = find_header(text)
    scales = {}
    for heading in split_cells(text.split("\n", header_row)[header_row - 1], separator):
        if stated := _STATED_SCALE.search(heading):
            low, high = (float(end.replace(",", ".").replace("−", "-")) for end in stated.groups())
            scales[column_name(heading)] = low, high
    return scales


def _missing(names: list[str]) -> list[str]:
    return [name for name in _REQUIRED if name not in names]


def _holds_ratings(name: str, rows: dict[int, dict[str, str]]) -> bool:
    """A column of remarks does not. One that is mostly numbers does, and its words are errors."""
    if name in FIXED_COLUMNS:
        return False
    values = [parse_number(row[name]) for row in rows.values()]
    numbers = [value for value in values if value is not None and not math.isnan(value)]
    return values.count(None) <= len(numbers)  # a cell such as n/a counts as neither


def _epoch(row: dict[str, str], number: int, columns: tuple[str, ...], folder: Path) -> Epoch:
    for name in _REQUIRED:
        if not row[name]:
            raise UserError(f"{name} is empty: fill it in, or remove the row")
    start_s, end_s = _number(row, "start_s"), _number(row, "end_s")
    if not 0 <= start_s < end_s:
        raise UserError(
            f"start_s is {row['start_s']} and end_s is {row['end_s']}: give seconds from the "
            "start of the recording, with the end after the start"
        )
    day = _number(row, "day") if "day" in row else 1.0
    if not day.is_integer():
        raise UserError(f"day is {row['day']!r}: number each person's days from 1")
    ratings = {name: _number(row, name) for name in columns}
    return Epoch(
        person=unicodedata.normalize("NFC", row["person"]),
        day=int(day),
        recording=folder / row["recording"].replace("\\", "/"),
        start_s=start_s,
        end_s=end_s,
        condition=unicodedata.normalize("NFKC", row.get("condition", "")).lower().rstrip("."),
        ratings={name: value for name, value in ratings.items() if not math.isnan(value)},
        row=number,
        remarks={
            name: cell
            for name, cell in row.items()
            if cell and name not in ("", *FIXED_COLUMNS, *columns)
        },
    )


def _number(row: dict[str, str], name: str) -> float:
    value = parse_number(row[name])
    if value is None or math.isinf(value):
        of = " of seconds from the start of the recording" * (name in ("start_s", "end_s"))
        raise UserError(f"{name} is {row[name]!r}: write a plain number{of}")
    return value


def _checked(epochs: list[Epoch]) -> list[Epoch]:
    """Refuses what would let a person or an epoch be both trained on and tested on."""
    if not epochs:
        raise UserError("it has no rows under its header: add one per epoch")
    people: dict[str, Epoch] = {}
    spans: dict[tuple[str, Path, float, float], Epoch] = {}
    for epoch in epochs:
        first = people.setdefault(person_key(epoch.person), epoch)
        if first.person != epoch.person:
            raise UserError(
                f"person is {first.person!r} in row {first.row} and {epoch.person!r} in row "
                f"{epoch.row}: spell it one way"
            )
        first = spans.setdefault((epoch.person, epoch.recording, epoch.start_s, epoch.end_s), epoch)
        if first is not epoch:
            raise UserError(f"rows {first.row} and {epoch.row} label the same epoch: remove one")
    return epochs
