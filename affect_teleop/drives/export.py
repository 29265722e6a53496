"""A drive, or every trial of a study, as CSV files."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from affect_teleop.drives import tables
from affect_teleop.drives.filing import TRIALS_TABLE, drives_of
from affect_teleop.drives.log import DriveLog
from affect_teleop.drives.tables import Summary
from affect_teleop.errors import require
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.csv_text import csv_text
from affect_teleop.storage import write_private
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.outputs import Origin

_BLOCK_ROWS = 5000


def export_drive(log: DriveLog, folder: Path, *, with_samples: bool = False) -> Iterator[Path]:
    """Gives each file as it is written."""
    summary, origin = Summary(log), Origin(drives=[log.folder])
    yield _write_rows(origin, folder / TRIALS_TABLE, _trial_rows(summary))
    yield _write_table(origin, folder / "timeline.csv", summary.timeline)
    yield _write_table(origin, folder / "estimates.csv", tables.estimates(log))
    yield _write_table(origin, folder / "events.csv", summary.events)
    yield _write_table(origin, folder / "ratings.csv", summary.ratings)
    for channel, signal in read_recording(log.folder.root).signals.items() if with_samples else ():
        times_s, values = signal.between(-math.inf, math.inf)
        rows = zip(times_s.tolist(), values.tolist(), strict=True)
        yield _write(origin, folder / f"samples_{channel}.csv", ["time_s", channel], rows)


def export_study(study: StudyFolder, path: Path, notes: list[str]) -> Path:
    """One row for each trial, and one for each drive that had none."""
    from tqdm import tqdm

    drives = drives_of(study)
    require(
        bool(drives),
        f"{study.root} is neither a drive nor a study with drives: "
        "name a folder that record:=DIR or study:=DIR wrote",
    )
    study.is_synthetic()  # refuses a newer version
    origin = Origin(drives=drives)
    rows, lost = [], [link for link in study.root.glob("drives/*/*") if not link.exists()]
    notes += [f"left out {link}: it was recorded in {link.readlink()}, now gone" for link in lost]
    for drive in tqdm(drives, unit="drive", delay=2, leave=False):
        if not drive.parts():
            notes.append(f"left out {drive.root}, which holds no messages")
            continue
        log = DriveLog(drive.root)
        rows += _trial_rows(Summary(log))
        notes += [f"{drive.root}: {note}" for note in log.notes]
    require(bool(rows), f"no drive of {study.root} holds any messages: record one")
    return _write_rows(origin, path, rows)


def _trial_rows(summary: Summary) -> list[dict[str, Any]]:
    return summary.trials() or [summary.whole()]


def _write_rows(origin: Origin, path: Path, rows: list[dict[str, Any]]) -> Path:
    return _write(origin, path, list(rows[0]), (row.values() for row in rows))


def _write_table(origin: Origin, path: Path, table: pd.DataFrame) -> Path:
    return _write(origin, path, list(table.columns), _rows(table))


def _rows(table: pd.DataFrame) -> Iterator[list[object]]:
    """A block at a time, since cells take far more memory as Python objects."""
    for start in range(0, len(table), _BLOCK_ROWS):
        block = table.iloc[start : start + _BLOCK_ROWS]
        yield from block.astype(object).where(block.notna(), None).to_numpy().tolist()


def _write(origin: Origin, path: Path, header: list[str], rows: Iterable[Iterable[object]]) -> Path:
    """It replaces an earlier export, and nothing else."""
    if path.exists():
        with path.open(errors="replace") as file:
            opening = file.readline().split(",")[:3]
        require(
            [name.strip() for name in opening] in (header[:3], [""]),
            f"{path} exists and is no export of ours: choose another place with -o",
        )
    text = csv_text(header, rows)
    with origin.writing(path) as draft:
        write_private(draft, text)
    return path
