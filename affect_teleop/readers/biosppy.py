"""BioSPPy's simple text format, with lines such as `# Labels:= ECG` above the samples."""

from dataclasses import replace

from affect_teleop.readers.contents import Contents
from affect_teleop.readers.files import File
from affect_teleop.readers.tables import find_layout, read_table


def read(file: File, rate_hz: float | None) -> Contents:
    pairs = (line.lstrip("# ").partition(":=") for line in file.head if line.startswith("#"))
    fields = {name: value.strip().split("\t") for name, _, value in pairs}
    layout = find_layout(file.head, fields.get("Labels", []))
    units = fields.get("Units", [])
    return read_table(
        file, replace(layout, units=units * layout.width if len(units) == 1 else units), rate_hz
    )
