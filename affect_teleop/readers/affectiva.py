"""Text logs of Affectiva's Q sensor, whose headings are separated by bars and rows by commas."""

from affect_teleop.errors import UserError
from affect_teleop.readers.contents import Contents
from affect_teleop.readers.files import File
from affect_teleop.readers.tables import find_layout, read_table


def read(file: File, rate_hz: float | None) -> Contents:
    header = next((line for line in file.head[:20] if "|" in line), None)
    if header is None:
        raise UserError("its line of headings is missing: export it again")
    # The degree sign comes in several encodings.
    headings = [
        "Celsius (degC)" if "Celsius" in heading else heading.strip(' \t,;"')
        for heading in header.split("|")
    ]
    # The sensor itself writes rows of empty cells: they are kept, as missing samples.
    return read_table(file, find_layout(file.head, headings), rate_hz, counts_empty_rows=True)
