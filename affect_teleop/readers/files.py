"""A file on disk or in a zip, and its text as blocks of whole lines.

Calling the formats' own libraries, so that users get our messages and not theirs.
"""

import bz2
import gzip
import logging
import lzma
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError
from affect_teleop.readers import contents as limits


@contextmanager
def library_errors(format_name: str) -> Iterator[None]:
    """Libraries answer a damaged file with whatever exception their parser runs into."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        raise UserError(
            f"it is damaged, cut off or not {format_name} ({str(error) or type(error).__name__}): "
            "copy or export it again"
        ) from error


@contextmanager
def logged_errors(library: str) -> Iterator[list[logging.LogRecord]]:
    """Collect the errors that a library logs, and keep all its chatter off the terminal."""
    logger, handler = logging.getLogger(library), BufferingHandler(capacity=10**6)
    handler.setLevel(logging.ERROR)
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    try:
        yield handler.buffer
    finally:
        logger.handlers, logger.propagate = before


def progress_bar(name: str, unit: str, total: int | None = None) -> Any:
    """Shown only once the work has lasted two seconds."""
    from tqdm import tqdm

    every_s = 0.2 if sys.stderr.isatty() else 2.0
    return tqdm(
        desc=name,
        unit=unit,
        total=total,
        unit_scale=True,
        delay=2,
        mininterval=every_s,
        leave=False,
    )


_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_BYTES = 2**16
_HEAD_LINES = 200
_BLOCK_BYTES = 2**23
_TAIL_BYTES = 2**14


@dataclass(frozen=True)
class File:
    path: Path  # of the zip, for a member: a member's name never reaches the file system
    member: zipfile.ZipInfo | None = None
    text: bytes | None = None  # in place of what is on disk, for a sheet of a workbook

    @property
    def name(self) -> str:
        if self.member:
            return self.member.filename.replace("\\", "/").rpartition("/")[2]
        return self.path.name

    @property
    def plain_name(self) -> str:
        """In lower case, and without `.gz` or the like."""
        name = self.name.lower()
        return Path(name).stem if Path(name).suffix in _UNPACKERS else name

    @cached_property
    def head(self) -> list[str]:
        """The first lines. Bytes that are not UTF-8 can spoil a label, but never a number."""
        start = next(self._unpacked(_HEAD_BYTES, []), b"")
        lines = start.rstrip(b"\0").splitlines()
        whole = lines[:-1] if len(start) >= _HEAD_BYTES and len(lines) > 1 else lines
        return [line.decode("utf-8-sig", "replace") for line in whole[:_HEAD_LINES]]

    def blocks(self, notes: list[str], separator: str) -> Iterator[bytes]:
        """All the text, but for a last line that a crash cut short."""
        rest = tail = b""
        for block in self._unpacked(_BLOCK_BYTES, notes):
            block = rest + block
            end = (block.rfind(b"\n") if b"\n" in block else block.rfind(b"\r")) + 1
            rest = block[end:]
            if len(rest.rstrip(b"\0")) > limits.MAX_LINE_BYTES or len(rest) > 2 * _BLOCK_BYTES:
                raise UserError("it has a line of over 1 MB, the limit: write a row per sample")
            if end:
                tail = block[max(0, end - _TAIL_BYTES) : end]
                yield block[:end]
        if last := rest.rstrip(b"\0"):
            if _is_cut_short(last, tail.splitlines()[1:][-50:], separator.encode()):
                notes.append("it is cut off: its incomplete last line is lost")
            else:
                yield last

    def _unpacked(self, size: int, notes: list[str]) -> Iterator[bytes]:
        if self.text is not None:
            yield from (self.text[at : at + size] for at in range(0, len(self.text), size))
            return
        packed_bytes = self.member.compress_size if self.member else self.path.stat().st_size
        limits.check_size(packed_bytes, packed_bytes)
        total_bytes = 0
        progress = progress_bar(self.name, "B")
        with progress, library_errors("the kind of file that its name says"), self._open() as read:
            while block := _read_what_is_whole(read, size, notes):
                total_bytes += len(block)
                limits.check_size(total_bytes, packed_bytes)
                progress.update(len(block))
                yield block

    @contextmanager
    def _open(self) -> Iterator[Callable[[int], bytes]]:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(self.path.open("rb"))
            if self.member:
                stream = stack.enter_context(zipfile.ZipFile(stream)).open(self.member)
            if unpack := _UNPACKERS.get(Path(self.name.lower()).suffix):
                stream = unpack(stream)
            yield stack.enter_context(stream).read1


def zip_members(path: Path, kind: str) -> list[File]:
    """Refused by their declared size, which `zipfile` never reads past."""
    with library_errors(kind), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    limits.check_size(sum(member.file_size for member in members), path.stat().st_size)
    return [File(path, member) for member in members]


def _read_what_is_whole(read: Callable[[int], bytes], size: int, notes: list[str]) -> bytes:
    """In small steps, since one long read of a cut-off archive loses all that it had unpacked."""
    parts = []
    try:
        while size > 0 and (part := read(size)):
            parts.append(part)
            size -= len(part)
    except EOFError:
        if not parts:
            notes.append("it is cut off: whatever followed its last whole line is lost")
    return b"".join(parts)


def _is_cut_short(last: bytes, earlier: list[bytes], separator: bytes) -> bool:
    """Whether a line without an ending has fewer or shorter cells than any before it."""

    def extent(line: bytes) -> tuple[int, int]:
        cells = line.strip().split(separator)
        return len(cells), len(cells[-1])

    return len(earlier) > 2 and extent(last) < min(map(extent, earlier))
