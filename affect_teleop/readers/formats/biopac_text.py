"""The text export of Biopac's AcqKnowledge. It has been tried only on synthetic files."""

import re
from dataclasses import replace

from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import RawRecording, Reader
from affect_teleop.readers.table_text import find_layout
from affect_teleop.readers.tables import TEXT_SUFFIXES, read_table
from affect_teleop.signals.csv_text import parse_number, split_cells
from affect_teleop.signals.files import library_errors

_SAMPLE_COUNTS = re.compile(r"(\d\d+( samples)?([\t,;]|$))+")


class BiopacTextReader(Reader):
    """Reads a table with a preamble.

    The preamble gives the sampling period, the number of channels, and then two lines for each
    channel: its name and its unit. The header below it says only `CH1`, `CH2` and so on.
    """

    suffixes = TEXT_SUFFIXES
    signature = r"msec/sample.*\n\d+ channel"
    reads_packed_files = True

    def read(self, file: RecordingFile) -> RawRecording:
        lines = [line.strip(" \t,;") for line in file.head]
        with library_errors("an AcqKnowledge export"):
            period_row = next(row for row, line in enumerate(lines) if "msec/sample" in line)
            rate_hz = 1000 / (parse_number(lines[period_row].split()[0]) or 0)
            channel_count = int(lines[period_row + 1].split()[0])
            header_row = period_row + 2 + 2 * channel_count
            described = lines[period_row + 2 : header_row]
            first_row = header_row + 1
            if _SAMPLE_COUNTS.fullmatch(lines[first_row]):
                first_row += 1  # some exports give each channel's number of samples there
            layout = find_layout(file.head[first_row:])
            time_headings = split_cells(file.head[header_row], layout.separator)[:-channel_count]
        names_and_units = zip(described[::2], described[1::2], strict=True)
        headings = [*time_headings, *(f"{name} [{unit}]" for name, unit in names_and_units)]
        layout = replace(layout, first_row=first_row, width=len(headings), headings=headings)
        return read_table(file, self.given_rate_hz, layout, stated_rate_hz=rate_hz)
