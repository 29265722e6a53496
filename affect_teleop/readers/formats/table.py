"""Plain CSV and TSV, with a column for each channel."""

from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import RawRecording, Reader
from affect_teleop.readers.tables import TEXT_SUFFIXES, read_table


class TableReader(Reader):
    """Reads any text file that no other reader recognises."""

    suffixes = TEXT_SUFFIXES
    reads_packed_files = True
    is_fallback = True

    def read(self, file: RecordingFile) -> RawRecording:
        return read_table(file, self.given_rate_hz)
