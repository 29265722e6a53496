"""An MCAP file that is whole on disk at all times, so that any reader opens it after a crash."""

import errno
import os
import shutil
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC

_SPARE_BYTES = 2**17  # left free on the disk, for the ratings and the table of contents


def _ending_without_index() -> bytes:
    records = RecordBuilder()
    DataEnd(data_section_crc=0).write(records)
    Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(records)
    return bytes(records.end() + MCAP0_MAGIC)


_SEAL = _ending_without_index()


class SealedFile:
    """The stream of an MCAP writer. Bytes wait in memory until `commit` has stored them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.waiting = bytearray()
        self._stored_bytes = 0  # without the seal

    def write(self, data: bytes) -> None:
        self.waiting += data

    def tell(self) -> int:
        return self._stored_bytes + len(self.waiting)

    def flush(self) -> None:
        """Only `commit` touches the disk."""

    def commit(self, *, is_finished: bool = False) -> None:
        """On an OSError the file is as it was, and the bytes go on waiting."""
        if shutil.disk_usage(self.path.parent).free < len(self.waiting) + _SPARE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        data = bytes(self.waiting) + (b"" if is_finished else _SEAL)
        if self._stored_bytes:
            self._extend(data)
        else:
            self._create(data)
        self._stored_bytes += len(self.waiting)
        self.waiting.clear()

    def _create(self, data: bytes) -> None:
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
        except OSError:
            self.path.unlink()
            raise

    def _extend(self, data: bytes) -> None:
        """The old seal is overwritten last, once all that follows it has found room."""
        try:
            with self.path.open("r+b") as file:
                file.seek(self._stored_bytes + len(_SEAL))
                file.write(data[len(_SEAL) :])
                file.seek(self._stored_bytes)
                file.write(data[: len(_SEAL)])
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            os.truncate(self.path, self._stored_bytes + len(_SEAL))
            raise
