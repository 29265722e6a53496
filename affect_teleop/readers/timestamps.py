"""From time stamps as devices write them to times that only rise.

Which headings are those of times, and times that are written as dates or times of day.

The unit of a column of times, from its heading or else from the rate that each unit implies.
"""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import pairwise

import numpy as np
import pandas as pd

from affect_teleop.errors import UserError
from affect_teleop.readers.contents import Timing
from affect_teleop.signals.channels import label_words
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.timing import Bursts, find_bursts, mean_step_s
from affect_teleop.signals.units import DURATION, find_unit, split_unit

DAY_S = 86_400.0
EARLIEST_DATE_S = 3e8  # 1979; a clock that reads less counts from some start of its own
RESET_BREAK_S = 300.0  # the usual longest window, so that none spans a reset
_RESET_AHEAD_S = DAY_S
FASTEST_USUAL_HZ = 2100.0
_MAX_RESETS = 50
_JITTER_S = 0.25  # a stamp may be this far out, where each sample has one of its own
_JUDGED_STEPS = 20_000
_BURST_ERROR_S = 0.02  # how well stamps of arrival give the length of a recording


def unix_s(start: datetime | None) -> float:
    """A date without a zone is read as UTC, so that no result depends on the reader's own."""
    return start.replace(tzinfo=start.tzinfo or timezone.utc).timestamp() if start else 0.0


def event_timing(stamps_s: Floats, notes: list[str]) -> Timing:
    """For samples that come when they come, such as heart beats."""
    start_s = float(stamps_s[0]) if len(stamps_s) else 0.0
    return Timing(None, start_s, _rising(stamps_s - start_s, notes))


def sampled_timing(stamps_s: Floats, notes: list[str]) -> Timing:
    """Measure the rate, and even out rounding, jitter and bursts. Gaps stay gaps."""
    events = event_timing(stamps_s, notes)
    times_s = events.stamps_s
    assert times_s is not None
    if len(times_s) < 2:
        return events
    steps_s = np.diff(times_s)
    # From both ends, since times that are written to so many digits get coarser as they grow.
    judged_s = np.concatenate([steps_s[:_JUDGED_STEPS], steps_s[_JUDGED_STEPS:][-_JUDGED_STEPS:]])
    if _come_in_bursts(judged_s) and (bursts := find_bursts(times_s)):
        return _burst_timing(bursts, events.start_s)
    slack_s = _longest_usual_step_s(judged_s)
    gaps = np.flatnonzero(steps_s > 1.5 * slack_s)
    start_s = events.start_s
    if 2 * np.count_nonzero(steps_s[:_JUDGED_STEPS]) < len(steps_s[:_JUDGED_STEPS]):
        start_s += _place_ends(times_s, slack_s)
    sampled_s = times_s[-1] - steps_s[gaps].sum()
    rate_hz = float((len(steps_s) - len(gaps)) / sampled_s)
    # Stamps of Unix time are only good to a fraction of a microsecond.
    wander_s = 1e-6
    for first, stop in pairwise([0, *(gaps + 1), len(times_s)]):
        wander_s = max(wander_s, _even_out(times_s[first:stop], slack_s))
    is_even = not len(gaps) and wander_s <= slack_s
    rate_hz = _roundest(rate_hz, tolerance=min(2e-3, 2 * wander_s / sampled_s))
    return Timing(rate_hz, start_s, None if is_even else times_s)


