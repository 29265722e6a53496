"""The table of formats. Each is a module here with `read(file, rate_hz) -> Contents`.

`rate_hz` is the user's, and only helps to make sense of a file: readers report no rate that the
file does not give.
"""

import re
from dataclasses import dataclass, replace
from importlib import import_module

from affect_teleop.errors import UserError
from affect_teleop.readers import contents as limits
from affect_teleop.readers.contents import Contents
from affect_teleop.readers.files import File

_FASTEST_PULSE_RATE_HZ = 4.0  # too slow for a wave: an oximeter's "Pulse" is beats a minute


@dataclass(frozen=True)
class Format:
    module: str  # imported when first needed
    names: str  # a pattern, searched for in the file's lower-case name
    opening: str = ""  # a pattern, searched for in the first lines of a text file
    is_text: bool = False  # so that it can be read from a zip, or compressed
    is_whole_folder: bool = False  # so that the files beside it are not read as well

    def claims(self, file: File) -> bool:
        if not re.search(self.names, file.plain_name):
            return False
        return not self.opening or bool(re.search(self.opening, "\n".join(file.head[:12])))

    def read(self, file: File, rate_hz: float | None) -> Contents:
        if not self.is_text and (file.member or file.plain_name != file.name.lower()):
            raise UserError("only text files are read while packed: unpack it first")
        reader = import_module(f"{__package__}.{self.module}")
        contents: Contents = reader.read(file, rate_hz)
        limits.check_channel_count(len(contents.tracks))
        for place, track in enumerate(contents.tracks):
            if track.timing.rate_hz is not None:
                limits.check_rate(track.timing.rate_hz)
                if (
                    track.label.lower() == "pulse"
                    and track.timing.rate_hz <= _FASTEST_PULSE_RATE_HZ
                ):
                    contents.tracks[place] = replace(track, channel="hr")
        return contents


_TEXT = r"\.(csv|tsv|txt|eda)$"
E4_SENSOR = r"(?<![a-z])(acc|bvp|eda|hr|ibi|temp)(?![a-z])"
# A line with only the start, once for each column, and then IBI or a line with a short number.
E4_START = (
    r'(?m)^[ "]*(\d{10}(?:\.\d+|,0+)?|1[.,]\d+[eE]\+?0?9|\d{4}-\d\d-\d\d[ T][\d:.+Z]+)'
    r'(?:[ \t,;"]+\1)*[ \t,;"]*(?:(?i:IBI)|\n[\s,;"]*-?\d{1,4}(?![\d-]))'
)
# The header of a parsed table, or a packet of the raw log.
_EMOTIBIT_START = r"^(.*EmotiBitTimestamp,PacketNumber,|\d+,\d+,\d+,[A-Z][A-Z%\d],1,100\b)"

# The first that claims a file reads it.
FORMATS = (
    Format("drive", r"^drive\.json$|\.mcap$", is_whole_folder=True),
    Format("wfdb_record", r"\.hea$"),
    Format("edf", r"\.[eb]df$"),
    Format("biopac", r"\.acq$"),
    Format("xdf", r"\.xdf$"),
    Format("workbook", r"\.xls[xm]$"),
    Format("opensignals", _TEXT, "# OpenSignals", is_text=True),
    Format("biosppy", _TEXT, "# Simple Text Format", is_text=True),
    Format("affectiva", _TEXT, "Log File Created by Q", is_text=True),
    Format("biopac_text", _TEXT, r"msec/sample.*\n\d+ channel", is_text=True),
    Format("emotibit", r"\.csv$", _EMOTIBIT_START, is_text=True),
    Format("shimmer", _TEXT, r"Timestamp\w*_(UN)?CAL", is_text=True),
    Format("empatica", E4_SENSOR + r".*\.csv$", E4_START, is_text=True),
    Format("tables", _TEXT, is_text=True),
)
SUPPORTED = (
    ".acq, .edf, .bdf, .hea, .xdf, .xlsx, .csv, .tsv, .txt, a zip or folder of them, or a drive"
)


def find_whole_folder(files: list[File]) -> tuple[Format, File] | None:
    """The file that stands for its folder, if there is one."""
    formats = [each for each in FORMATS if each.is_whole_folder]
    return next(((each, file) for file in files for each in formats if each.claims(file)), None)


def find_format(file: File) -> Format | None:
    return next((each for each in FORMATS if each.claims(file)), None)
