"""Excel workbooks: a table on one sheet, or on each of several."""

from affect_teleop.readers import tables as delimited
from affect_teleop.readers.contents import Contents, NoSamplesError
from affect_teleop.readers.files import File
from affect_teleop.readers.parts import add_part
from affect_teleop.readers.sheets import sheets_as_csv


def read(file: File, rate_hz: float | None) -> Contents:
    whole = Contents()
    for title, text in sheets_as_csv(file.path).items():
        if text.strip():
            add_part(whole, title, delimited.read, File(file.path, text=text.encode()), rate_hz)
    if not whole.tracks:
        raise NoSamplesError("no sheet holds rows of numbers: expected a column per channel")
    return whole
