"""The unit of a column of times, from its heading or else from the rate that each unit implies."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals.channels import label_words
from affect_teleop.signals.formats.timing import DAY_S, EARLIEST_DATE_S, FASTEST_USUAL_HZ
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import DURATION, find_unit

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
