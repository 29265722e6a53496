"""Brings the values of a file's channel into our unit."""

import re

from affect_teleop.errors import UserError
from affect_teleop.readers.contents import RawChannel
from affect_teleop.readers.options import ReadOptions
from affect_teleop.signals.channels import CHANNELS, label_words, typical_size
from affect_teleop.signals.eda_shape import (
    LIVE_RESISTANCE_SCORE,
    RESISTANCE_SCORE,
    STEP_S,
    resistance_reason,
    resistance_score,
    second_means,
)
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.unit_choice import UNUSUAL_EDA_US, choose_unit, named_unit, stated_unit
from affect_teleop.signals.units import find_unit

__all__ = [
    "LIVE_RESISTANCE_SCORE",
    "STEP_S",
    "choose_unit",
    "named_unit",
    "resistance_score",
    "stated_unit",
]  # MOVED
RESISTANCE_REFUSAL = resistance_reason()  # MOVED
_RESISTANCE_IN_CAPTION = re.compile(r"\b(k|kilo|m|mega)?(ohms?|ω)\b|(skin|gsr|eda) resistance")


def scaled_values(
    track: RawChannel, channel: str, options: ReadOptions, notes: list[str]
) -> Floats:
    given_unit = options.units.get(channel)
    values, stated, known = track.load(), track.unit, CHANNELS[channel].units
    if not known:
        return values
    if track.transfer and not given_unit:
        values, given_unit = track.transfer.apply(values), track.transfer.unit
    if stated == "mV" and not given_unit and not find_unit(stated, known):
        # WFDB, and whatever was converted from it, says mV wherever no unit was recorded.
        notes.append(f"{track.label} is marked mV, which {channel} cannot be: read as no unit")
        stated = ""
    stated = stated_unit(channel, track.alias or track.label, stated)
    unit = choose_unit(channel, values, stated, given_unit, notes)
    if channel == "eda" and not (given_unit or stated):
        _check_unnamed_skin(track, values, track.timing.rate_hz or options.rate_hz, notes)
    return unit.convert(values)


def _check_unnamed_skin(
    track: RawChannel, values: Floats, rate_hz: float | None, notes: list[str]
) -> None:
    cue = _RESISTANCE_IN_CAPTION.search(label_words(track.caption))
    if cue and "conductance" not in track.label.lower():
        raise UserError(
            f"eda has no unit, but the file's name or title says {cue[0]!r}: "
            "give --unit eda=kohm, eda=Mohm or eda=uS"
        )
    means = second_means(values, rate_hz) if rate_hz else values[:0]
    if resistance_score(means) > RESISTANCE_SCORE:
        raise UserError(resistance_reason())
    if (size := typical_size("eda", values) or 0.0) > UNUSUAL_EDA_US:
        notes.append(f"eda has no unit and is read as {size:.3g} µS: if not, give --unit eda=kohm")
