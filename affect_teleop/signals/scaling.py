"""Which unit a channel's values are in, from what the user, the source and the values say."""

import re

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals import skin_shape
from affect_teleop.signals.channels import (
    CHANNELS,
    judged,
    label_words,
    stretch_sizes,
    typical_size,
)
from affect_teleop.signals.formats.contents import Track
from affect_teleop.signals.read_options import ReadOptions
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import COUNTS, UNSTATED, VOLTS, Unit, find_unit

# In a label. Not "raw", which as often means unfiltered.
_UNCALIBRATED = re.compile(r"v|volts?|voltage|adc|counts|normali[sz]ed|z?scored?", re.IGNORECASE)
_RESISTANCE = re.compile(r"resist|impedan|widerstand|skin ?res\b|\bsrl\b")
_RESISTANCE_IN_CAPTION = re.compile(r"\b(k|kilo|m|mega)?(ohms?|ω)\b|(skin|gsr|eda) resistance")
_PREFIX = re.compile(r"(?<![^\W_])(k|kilo|mega|milli|micro|nano)[-_. ]", re.IGNORECASE)
_MOST_SKIN_US = 60.0  # without a unit; it is where signal quality stops trusting the skin
_RARE_SKIN_US = 20.0  # and a common figure in kΩ
_MOST_COUNTS = 2**16

RESISTANCE_REFUSAL = (
    "eda has no unit, and rises and falls as resistance does: "
    "give --unit eda=kohm or eda=Mohm, or eda=uS if it is conductance after all"
)


def scaled_values(track: Track, channel: str, options: ReadOptions, notes: list[str]) -> Floats:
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


def stated_unit(channel: str, label: str, unit: str) -> str:
    """The source's own word, also from a label such as `gsr_kohm`; empty if it has none."""
    if not find_unit(unit, (UNSTATED,)):
        return unit
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", _PREFIX.sub(r"\1", label))
    *others, last = re.findall(r"[^-\s_/,.:;=()\[\]]+", spaced) or [""]
    # A letter is a unit only after a name: alone, V is an ECG lead.
    words = [last] * bool(others or last[1:]) + [word for word in others if len(word) > 1]
    known = CHANNELS[channel].units
    found = [word for word in words if find_unit(word, known)]
    found += [word for word in words if known and _UNCALIBRATED.fullmatch(word)]
    is_resistance = channel == "eda" and _RESISTANCE.search(label_words(label))
    return found[0] if found else "resistance" * bool(is_resistance)


def named_unit(channel: str, spelling: str) -> Unit:
    known = CHANNELS[channel].units
    if found := find_unit(spelling, known) if known else UNSTATED:
        return found
    if find_unit(spelling, (COUNTS,)):
        raise UserError(
            f"{channel} is in raw counts: export it in {CHANNELS[channel].unit}, or leave it out "
            f"with --channel {channel}=none"
        )
    if spelling == "resistance":
        known = tuple(unit for unit in known if unit.is_reciprocal) or known
    choices = " or ".join(f"{channel}={each.name}" for each in known)
    raise UserError(f"{channel} cannot be converted from {spelling!r}: give --unit {choices}")


def choose_unit(
    channel: str, values: Floats, stated: str, given: str | None, notes: list[str]
) -> Unit:
    """Too much is a wrong unit. Too little may be a loose sensor, which quality checks report."""
    ours = CHANNELS[channel]
    if not ours.units:
        return UNSTATED
    spelling = given or stated
    if ours.gives_only_times and not given and not _tells_the_scale(channel, values, stated):
        return _any_fitting_unit(channel, values, stated, notes)
    unit = named_unit(channel, spelling) if spelling else ours.units[0]
    size = typical_size(channel, unit.convert(judged(values)))
    low, high = ours.plausible
    if size is None:
        return unit
    if not spelling and channel == "eda" and size > _RARE_SKIN_US and _are_counts(values):
        raise UserError(
            "eda has no unit, and is in whole numbers, as a converter's raw counts are: calibrate "
            "it by the sensor's data sheet, or leave it out with --channel eda=none; if it is "
            "calibrated already, put its unit in its label"
        )
    if not spelling and not low <= size <= (_MOST_SKIN_US if channel == "eda" else high):
        raise _implausible(channel, values, "has no unit")
    if size > high and not _fits_somewhere(channel, values, unit):
        raise _implausible(channel, values, f"is said to be in {spelling}")
    if size < low:
        notes.append(
            f"{channel} is only about {size:.2g} {ours.unit}: "
            f"check the sensor, and that its unit is {spelling}"
        )
    return unit


