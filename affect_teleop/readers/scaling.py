"""Which unit a channel's values are in, from what the user, the source and the values say.

Tells skin conductance from skin resistance by shape, where nothing states the unit.

Sweat comes within seconds and clears slowly. So conductance rises in a few large steps and sinks
in many small ones, and resistance does the opposite. Dry skin shows no such responses, but
its conductance creeps up as moisture gathers under the electrodes, and peaks when they are pressed.
On a logarithmic scale conductance and resistance are mirror images, whatever their units.
"""

import math
import re

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affect_teleop.errors import UserError
from affect_teleop.readers.contents import RawChannel
from affect_teleop.readers.options import ReadOptions
from affect_teleop.signals.channels import (
    CHANNELS,
    judged,
    label_words,
    stretch_sizes,
    typical_size,
)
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


WINDOW_S = 32  # holds a response and most of its recovery
STEP_S = 8
# Above these, skin is taken for resistance. A live stream is judged again and again, so chance
# takes its score higher.
RESISTANCE_SCORE, LIVE_RESISTANCE_SCORE = 0.5, 1.0
_DOUBT_WINDOWS = 8  # counted as undecided, so that one slip of an electrode settles nothing
_JUMP_SHARE = 0.45  # of a window's change within one second: sweat takes longer
_SAWTOOTH_SHARE, _SAWTOOTH_WEIGHT = 0.55, 0.25
_EDGE_S = 2
_DRIFT_WEIGHT, _DIP_WEIGHT = 2.0, 0.35


def resistance_score(means: Floats) -> float:
    """From the mean of each second. Positive for resistance, and negative for conductance.

    It grows with the root of the length, and stays near 0 for noise and for a plain trend.
    """
    if len(means) < WINDOW_S:
        return 0.0
    windows = sliding_window_view(np.log(np.where(means > 0, means, np.nan)), WINDOW_S)[::STEP_S]
    windows = windows[np.ptp(windows, axis=1) > 1e-9]  # without those that are flat or have a gap
    # With a column for each window, NumPy sums all the windows at once, which is faster.
    windows = np.ascontiguousarray(windows.T)
    smoothness = _smoothness(windows)
    return _response_score(windows, smoothness) + _dry_skin_score(windows, 1 - smoothness)


def second_means(values: Floats, rate_hz: float) -> Floats:
    count = max(round(rate_hz), 1)
    return np.asarray(values[: len(values) // count * count].reshape(-1, count).mean(axis=1))


def _response_score(windows: Floats, smoothness: Floats) -> float:
    """Positive where a few steep falls stand against many gentle rises."""
    steps = _steps(windows, 2)
    # Steps are compared with the window's trend, or else a steady rise would count as recovery.
    centred = _centred(steps)
    rising = _mean(np.sign(centred))
    plunging = -_bounded_skewness(centred) - _bounded_skewness(_centred(_steps(windows, 4)))
    # A jump counts only if nearly all other steps lead back from it, which a slip seldom does.
    leading_back = _mean(np.sign(steps)) * np.sign(plunging)
    is_sawtooth = (leading_back > _SAWTOOTH_SHARE) & (np.abs(plunging) > 1)
    weights = np.maximum(smoothness, _SAWTOOTH_WEIGHT * is_sawtooth)
    # A window that is steepest at its edge has cut a response, and a recovery without its rise
    # would look like a fall of resistance.
    steepest = np.abs(centred).argmax(axis=0)
    is_whole = (steepest >= _EDGE_S) & (steepest < len(centred) - _EDGE_S)
    total = float((rising + plunging) @ (weights * is_whole))
    return total / math.sqrt(len(weights) + _DOUBT_WINDOWS)


def _dry_skin_score(windows: Floats, roughness: Floats) -> float:
    """Positive where the level sinks and also has brief dips; negative for the mirror image.

    Either sign alone is common in conductance, which sinks at rest and dips under a loose
    electrode. So they count only if they agree, and only as much as the weaker of the two.
    """
    count = len(roughness) + _DOUBT_WINDOWS
    sinking = -np.sign(_steps(windows, WINDOW_S // 2).sum(axis=0))
    dipping = _bounded_skewness(_centred(_steps(_steps(windows, 2), 2)))
    drift = _DRIFT_WEIGHT * float(sinking @ roughness) / count
    dips = _DIP_WEIGHT * float(dipping @ roughness) / math.sqrt(count)
    return min(drift, dips, key=abs) if drift * dips > 0 else 0.0


def _smoothness(windows: Floats) -> Floats:
    """Of each window: 0 for noise, a slipping electrode or a converter's steps, and 1 for a curve.

    Over two seconds a curve changes twice as much as over one, so the variance is fourfold. That
    of jumps is at most twofold.
    """
    squares = _centred(_steps(windows, 1)) ** 2
    ratios = _mean(_centred(_steps(windows, 2)) ** 2) / np.maximum(_mean(squares), 1e-18)
    has_jump = squares.max(axis=0) > _JUMP_SHARE * squares.sum(axis=0)
    return np.where(has_jump, 0.0, np.clip(ratios / 2 - 1, 0.0, 1.0))


def _bounded_skewness(centred: Floats) -> Floats:
    """Of each window, from -1 to 1, so that an artefact counts for no more than a response."""
    squares = centred * centred
    spread = np.maximum(_mean(squares), 1e-18) ** 1.5
    return np.asarray(np.tanh(_mean(squares * centred) / spread))


def _steps(windows: Floats, lag_s: int) -> Floats:
    return windows[lag_s:] - windows[:-lag_s]


def _centred(windows: Floats) -> Floats:
    return windows - _mean(windows)


def _mean(windows: Floats) -> Floats:
    """Of each window. On arrays this small, `mean` takes much longer than `sum`."""
    return np.asarray(windows.sum(axis=0) / len(windows))