def _rising(times_s: Floats, notes: list[str]) -> Floats:
    if (times_s[1:] >= times_s[:-1]).all() and times_s[-1:].sum() < _RESET_AHEAD_S:
        return times_s
    steps_s = np.diff(times_s)
    resets = np.flatnonzero((steps_s < -_JITTER_S) | (steps_s > _RESET_AHEAD_S))
    backward = np.count_nonzero(steps_s < 0)
    if len(resets) > _MAX_RESETS or backward > max(2, len(steps_s) / 3):
        raise UserError(
            f"its time jumps back or far ahead {max(len(resets), backward)} times: "
            "sort the rows by time, with one recording to a file"
        )
    if len(resets):
        again = f", and {len(resets) - 1} more times" if len(resets) > 1 else ""
        notes.append(
            f"the clock jumps by {steps_s[resets[0]]:+.6g} s after {times_s[resets[0]]:.6g} s"
            f"{again}: what follows a jump is a new stretch, placed {RESET_BREAK_S:g} s later"
        )
    for reset in resets:
        times_s[reset + 1 :] += RESET_BREAK_S - steps_s[reset]
    return np.maximum.accumulate(times_s) if backward else times_s


def _come_in_bursts(steps_s: Floats) -> bool:
    """Samples also share a stamp where it is rounded, but then it moves on by equal steps."""
    if 3 * np.count_nonzero(steps_s < mean_step_s(steps_s) / 4) <= len(steps_s):
        return False
    if _lie_on_one_grid(steps_s):
        return False
    short_s, long_s = np.quantile(steps_s[steps_s > 0], [0.05, 0.95])
    return bool(long_s > 1.01 * short_s or long_s < mean_step_s(steps_s) / 4)


def _lie_on_one_grid(steps_s: Floats) -> bool:
    """As a sensor's own stamps do where it samples in short spells, or most of it is lost."""
    if steps_s.min() < 1 / FASTEST_USUAL_HZ:
        return False
    counts = steps_s / steps_s[steps_s < 1.5 * steps_s.min()].mean()
    return bool(np.abs(counts - counts.round()).max() < 0.05)


def _burst_timing(bursts: Bursts, start_s: float) -> Timing:
    times_s = bursts.times_s(bursts.period_s)
    start_s += float(times_s[0])
    times_s -= times_s[0]
    steps_s = np.diff(times_s)
    is_even = bool(np.ptp(steps_s) < 1e-6 * bursts.period_s)
    tolerance = min(2e-3, _BURST_ERROR_S / (len(steps_s) * bursts.period_s))
    return Timing(_roundest(1 / bursts.period_s, tolerance), start_s, None if is_even else times_s)


def _longest_usual_step_s(judged_s: Floats) -> float:
    forward_s = judged_s[judged_s > 0]
    if not len(forward_s):
        raise UserError("its time stands still: export the times with all their digits")
    shortest_s, median_s, usual_s, longest_s = np.quantile(
        forward_s, [0.01, 0.5, 0.9, 0.99], method="lower"
    )
    # Chunks that are stamped on sending come early as often as late. A lost sample is only late.
    late_s = forward_s[(forward_s > 1.5 * median_s) & (forward_s < _JITTER_S)]
    early = np.count_nonzero(judged_s < 0.5 * median_s)
    if len(late_s) and len(late_s) / 3 <= early <= 10 * len(late_s):
        return float(late_s.max())
    is_steady = len(forward_s) == len(judged_s) and usual_s - shortest_s < 0.15 * median_s
    # Steps of one and two in the last digit may be rounding.
    is_rounding = abs((np.log10(median_s) + 0.5) % 1 - 0.5) < 0.01 and longest_s < 2.1 * median_s
    if is_steady and not is_rounding:
        return float(usual_s)
    return float(min(longest_s, max(1.3 * median_s, _JITTER_S)))


def _place_ends(times_s: Floats, slack_s: float) -> float:
    """Where many samples share each stamp, the first and the last stamp may have fewer.

    Moves those two, in place, to where their counts put them. Gives how much later the start is.
    """
    fresh = 1 + np.flatnonzero(np.diff(times_s))
    steps_s = np.diff(times_s[fresh])
    is_usual = steps_s <= 1.5 * slack_s
    if not is_usual.any():
        raise UserError("its time hardly moves: export the times with all their digits")
    period_s = steps_s[is_usual].sum() / np.diff(fresh)[is_usual].sum()
    late_s = max(times_s[fresh[0]] - fresh[0] * period_s, 0.0)
    late_s *= times_s[fresh[0]] <= 1.5 * slack_s  # not across a gap
    times_s[-1] += (len(times_s) - 1 - fresh[-1]) * period_s
    times_s[fresh[0] :] -= late_s
    return float(late_s)


