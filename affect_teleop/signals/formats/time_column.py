"""Which headings are those of times, and times that are written as dates or times of day."""

import re
import warnings

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.signals.channels import label_words
from affect_teleop.signals.formats.timing import DAY_S
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import DURATION, find_unit, split_unit

_TIME_WORDS = re.compile(
    r"\b(time(stamps?)?|date(time)?|stamp|unix(time)?|utc|elapsed|zeit|temps|tiempo)\b|^ts?\b"
    r"|^epoch m?s$"
)
_DURATIONS = re.compile(r"\b(reaction|response|rise|recovery|transit) time")
_TIME_OF_DAY = re.compile(r"(\d+ days? )?\d+:\d\d(:\d\d)?([.,]\d+)?")


def is_time_heading(heading: str) -> bool:
    label, unit = split_unit(heading)
    if unit and label.lower() == "t":
        return bool(find_unit(unit, DURATION))  # T may be a temperature
    words = label_words(label)
    is_time = _TIME_WORDS.search(words) or find_unit(label, DURATION[:5])
    return bool(is_time) and not _DURATIONS.search(words)


def seconds_from_text(column: pd.Series, heading: str) -> Floats:
    """Unix time from dates; seconds from times of day. NaN where a cell has no digits."""
    cells = column.astype("string").str.strip()
    first = cells.dropna().iloc[0]
    if _TIME_OF_DAY.fullmatch(first):
        seconds = _times_of_day(cells)
    else:
        seconds = _dates(cells, first, heading)
    for cell in cells[np.isnan(seconds)].dropna():
        if any(map(str.isdigit, cell)):
            raise UserError(f"{cell[:40]!r} in column {heading} is not a time like {first!r}")
    return seconds


def _times_of_day(cells: pd.Series) -> Floats:
    if cells.dropna().iloc[0].count(":") == 1:
        cells, period_s = "0:" + cells, 3600.0  # minutes and seconds, as spreadsheets show them
    else:
        period_s = DAY_S
    spans = pd.to_timedelta(cells.str.replace(",", "."), errors="coerce")
    seconds = np.array(spans.dt.total_seconds(), dtype=np.float64)
    known = ~np.isnan(seconds)
    could_be_hours = not (seconds[known] % 1).any() and np.nanmax(seconds, initial=0) < 24 * 60
    if period_s < DAY_S and could_be_hours and seconds[known][:1].sum() >= 60:
        raise UserError("its times could be hours:minutes or minutes:seconds: write 14:05:00")
    wraps = np.diff(seconds[known], prepend=0.0) < -0.9 * period_s
    seconds[known] += period_s * np.cumsum(wraps)
    return seconds


def _dates(cells: pd.Series, first: str, heading: str) -> Floats:
    if re.match(r"\d{4}", first):
        return _unix_s(cells.str.replace(",", ".") if "," in first else cells, format="ISO8601")
    # Whether the day or the month comes first shows at midnight, and matters only there.
    readings = [_unix_s(cells, dayfirst=dayfirst) for dayfirst in (True, False)]
    for seconds, dayfirst in zip(readings, (True, False), strict=True):
        # Cell by cell is ten times slower, so it is only for those not spelled like the first.
        unlike = np.isnan(seconds)
        seconds[unlike] = _unix_s(cells[unlike], format="mixed", dayfirst=dayfirst)
    if np.isnan(readings[0]).all():
        raise UserError(f"{first[:40]!r} in column {heading} is no date: use 2024-03-01 14:05:00")
    return min(readings, key=lambda seconds: float(np.nanmax(seconds) - np.nanmin(seconds)))


def _unix_s(cells: pd.Series, **spelling: object) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        dates = pd.to_datetime(cells, utc=True, errors="coerce", **spelling)
    return np.array((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), dtype=np.float64)
