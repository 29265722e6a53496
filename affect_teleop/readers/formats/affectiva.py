"""The text logs of Affectiva's Q sensor. Its binary `.eda` files are not read."""

from affect_teleop.errors import UserError
from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import RawRecording, Reader
from affect_teleop.readers.table_text import find_layout
from affect_teleop.readers.tables import TEXT_SUFFIXES, read_table


class AffectivaReader(Reader):
    """Reads a table whose headings are separated by bars, and its samples by commas."""

    suffixes = TEXT_SUFFIXES
    signature = "Log File Created by Q"
    reads_packed_files = True

    def read(self, file: RecordingFile) -> RawRecording:
        header = next((line for line in file.head[:20] if "|" in line), None)
        if header is None:
            raise UserError("its line of headings is missing: export it again")
        # The degree sign comes in several encodings, so that heading is replaced.
        headings = [
            "Celsius (degC)" if "Celsius" in heading else heading.strip(' \t,;"')
            for heading in header.split("|")
        ]
        layout = find_layout(file.head, headings)
        # The sensor itself writes rows of empty cells, which are missing samples.
        return read_table(file, self.given_rate_hz, layout, keeps_empty_rows=True)