def _fits_somewhere(channel: str, values: Floats, unit: Unit) -> bool:
    """One calm stretch of a wave bears out its unit. Signal quality rejects the other seconds."""
    ours = CHANNELS[channel]
    sizes = stretch_sizes(channel, values) if ours.is_sized_by_swing else []
    return any(size * unit.factor <= ours.plausible[1] for size in sizes)


def _tells_the_scale(channel: str, values: Floats, stated: str) -> bool:
    """Volts may be those of an amplifier's output, whose gain the source does not give."""
    unit = find_unit(stated, CHANNELS[channel].units)
    return unit is not None and (unit != VOLTS or _fits_somewhere(channel, values, unit))


def _are_counts(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return bool(np.ptp(known) and np.abs(known).max() < _MOST_COUNTS and not (known % 1).any())


def _check_unnamed_skin(
    track: Track, values: Floats, rate_hz: float | None, notes: list[str]
) -> None:
    cue = _RESISTANCE_IN_CAPTION.search(label_words(track.caption))
    if cue and "conductance" not in track.label.lower():
        raise UserError(
            f"eda has no unit, but the file's name or title says {cue[0]!r}: "
            "give --unit eda=kohm, eda=Mohm or eda=uS"
        )
    means = skin_shape.second_means(values, rate_hz) if rate_hz else values[:0]
    if skin_shape.resistance_score(means) > skin_shape.RESISTANCE_SCORE:
        raise UserError(RESISTANCE_REFUSAL)
    if (size := typical_size("eda", values) or 0.0) > _RARE_SKIN_US:
        notes.append(f"eda has no unit and is read as {size:.3g} µS: if not, give --unit eda=kohm")


def _any_fitting_unit(channel: str, values: Floats, stated: str, notes: list[str]) -> Unit:
    """Amplifiers' volts and converters' counts are as good as millivolts for timing a beat."""
    ours = CHANNELS[channel]
    low, high = ours.plausible
    size = float(np.median(stretch_sizes(channel, values) or [low]))
    taken = next((unit for unit in ours.units if low <= size * unit.factor <= high), ours.units[0])
    if stated or taken != ours.units[0]:
        notes.append(
            f"{channel} does not fit {stated or ours.unit}, and is read as {taken.name}: "
            "only its timing is used"
        )
    return taken


def _likely_units(channel: str, values: Floats) -> list[Unit]:
    """The units in which the values are plausible, those that put them near a limit last."""
    low, high = CHANNELS[channel].plausible
    values = judged(values)
    sizes = {unit: typical_size(channel, unit.convert(values)) for unit in CHANNELS[channel].units}
    fitting = [unit for unit, size in sizes.items() if size is None or low <= size <= high]
    return sorted(fitting, key=lambda unit: (sizes[unit] or 0) < min(5 * low, high / 100))


def _implausible(channel: str, values: Floats, circumstance: str) -> UserError:
    """The refusal of values that cannot be right, with the units that would explain them."""
    option = "acc" if channel.startswith("acc_") else channel
    likely = [f"--unit {option}={unit.name}" for unit in _likely_units(channel, values)]
    remedy = f"give {' or '.join(likely[:2])} if that is its unit" if likely else "check the sensor"
    return UserError(
        f"{channel} {circumstance}, and values of about {typical_size(channel, values) or 0:.5g} "
        f"are not plausible: {remedy}; raw counts must be calibrated first, or left out with "
        f"--channel {option}=none"
    )
