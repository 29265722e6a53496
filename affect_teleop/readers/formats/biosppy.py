"""BioSPPy's simple text format."""

from dataclasses import replace

from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import RawRecording, Reader
from affect_teleop.readers.table_text import find_layout
from affect_teleop.readers.tables import TEXT_SUFFIXES, read_table


class BiosppyReader(Reader):
    """Reads a table that has lines such as `# Labels:= ECG` in place of a header."""

    suffixes = TEXT_SUFFIXES
    signature = "# Simple Text Format"
    reads_packed_files = True

    def read(self, file: RecordingFile) -> RawRecording:
        fields = {}
        for line in file.head:
            if line.startswith("#"):
                name, _, value = line.lstrip("# ").partition(":=")
                fields[name] = value.strip().split("\t")
        layout = find_layout(file.head, fields.get("Labels", []))
        units = fields.get("Units", [])
        if len(units) == 1:
            units = units * layout.width
        return read_table(file, self.given_rate_hz, replace(layout, units=units))