def _even_out(times_s: Floats, slack_s: float) -> float:
    """Space an unbroken stretch evenly, in place, if it nearly is. Gives how far it was off."""
    even_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    offsets_s = even_s - times_s
    wander_s = float(max(offsets_s.max(), -offsets_s.min()))
    if wander_s <= slack_s:
        times_s[:] = even_s
    else:
        # The rate wanders too, so only samples that share a stamp are spread out.
        fresh = np.flatnonzero(np.diff(times_s, prepend=-np.inf))
        fresh[-1] = len(times_s) - 1
        times_s[:] = np.interp(np.arange(len(times_s)), fresh, times_s[fresh])
    return wander_s


def _roundest(rate_hz: float, tolerance: float) -> float:
    """The shortest figure that the stamps cannot tell from the measured rate."""
    figures = (round(rate_hz, decimals) for decimals in range(6))
    return next((hz for hz in figures if abs(hz - rate_hz) <= tolerance * rate_hz), rate_hz)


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


_TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60, "days": 1 / DAY_S}
# The lowest rate at which anyone records a channel, and the lowest that is usual.
_SUMMARY_HZ, _OTHER_HZ = (0.008, 0.19), (0.1, 0.67)
_LOWEST_HZ = {"hr": _SUMMARY_HZ, "temp": _SUMMARY_HZ, "ppg": (10.0, 15.0)} | dict.fromkeys(
    ("ecg", "icg", "pcg", "emg_corrugator", "emg_zygomaticus", "emg_trapezius"), (10.0, 100.0)
)
_FASTEST_HZ = 50_000.0  # above a sound card's
# Cameras and eye trackers run at sixty times a round rate, and few other devices do. At their
# rates, minutes rival seconds only up to the length of a working day.
_VIDEO_HZ = (30, 60, 120, 300, 600, 1200)
_LONGEST_MINUTES, _LONGEST_MINUTES_AT_VIDEO_HZ = 48 * 60, 8 * 60
_SLOW_SUMMARY_PERIODS_S = (2, 5, 10)
_SPREADSHEET_DATES = (30_000, 60_000)  # 1982 to 2064


@dataclass(frozen=True)
class TimeColumn:
    values: Floats
    heading: str
    unit: str
    rate_hz: float | None  # as the user or a title says
    has_decimals: bool  # as in 0.0, 1.0, which is not how a counter of samples is written

    def ticks_per_second(self, channels: Collection[str]) -> float:
        """`channels` are ours that go by these times."""
        spelled = [self.unit] if self.unit else label_words(self.heading).split()
        if stated := next(filter(None, (find_unit(word, DURATION) for word in spelled)), None):
            return 1e3 / stated.factor
        values = self.values[~np.isnan(self.values)]
        if len(values) < 2:
            return 1.0
        for ticks in (1.0, 1e3, 1e6, 1e9):
            if 3 * EARLIEST_DATE_S < values[0] / ticks < 10 * EARLIEST_DATE_S:
                return ticks
        steps = np.abs(np.diff(values[:10_000]))
        step = float(steps[steps <= 2 * np.quantile(steps, 0.99, method="lower")].mean())
        if not step:
            return 1.0  # in any unit, it is refused for standing still
        lowest_hz = max((_LOWEST_HZ.get(each, _OTHER_HZ) for each in channels), default=_OTHER_HZ)
        fitting = _fitting_units(float(min(values[0], values[-1])), step, len(values), lowest_hz)
        if not channels and fitting == ["s", "min"]:
            fitting = ["s"]  # until `check` is told which channel it times
        # A rate that was given for the folder's pulse wave is not that of its heart rate.
        rate_hz = self.rate_hz
        if rate_hz and not (lowest_hz == _SUMMARY_HZ and fitting == ["s"] and rate_hz > 20):
            for ticks in (*_TICKS_PER_SECOND.values(), rate_hz):  # the last counts samples
                if abs(ticks / step / rate_hz - 1) < 0.1:
                    return ticks
        readings = [f"{_TICKS_PER_SECOND[unit] / step:.4g} Hz in {unit}" for unit in fitting]
        # Devices give a heart rate once a second, so that its count and its seconds agree.
        if set(channels) - {"hr"} and not self.has_decimals and np.median(steps) == 1:
            readings = [*(readings or ["1000 Hz in ms"]), "a count of samples at any rate"]
        if len(readings) != 1:
            raise self._unclear(" or ".join(readings) or f"it steps by {step:.4g}")
        return _TICKS_PER_SECOND[fitting[0]]

    def check(self, ticks_per_second: float, channel: str) -> None:
        """For a column that only the user could name, after its times had been read."""
        if self.ticks_per_second([channel]) != ticks_per_second:
            raise self._unclear(f"it depends on whether it times {channel}")

    def _unclear(self, readings: str) -> UserError:
        return UserError(
            f"the unit of its time column {self.heading!r} is unclear ({readings}): give --rate "
            "HZ, or put the unit in the heading, as in time_s, time_ms or time_min"
        )


