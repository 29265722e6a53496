"""What EmotiBit's DataParser writes: a table per signal, whose last heading is its type tag."""

from dataclasses import replace

from affect_teleop.readers.contents import Contents, NoSamplesError
from affect_teleop.readers.files import File
from affect_teleop.readers.tables import find_layout, read_table

# Of the three colours of pulse and the two temperatures, the ones that are read live.
_HEADINGS = {"EA": "EDA [uS]", "PG": "PPG", "T1": "TEMP [degC]", "T0": "TEMP [degC]"}
_HEADINGS |= {"HR": "HR [bpm]", "BI": "IBI [ms]"} | {f"A{x}": f"ACC {x} [g]" for x in "XYZ"}
_UNCHOSEN = ("PI", "PR", "TH")


def read(file: File, rate_hz: float | None) -> Contents:
    header = next((line for line in file.head if "EmotiBitTimestamp" in line), None)
    if header is None:
        raise NoSamplesError("it is a raw log, from which EmotiBit's DataParser makes the tables")
    tag = header.rstrip(",").rpartition(",")[2]
    if tag not in (*_HEADINGS, *_UNCHOSEN):
        return Contents()
    layout = find_layout(file.head)
    headings = [*layout.headings[:-1], _HEADINGS.get(tag, tag)]
    contents = read_table(file, replace(layout, headings=headings), rate_hz)
    return replace(contents, tracks=[replace(contents.tracks[-1], label=tag)])
