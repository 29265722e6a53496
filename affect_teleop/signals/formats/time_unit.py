"""The unit of a column of times, from its heading or else from the rate that each unit implies."""

from collections.abc import Collection

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals.channels import label_words
from affect_teleop.signals.formats.timing import DAY_S, EARLIEST_DATE_S
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import DURATION, find_unit

_TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60, "days": 1 / DAY_S}
# The lowest rate at which anyone records a channel, and the lowest that is usual.
_SUMMARY_HZ, _OTHER_HZ = (0.008, 0.19), (0.1, 0.67)
_LOWEST_HZ = {"hr": _SUMMARY_HZ, "temp": _SUMMARY_HZ, "ppg": (10.0, 15.0)} | dict.fromkeys(
    ("ecg", "icg", "pcg", "emg_corrugator", "emg_zygomaticus", "emg_trapezius"), (10.0, 100.0)
)
_FASTEST_USUAL_HZ = 2100.0
_FASTEST_HZ = 50_000.0  # above a sound card's
_LONGEST_MINUTES = 100  # a longer span is likelier seconds at 60 or 300 Hz, as eye trackers give
_SPREADSHEET_DATES = (30_000, 60_000)  # 1982 to 2064


def seconds_from_numbers(
    values: Floats, heading: str, unit: str, channels: Collection[str | None], rate_hz: float | None
) -> Floats:
    """`channels` are ours in the same table, and `rate_hz` is what the user or a title says."""
    spelled = [unit] if unit else label_words(heading).split()
    if stated := next(filter(None, (find_unit(word, DURATION) for word in spelled)), None):
        per_second = 1e3 / stated.factor
    else:
        per_second = _ticks_per_second(values[~np.isnan(values)], heading, channels, rate_hz)
    return values if per_second == 1 else values / per_second


def _ticks_per_second(
    values: Floats, heading: str, channels: Collection[str | None], rate_hz: float | None
) -> float:
    if len(values) < 2:
        return 1.0
    for ticks in (1.0, 1e3, 1e6, 1e9):
        if 3 * EARLIEST_DATE_S < values[0] / ticks < 10 * EARLIEST_DATE_S:
            return ticks
    steps = np.abs(np.diff(values[:10_000]))
    step = float(steps[steps <= 2 * np.quantile(steps, 0.99, method="lower")].mean())
    if not step:
        return 1.0  # in any unit, it is refused for standing still
    lowest_hz = max((_LOWEST_HZ.get(each or "", _OTHER_HZ) for each in channels), default=_OTHER_HZ)
    fitting = _fitting_units(float(min(values[0], values[-1])), step, len(values), lowest_hz)
    if not channels and fitting == ["s", "min"]:
        fitting = ["s"]  # it may well be an ECG, which is often taken at 300 or 360 Hz
    # A rate that was given for the folder's pulse wave is not that of its heart rate.
    if rate_hz and not (lowest_hz == _SUMMARY_HZ and fitting == ["s"] and rate_hz > 20):
        for ticks in (*_TICKS_PER_SECOND.values(), rate_hz):  # the last counts samples
            if abs(ticks / step / rate_hz - 1) < 0.1:
                return ticks
    if len(fitting) != 1:
        rates = [f"{_TICKS_PER_SECOND[unit] / step:.4g} Hz in {unit}" for unit in fitting]
        raise UserError(
            f"the unit of its time column {heading!r} is unclear "
            f"({' or '.join(rates) or f'it steps by {step:.4g}'}): give --rate HZ, or put the "
            "unit in the heading, as in time_s, time_ms or time_min"
        )
    return _TICKS_PER_SECOND[fitting[0]]


def _fitting_units(
    first: float, step: float, count: int, lowest_hz: tuple[float, float]
) -> list[str]:
    """Seconds wherever they are possible. Another unit rivals them only where it is likely."""
    slowest_hz, usual_hz = lowest_hz
    hz, span, is_summary = 1 / step, step * count, lowest_hz == _SUMMARY_HZ  # as if in seconds
    is_date = _SPREADSHEET_DATES[0] < first < _SPREADSHEET_DATES[1] and _is_round(hz * 60 / DAY_S)
    if is_date or (hz > _FASTEST_HZ and (first or _is_round(hz / DAY_S))):
        return ["days"]
    is_unusual = hz < usual_hz
    is_seconds = slowest_hz <= hz <= _FASTEST_HZ and (is_summary or step < 1.5 or span < DAY_S / 2)
    is_ms = slowest_hz <= 1e3 * hz <= _FASTEST_USUAL_HZ and (
        # Steps of one may count samples as well.
        (is_unusual or span > (1e5 if is_summary else 1e4)) and (is_seconds or abs(step - 1) > 0.01)
    )
    # Read as seconds, minutes give sixty times a round rate, and few devices have such a one.
    is_minutes = max(usual_hz, 0.99) <= hz / 60 <= _FASTEST_USUAL_HZ and (
        (_is_round(hz / 60) and span < _LONGEST_MINUTES)
        or (usual_hz < 1 and hz > _FASTEST_USUAL_HZ)
    )
    return ["s"] * is_seconds + ["ms"] * is_ms + ["min"] * is_minutes


def _is_round(rate: float) -> bool:
    """Whole, or with one decimal as 7.5, 15.5 and 51.2 have."""
    return abs(rate - round(rate, 1 if rate > 7 else 0)) < min(0.002 * rate, 0.008)
