"""Decides which unit a channel's values are in, for files and for live streams.

The user's word comes first, then that of the file or the sender. Values without any unit are taken
to be in ours if they are plausible, and are otherwise refused with the units that would fit.

A stated unit is refused only if it makes the values too large. Values that are too small may come
from a loose sensor, so they are read with a note, and signal quality rejects those seconds.
"""

import re

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.settings import spell
from affect_teleop.signals.channels import (
    CHANNELS,
    label_words,
    subsample,
    typical_size,
)
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import COUNTS, UNSTATED, VOLTS, Unit, find_unit

UNUSUAL_EDA_US = 20.0  # conductance is seldom higher, but this is a common figure in kΩ
_HIGHEST_EDA_US = 60.0  # without a unit; signal quality stops trusting the skin here
_HIGHEST_COUNT = 2**16  # of an analogue-to-digital converter

_MOST_STRETCHES = 16
_SHORTEST_STRETCH = 2500  # in samples, which hold a beat at any usual rate

# Words in a label. "Raw" is not among them, since it as often means unfiltered.
_UNCALIBRATED = re.compile(r"v|volts?|voltage|adc|counts|normali[sz]ed|z?scored?", re.IGNORECASE)
_RESISTANCE = re.compile(r"resist|impedan|widerstand|skin ?res\b|\bsrl\b")
_DETACHED_PREFIX = re.compile(r"(?<![^\W_])(k|kilo|mega|milli|micro|nano)[-_. ]", re.IGNORECASE)
_SOME_RESISTANCE = "resistance"  # stands for a unit, where a label says no more than that


def stated_unit(channel: str, label: str, unit: str) -> str:
    """The unit that the source states, if only in a label such as `gsr_kohm`. Otherwise ""."""
    if not find_unit(unit, (UNSTATED,)):
        return unit
    known = CHANNELS[channel].units
    if not known:
        return ""
    words = _possible_unit_words(label)
    for word in words:
        if find_unit(word, known):
            return word
    for word in words:
        if _UNCALIBRATED.fullmatch(word):
            return word
    is_resistance = channel == "eda" and _RESISTANCE.search(label_words(label))
    return _SOME_RESISTANCE if is_resistance else ""


def _possible_unit_words(label: str) -> list[str]:
    """The words of a label that could be a unit. The last is the likeliest, so it comes first."""
    joined = _DETACHED_PREFIX.sub(r"\1", label)  # k_ohm becomes kohm
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", joined)
    words = re.findall(r"[^-\s_/,.:;=()\[\]]+", spaced)
    if not words:
        return []
    *earlier, last = words
    # A single letter is a unit only at the end, after a name. On its own, V is an ECG lead.
    possible = [last] if earlier or len(last) > 1 else []
    return possible + [word for word in earlier if len(word) > 1]


def named_unit(channel: str, spelling: str) -> Unit:
    """The unit of this spelling, or a `UserError` if the channel cannot be converted from it."""
    known = CHANNELS[channel].units
    if not known:
        return UNSTATED
    if unit := find_unit(spelling, known):
        return unit
    if find_unit(spelling, (COUNTS,)):
        raise UserError(
            f"{channel} is in raw counts: export it in {CHANNELS[channel].unit}, or leave it out "
            f"with {spell('channels', f'{channel}=none')}"
        )
    if spelling == _SOME_RESISTANCE:
        known = tuple(unit for unit in known if unit.is_reciprocal) or known
    choices = " or ".join(f"{channel}={unit.name}" for unit in known)
    raise UserError(
        f"{channel} cannot be converted from {spelling!r}: give {spell('units', choices)}"
    )


def choose_unit(
    channel: str, values: Floats, stated: str, given: str | None, notes: list[str]
) -> Unit:
    """The unit that the values are in, or a `UserError` if they contradict it.

    `stated` is the source's unit, from `stated_unit`, and `given` is the user's. Whatever had to be
    assumed is added to `notes`.
    """
    ours = CHANNELS[channel]
    if not ours.units:
        return UNSTATED
    if ours.gives_only_times and not given and not _tells_the_scale(channel, values, stated):
        return _any_fitting_unit(channel, values, stated, notes)
    spelling = given or stated
    if not spelling:
        _check_plausible_in_our_unit(channel, values)
        return ours.units[0]

    unit = named_unit(channel, spelling)
    size = typical_size(channel, unit.convert(subsample(values)))
    if size is None:
        return unit
    lowest, highest = ours.plausible
    if size > highest and not _fits_somewhere(channel, values, unit):
        raise _implausible(channel, values, f"is said to be in {spelling}")
    if size < lowest:
        notes.append(
            f"{channel} is only about {size:.2g} {ours.unit}: "
            f"check the sensor, and that its unit is {spelling}"
        )
    return unit


