"""Excel workbooks, with a table on one sheet or on each of several."""

from functools import partial

from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import NoSamplesError, RawRecording, Reader
from affect_teleop.readers.tables import read_table
from affect_teleop.signals.files import WORKBOOK_SUFFIXES, sheets_as_csv


class WorkbookReader(Reader):
    """Reads each sheet as a CSV file is read. Together the sheets are one recording."""

    suffixes = WORKBOOK_SUFFIXES

    def read(self, file: RecordingFile) -> RawRecording:
        recording = RawRecording()
        for title, text in sheets_as_csv(file.path).items():
            if text.strip():
                sheet = RecordingFile(file.path, text=text.encode())
                recording.add_part(title, partial(read_table, sheet, self.given_rate_hz))
        if not recording.channels:
            raise NoSamplesError("no sheet holds rows of numbers: expected a column per channel")
        return recording
