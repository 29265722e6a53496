"""AcqKnowledge's text export: a line each for every channel's name and unit, then `CH1`, `CH2`."""

import re
from dataclasses import replace

from affect_teleop.readers.contents import Contents
from affect_teleop.readers.files import File, library_errors
from affect_teleop.readers.tables import find_layout, read_table
from affect_teleop.signals.csv_text import parse_number, split_cells


def read(file: File, rate_hz: float | None) -> Contents:
    lines = [line.strip(" \t,;") for line in file.head]
    with library_errors("an AcqKnowledge export"):
        at = next(number for number, line in enumerate(lines) if "msec/sample" in line)
        stated_hz = 1000 / (parse_number(lines[at].split()[0]) or 0)
        count = int(lines[at + 1].split()[0])
        header = at + 2 + 2 * count
        names, units = lines[at + 2 : header : 2], lines[at + 3 : header : 2]
        # The row under the headings gives each channel's number of samples.
        is_counted = bool(re.fullmatch(r"(\d\d+( samples)?([\t,;]|$))+", lines[header + 1]))
        first_row = header + 1 + is_counted
        layout = find_layout(file.head[first_row:])
        clock = split_cells(file.head[header], layout.separator)[:-count]
    headings = [*clock, *(f"{name} [{unit}]" for name, unit in zip(names, units, strict=True))]
    layout = replace(layout, first_row=first_row, width=len(headings), headings=headings)
    return read_table(file, layout, rate_hz, stated_hz=stated_hz)