def _fitting_units(
    first: float, step: float, count: int, lowest_hz: tuple[float, float]
) -> list[str]:
    """Seconds wherever they are possible. Another unit rivals them only where it is likely."""
    slowest_hz, usual_hz = lowest_hz
    hz, span, is_summary = 1 / step, step * count, lowest_hz == _SUMMARY_HZ  # as if in seconds
    is_date = _SPREADSHEET_DATES[0] < first < _SPREADSHEET_DATES[1] and _is_round(hz * 60 / DAY_S)
    if is_date or (hz > _FASTEST_HZ and (first or _is_round(hz / DAY_S))):
        return ["days"]
    is_seconds = slowest_hz <= hz <= _FASTEST_HZ and (is_summary or step < 1.5 or span < DAY_S / 2)

    def invites_a_finer_unit(ticks_per_second: float) -> bool:
        is_unusual = hz * ticks_per_second < usual_hz
        is_long = span / ticks_per_second > (1e5 if is_summary else 1e4)
        fits = slowest_hz <= 1e3 * hz * ticks_per_second <= FASTEST_USUAL_HZ
        return fits and (is_unusual or is_long)

    # Steps of one may count samples as well.
    is_ms = invites_a_finer_unit(1.0) and (is_seconds or abs(step - 1) > 0.01)
    is_us = is_ms and not is_summary and invites_a_finer_unit(1e3)
    is_minutes = _may_be_minutes(hz, span, usual_hz, is_summary)
    return ["s"] * is_seconds + ["ms"] * is_ms + ["us"] * is_us + ["min"] * is_minutes


def _may_be_minutes(hz: float, span: float, usual_hz: float, is_summary: bool) -> bool:
    """Read as seconds, minutes give sixty times a round rate."""
    longest = _LONGEST_MINUTES_AT_VIDEO_HZ if round(hz) in _VIDEO_HZ else _LONGEST_MINUTES
    if is_summary and any(abs(hz * each / 60 - 1) < 0.002 for each in _SLOW_SUMMARY_PERIODS_S):
        return span <= longest
    if not max(usual_hz, 0.99) <= hz / 60 <= FASTEST_USUAL_HZ:
        return False
    return (_is_round(hz / 60) and span <= longest) or (usual_hz < 1 and hz > FASTEST_USUAL_HZ)


def _is_round(rate: float) -> bool:
    """Whole, or with one decimal as 7.5, 15.5 and 51.2 have."""
    return abs(rate - round(rate, 1 if rate > 7 else 0)) < min(0.002 * rate, 0.008)
