"""The sheets of an Excel workbook as CSV, so that they are read just as CSV is."""

import csv
import io
import warnings
from contextlib import closing
from pathlib import Path

from affect_teleop.errors import import_extra
from affect_teleop.readers.files import library_errors, progress_bar, zip_members

_NAME = "an Excel workbook"


def sheets_as_csv(path: Path) -> dict[str, str]:
    """By title. Formulas give the values that the spreadsheet last saved."""
    openpyxl = import_extra("openpyxl", extra="formats", purpose=f"reading {_NAME}")
    zip_members(path, _NAME)
    texts = {}
    with library_errors(_NAME), warnings.catch_warnings(), progress_bar(path.name, " rows") as bar:
        warnings.simplefilter("ignore")  # about styles and other things that we do not read
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # some programs declare too few rows
                text = io.StringIO()
                writer = csv.writer(text, lineterminator="\n")
                for row in sheet.iter_rows(values_only=True):
                    writer.writerow(map(_on_one_line, row))
                    bar.update()
                texts[sheet.title] = text.getvalue()
    return texts


def _on_one_line(cell: object) -> object:
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell
