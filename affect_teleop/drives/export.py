"""Writes the tables of a drive, or the trials of a whole study, as CSV files."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from affect_teleop.drives.filing import drives_of
from affect_teleop.drives.log import DriveLog
from affect_teleop.drives.tables import DriveTables
from affect_teleop.errors import require
from affect_teleop.readers.read import read_recording
from affect_teleop.settings import spell
from affect_teleop.signals.csv_text import csv_text
from affect_teleop.storage import write_private
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.outputs import Origin

TRIALS_TABLE = "trials.csv"

_BLOCK_ROWS = 5000
_COLUMNS_THAT_IDENTIFY = 3  # an earlier export is recognised by its first columns


def export_drive(log: DriveLog, folder: Path, *, with_samples: bool = False) -> Iterator[Path]:
    """Write a drive's tables into the folder, and give each file's path once it is written.

    `with_samples` adds a file for each channel of the physiology, timed on the signals' clock.
    """
    tables = DriveTables(log)
    origin = Origin(drives=[log.folder])
    yield _write_trials(origin, folder / TRIALS_TABLE, _trial_rows(tables))
    yield _write_table(origin, folder / "timeline.csv", tables.timeline)
    yield _write_table(origin, folder / "estimates.csv", tables.estimates)
    yield _write_table(origin, folder / "events.csv", tables.events)
    yield _write_table(origin, folder / "ratings.csv", tables.ratings)
    if not with_samples:
        return
    for channel, signal in read_recording(log.folder.root).signals.items():
        times_s, values = signal.between(-math.inf, math.inf)
        rows = zip(times_s.tolist(), values.tolist(), strict=True)
        yield _write_csv(origin, folder / f"samples_{channel}.csv", ["time_s", channel], rows)


def export_study(study: StudyFolder, path: Path, notes: list[str]) -> Path:
    """Write one table with a row for each trial of the study, and for each drive without trials.

    Drives that had to be left out, or that are damaged, get a line in `notes`.
    """
    drives = drives_of(study)
    require(
        bool(drives),
        f"{study.root} is neither a drive nor a study with drives: "
        "name a folder that record:=DIR or study:=DIR wrote",
    )
    study.check_version()
    origin = Origin(drives=drives)
    for link in study.root.glob("drives/*/*"):
        if not link.exists():
            notes.append(f"left out {link}: it was recorded in {link.readlink()}, now gone")
    rows = []
    for drive in tqdm(drives, unit="drive", delay=2, leave=False):
        if not drive.parts():
            notes.append(f"left out {drive.root}, which holds no messages")
            continue
        log = DriveLog(drive.root)
        rows += _trial_rows(DriveTables(log))
        notes += [f"{drive.root}: {note}" for note in log.notes]
    require(bool(rows), f"no drive of {study.root} holds any messages: record one")
    return _write_trials(origin, path, rows)


def _trial_rows(tables: DriveTables) -> list[dict[str, Any]]:
    return tables.trials() or [tables.whole_drive()]


def _write_trials(origin: Origin, path: Path, rows: list[dict[str, Any]]) -> Path:
    return _write_csv(origin, path, list(rows[0]), (row.values() for row in rows))


def _write_table(origin: Origin, path: Path, table: pd.DataFrame) -> Path:
    return _write_csv(origin, path, list(table.columns), _rows_of(table))


def _rows_of(table: pd.DataFrame) -> Iterator[list[object]]:
    # Cells take far more memory as Python objects, so they are converted a block at a time.
    for start in range(0, len(table), _BLOCK_ROWS):
        block = table.iloc[start : start + _BLOCK_ROWS]
        yield from block.astype(object).where(block.notna(), None).to_numpy().tolist()


def _write_csv(
    origin: Origin, path: Path, header: list[str], rows: Iterable[Iterable[object]]
) -> Path:
    require(
        _may_replace(path, header),
        f"{path} exists and is no export of ours: choose another place with {spell('output')}",
    )
    text = csv_text(header, rows)
    with origin.writing(path) as draft:
        write_private(draft, text)
    return path


def _may_replace(path: Path, header: list[str]) -> bool:
    """Whether the file is missing, empty, or an earlier export of the same table."""
    if not path.exists():
        return True
    with path.open(errors="replace") as file:
        first_line = file.readline().strip()
    names = [name.strip() for name in first_line.split(",")]
    return not first_line or names[:_COLUMNS_THAT_IDENTIFY] == header[:_COLUMNS_THAT_IDENTIFY]
