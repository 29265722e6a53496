"""Bringing a track's values into our unit, from what the user, the file and the values say."""

import re

from affect_teleop.errors import UserError
from affect_teleop.signals import channels
from affect_teleop.signals.channels import CHANNELS, to_our_unit, typical_size
from affect_teleop.signals.formats.contents import Track
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import COUNTS, UNSTATED, find_unit


def scaled_values(track: Track, channel: str, given_unit: str | None, notes: list[str]) -> Floats:
    values = track.load()
    if not CHANNELS[channel].units:
        return values
    if given_unit:
        return _converted(channel, values, given_unit, notes)
    if track.transfer:
        return _converted(channel, track.transfer.apply(values), track.transfer.unit, notes)
    unit = _stated_unit(track, channel, notes)
    if CHANNELS[channel].gives_only_times:
        return _in_any_fitting_unit(channel, values, unit, notes)
    if unit and find_unit(unit, (COUNTS,)):
        raise UserError(
            f"{channel} is in raw counts: export it in {CHANNELS[channel].unit}, or leave it out "
            f"with --channel {channel}=none"
        )
    if unit is None and "resistance" in track.label.lower():
        raise UserError(f"{channel} has no unit: give --unit {channel}=kohm or {channel}=ohm")
    return _converted(channel, values, unit, notes) if unit else to_our_unit(channel, values, None)


def _stated_unit(track: Track, channel: str, notes: list[str]) -> str | None:
    known = CHANNELS[channel].units
    if track.unit == "mV" and not find_unit("mV", known):
        # WFDB, and whatever was converted from it, says mV wherever no unit was recorded.
        notes.append(
            f"{track.label} is marked mV, which {channel} cannot be: read as having no unit, "
            f"so as {CHANNELS[channel].unit}"
        )
    elif not find_unit(track.unit, (UNSTATED,)):
        return track.unit
    last_word = re.split(r"[\s_]", track.label)[-1]  # as in gsr_kohm
    return last_word if find_unit(last_word, known) else None


def _converted(channel: str, values: Floats, unit: str, notes: list[str]) -> Floats:
    """Too much is a wrong unit. Too little may be a loose sensor, which quality checks report."""
    converted = to_our_unit(channel, values, unit)
    low, high = CHANNELS[channel].plausible
    size = typical_size(channel, converted)
    if size is not None and size > high:
        raise channels.implausible(channel, values, f"is said to be in {unit}")
    if size is not None and size < low:
        notes.append(
            f"{channel} is only about {size:.2g} {CHANNELS[channel].unit}: "
            f"check the sensor, and that its unit is {unit}"
        )
    return converted


def _in_any_fitting_unit(
    channel: str, values: Floats, unit: str | None, notes: list[str]
) -> Floats:
    """Amplifiers' volts and converters' counts are as good as millivolts for timing a beat."""
    known = CHANNELS[channel].units
    stated = find_unit(unit, known) if unit else known[0]
    fitting = channels.likely_units(channel, values)
    if stated and stated in fitting:
        return stated.convert(values)
    taken = fitting[0] if fitting else known[0]
    notes.append(
        f"{channel} does not fit {unit or known[0].name}, and is read as {taken.name}: "
        "only its timing is used"
    )
    return taken.convert(values)
