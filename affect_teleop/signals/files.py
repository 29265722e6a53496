"""Guards for reading users' files, whether they hold recordings or labels.

They turn a library's exceptions into our one-line errors, refuse archives that unpack to absurd
sizes, and show progress. Workbooks are turned into CSV here, so that no other code knows of them.
"""

import csv
import io
import logging
import sys
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError, import_extra

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_MAX_UNPACKED_BYTES = 200 * 10**9  # a day of 16 channels at 2 kHz is about 30 GB of text
# Real signals pack by 3 to 30 times. A dead sensor packs better, so small files are exempt.
_MAX_PACKING_RATIO = 200
_ANY_RATIO_BELOW_BYTES = 200 * 10**6


@contextmanager
def library_errors(format_name: str) -> Iterator[None]:
    """Report any exception in the block as a damaged file.

    Libraries answer a damaged file with whatever exception their parser runs into.
    """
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
    """Collect the errors that a library logs, and keep all its messages off the terminal."""
    logger = logging.getLogger(library)
    handlers_before, propagate_before = logger.handlers, logger.propagate
    handler = BufferingHandler(capacity=10**6)
    handler.setLevel(logging.ERROR)
    logger.handlers, logger.propagate = [handler], False
    try:
        yield handler.buffer
    finally:
        logger.handlers, logger.propagate = handlers_before, propagate_before


def progress_bar(name: str, unit: str, total: int | None = None) -> Any:
    """A progress bar that appears only once the work has lasted two seconds."""
    # This import takes 25 ms, which whoever reads only labels or small files is spared.
    from tqdm import tqdm

    return tqdm(
        desc=name,
        unit=unit,
        total=total,
        unit_scale=True,
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 2.0,
        leave=False,
    )


def check_size(unpacked_bytes: int, packed_bytes: int) -> None:
    """Refuse data that is too large, or that is packed far more tightly than any recording."""
    if unpacked_bytes > _MAX_UNPACKED_BYTES:
        raise UserError(f"it holds over {_MAX_UNPACKED_BYTES // 10**9} GB, the limit: split it")
    if unpacked_bytes > max(_ANY_RATIO_BELOW_BYTES, _MAX_PACKING_RATIO * packed_bytes):
        raise UserError(
            f"it unpacks to over {_MAX_PACKING_RATIO} times its size, the limit: "
            "if it really is a recording, unpack it first"
        )


def zip_members(path: Path, format_name: str = "a zip file") -> list[zipfile.ZipInfo]:
    """The files in a zip. Their declared sizes are checked, and `zipfile` reads no further."""
    with library_errors(format_name), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    check_size(sum(member.file_size for member in members), path.stat().st_size)
    return members


def sheets_as_csv(path: Path) -> dict[str, str]:
    """Each sheet of an Excel workbook as CSV, by its title. Formulas give their saved values."""
    name = "an Excel workbook"
    openpyxl = import_extra("openpyxl", extra="formats", purpose=f"reading {name}")
    zip_members(path, name)  # a workbook is a zip, so it has the same limits
    texts = {}
    with library_errors(name), warnings.catch_warnings(), progress_bar(path.name, " rows") as bar:
        warnings.simplefilter("ignore")  # they are about styles and other things that we ignore
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # some programs declare too few rows
                text = io.StringIO()
                writer = csv.writer(text, lineterminator="\n")
                for row in sheet.iter_rows(values_only=True):
                    writer.writerow(map(_on_one_line, row))
                    bar.update()
                texts[sheet.title] = text.getvalue()
    return texts


def _on_one_line(cell: object) -> object:
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell
