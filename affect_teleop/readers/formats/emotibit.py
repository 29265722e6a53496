"""The tables that EmotiBit's DataParser writes. This has been tried only on synthetic files."""

from dataclasses import replace

from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import NoSamplesError, RawRecording, Reader
from affect_teleop.readers.table_text import find_layout
from affect_teleop.readers.tables import read_table

# The heading that stands in for each type tag. Of the three colours of pulse and the two kinds of
# temperature, we use those that a live run uses. The user can select the others by their tags.
_HEADINGS = {
    "EA": "EDA [uS]",
    "PG": "PPG",
    "T1": "TEMP [degC]",
    "T0": "TEMP [degC]",
    "HR": "HR [bpm]",
    "BI": "IBI [ms]",
    "AX": "ACC X [g]",
    "AY": "ACC Y [g]",
    "AZ": "ACC Z [g]",
    "PI": "PI",
    "PR": "PR",
    "TH": "TH",
}


class EmotibitReader(Reader):
    """Reads the table of one signal, whose last heading is that signal's type tag."""

    suffixes = (".csv",)
    # This is the header of a parsed table, or a packet of the raw log. The log is claimed so that
    # it is not misread as a table.
    signature = r"^(.*EmotiBitTimestamp,PacketNumber,|\d+,\d+,\d+,[A-Z][A-Z%\d],1,100\b)"
    reads_packed_files = True

    def read(self, file: RecordingFile) -> RawRecording:
        header = next((line for line in file.head if "EmotiBitTimestamp" in line), None)
        if header is None:
            raise NoSamplesError(
                "it is a raw log, from which EmotiBit's DataParser makes the tables"
            )
        tag = header.rstrip(",").rpartition(",")[2]
        if tag not in _HEADINGS:
            return RawRecording()
        layout = find_layout(file.head)
        layout = replace(layout, headings=[*layout.headings[:-1], _HEADINGS[tag]])
        recording = read_table(file, self.given_rate_hz, layout)
        # The other columns describe the packets.
        recording.channels = [replace(recording.channels[-1], label=tag)]
        return recording
