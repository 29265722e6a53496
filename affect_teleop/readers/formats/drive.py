"""A drive that our recorder wrote."""

from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.reader import RawRecording, Reader


class DriveReader(Reader):
    """Reads the whole drive that a manifest or a part of the bag belongs to."""

    suffixes = (".mcap",)
    reads_whole_folder = True

    def recognises(self, file: RecordingFile) -> bool:
        return file.plain_name == "drive.json" or super().recognises(file)

    def read(self, file: RecordingFile) -> RawRecording:
        # The bag and the status messages take 15 ms to import, which other formats are spared.
        from affect_teleop.readers.drive_samples import read_drive_samples

        return read_drive_samples(file.path.parent)
