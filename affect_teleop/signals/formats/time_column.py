"""Time columns: seconds, milliseconds, Unix time, dates or times of day."""

import re
import warnings

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.signals.channels import label_words
from affect_teleop.signals.formats.timing import EARLIEST_DATE_S
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import DURATION, find_unit, split_unit

_TIME_WORDS = re.compile(
    r"\b(time(stamps?)?|date(time)?|stamp|unix(time)?|utc|elapsed|zeit|temps|tiempo)\b|^ts?\b"
    r"|^epoch m?s$"
)
_DURATIONS = re.compile(r"\b(reaction|response|rise|recovery|transit) time")
_SHORTEST_STEP_S = 2e-5  # a smaller one is a share of a day, as spreadsheets count
_DAY_S = 86_400.0
_TIME_OF_DAY = re.compile(r"(\d+ days? )?\d+:\d\d(:\d\d)?([.,]\d+)?")


def is_time_heading(heading: str) -> bool:
    label, unit = split_unit(heading)
    if unit and label.lower() == "t":
        return bool(find_unit(unit, DURATION))  # T may be a temperature
    words = label_words(label)
    is_time = _TIME_WORDS.search(words) or find_unit(label, DURATION[:5])
    return bool(is_time) and not _DURATIONS.search(words)


def seconds_from_numbers(
    values: Floats, heading: str, unit: str, *, slowest_hz: float, rate_hz: float | None
) -> Floats:
    """`slowest_hz` is the lowest rate at which anyone would record the table's signals."""
    spelled = [unit] if unit else label_words(heading).split()
    stated = next(filter(None, (find_unit(word, DURATION) for word in spelled)), None)
    per_second: float | None
    if stated:
        per_second = 1e3 / stated.factor
    else:
        per_second = _ticks_per_second(values[~np.isnan(values)], slowest_hz, rate_hz)
    if not per_second:
        raise UserError(
            f"the unit of its time column {heading!r} is unclear: give --rate HZ, or put the "
            "unit in the heading, as in time_s or time_ms"
        )
    return values if per_second == 1 else values / per_second


def _ticks_per_second(values: Floats, slowest_hz: float, rate_hz: float | None) -> float | None:
    """The one unit in which the times can be right."""
    if len(values) < 2:
        return 1.0
    for ticks in (1.0, 1e3, 1e6, 1e9):
        if 3 * EARLIEST_DATE_S < values[0] / ticks < 10 * EARLIEST_DATE_S:
            return ticks
    steps = np.abs(np.diff(values[:10_000]))
    step = float(steps[steps <= 2 * np.quantile(steps, 0.99, method="lower")].mean()) or np.inf
    if rate_hz:
        for ticks in (1.0, 1e3, 1e6, 1 / 60, rate_hz):  # the last is a column that counts samples
            if abs(ticks / step / rate_hz - 1) < 0.1:
                return ticks
    if step < _SHORTEST_STEP_S:
        return 1 / _DAY_S
    if 1 / step < slowest_hz:
        # Steps of one may count samples as well as milliseconds.
        is_clear = step > 1.5 and slowest_hz <= 1e3 / step
        return 1e3 if is_clear else None
    return 1.0 if step < 0.9 or (step < 1.5 and step * len(values) < _DAY_S / 2) else None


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
        period_s = _DAY_S
    spans = pd.to_timedelta(cells.str.replace(",", "."), errors="coerce")
    seconds = np.array(spans.dt.total_seconds(), dtype=np.float64)
    known = ~np.isnan(seconds)
    could_be_hours = not (seconds[known] % 1).any() and np.nanmax(seconds, initial=0) < 24 * 60
    if period_s < _DAY_S and could_be_hours and seconds[known][:1].sum() >= 60:
        raise UserError("its times could be hours:minutes or minutes:seconds: write 14:05:00")
    wraps = np.diff(seconds[known], prepend=0.0) < -0.9 * period_s
    seconds[known] += period_s * np.cumsum(wraps)
    return seconds


def _dates(cells: pd.Series, first: str, heading: str) -> Floats:
    if re.match(r"\d{4}", first):
        return _unix_s(cells.str.replace(",", ".") if "," in first else cells, format="ISO8601")
    # Whether the day or the month comes first shows at midnight, and matters only there.
    readings = [_unix_s(cells, format="mixed", dayfirst=dayfirst) for dayfirst in (True, False)]
    if np.isnan(readings[0]).all():
        raise UserError(f"{first[:40]!r} in column {heading} is no date: use 2024-03-01 14:05:00")
    return min(readings, key=lambda seconds: float(np.nanmax(seconds) - np.nanmin(seconds)))


def _unix_s(cells: pd.Series, **spelling: object) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        dates = pd.to_datetime(cells, utc=True, errors="coerce", **spelling)
    return np.array((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), dtype=np.float64)