def _check_plausible_in_our_unit(channel: str, values: Floats) -> None:
    size = typical_size(channel, values)
    if size is None:
        return
    lowest, highest = CHANNELS[channel].plausible
    if channel == "eda":
        highest = _HIGHEST_EDA_US
        if size > UNUSUAL_EDA_US and _are_counts(values):
            raise UserError(
                "eda has no unit, and is in whole numbers, as a converter's raw counts are: "
                "calibrate it by the sensor's data sheet, or leave it out with "
                f"{spell('channels', 'eda=none')}; if it is calibrated already, put its unit in "
                "its label"
            )
    if not lowest <= size <= highest:
        raise _implausible(channel, values, "has no unit")


def _are_counts(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    are_whole = not (known % 1).any()
    return bool(are_whole and np.ptp(known) > 0 and np.abs(known).max() < _HIGHEST_COUNT)


def _stretch_sizes(channel: str, values: Floats) -> list[float]:
    """The size of each part of a wave. The whole would have the size of its worst artefact."""
    count = min(max(len(values) // _SHORTEST_STRETCH, 1), _MOST_STRETCHES)
    sizes = (typical_size(channel, part) for part in np.array_split(values, count))
    return [size for size in sizes if size is not None]


def _fits_somewhere(channel: str, values: Floats, unit: Unit) -> bool:
    """Whether one calm stretch of a wave bears out its unit. Signal quality rejects the others."""
    ours = CHANNELS[channel]
    if not ours.is_sized_by_swing:
        return False
    return any(size * unit.factor <= ours.plausible[1] for size in _stretch_sizes(channel, values))


def _tells_the_scale(channel: str, values: Floats, stated: str) -> bool:
    """Whether the stated unit is that at the body. Volts may be those of an amplifier's output."""
    unit = find_unit(stated, CHANNELS[channel].units)
    return unit is not None and (unit != VOLTS or _fits_somewhere(channel, values, unit))


def _any_fitting_unit(channel: str, values: Floats, stated: str, notes: list[str]) -> Unit:
    """A unit that makes the size plausible. For timing a beat, counts are as good as millivolts."""
    ours = CHANNELS[channel]
    lowest, highest = ours.plausible
    size = float(np.median(_stretch_sizes(channel, values) or [lowest]))
    fitting = (unit for unit in ours.units if lowest <= size * unit.factor <= highest)
    chosen = next(fitting, ours.units[0])
    if stated or chosen != ours.units[0]:
        notes.append(
            f"{channel} does not fit {stated or ours.unit}, and is read as {chosen.name}: "
            "only its timing is used"
        )
    return chosen


def _likely_units(channel: str, values: Floats) -> list[Unit]:
    """The units in which the values are plausible. Those that make them very small come last."""
    lowest, highest = CHANNELS[channel].plausible
    very_small = min(5 * lowest, highest / 100)
    values = subsample(values)
    sizes = {unit: typical_size(channel, unit.convert(values)) for unit in CHANNELS[channel].units}
    fitting = [unit for unit, size in sizes.items() if size is None or lowest <= size <= highest]
    return sorted(fitting, key=lambda unit: (sizes[unit] or 0) < very_small)


def _implausible(channel: str, values: Floats, circumstance: str) -> UserError:
    """The error for values that cannot be right, with the units that would explain them."""
    name = "acc" if channel.startswith("acc_") else channel
    likely = [spell("units", f"{name}={unit.name}") for unit in _likely_units(channel, values)]
    remedy = f"give {' or '.join(likely[:2])} if that is its unit" if likely else "check the sensor"
    return UserError(
        f"{channel} {circumstance}, and values of about {typical_size(channel, values) or 0:.5g} "
        f"are not plausible: {remedy}; raw counts must be calibrated first, or left out with "
        f"{spell('channels', f'{name}=none')}"
    )
