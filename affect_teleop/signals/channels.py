"""Our channels: their units, their plausible values, and the labels that files give them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals import units
from affect_teleop.signals.recording import Floats
from affect_teleop.signals.units import Unit, find_unit

# Where a long signal is sampled to judge its size. Steps of the golden ratio cannot fall in step
# with the heart or the mains, as a plain stride could.
_JUDGED_PLACES = np.sort(np.arange(2000) * (5**0.5 - 1) / 2 % 1)


def _median_size(values: Floats) -> float:
    return float(np.median(np.abs(values)))


def _swing(values: Floats) -> float:
    ordered, outliers = np.sort(values), len(values) // 200
    return float(ordered[-1 - outliers] - ordered[outliers])


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str  # "" where only the shape of the wave matters
    labels: str  # a pattern, searched for among the words of a label
    units: tuple[Unit, ...] = ()
    # Of `size`, in our unit. Wide: it tells units apart, and signal quality is judged elsewhere.
    plausible: tuple[float, float] = (0.0, np.inf)
    size: Callable[[Floats], float] = _median_size
    gives_only_times: bool = False  # so that a wrong scale cannot change a result


def _muscle(name: str, labels: str) -> Channel:
    return Channel(f"emg_{name}", "mV", labels, units.VOLTAGE, (0.002, 15.0), _swing)


def _axis(axis: str) -> Channel:
    labels = rf"acc(el(eration|erometer)?)? ?(\w+ )?{axis}|^{axis} (axis$|acc\w*)"
    return Channel(f"acc_{axis}", "g", labels, units.ACCELERATION, (0.0, 3.0))


_LEAD = r"(ml ?)?i{1,3}|av[rlf]|(v|mcl)( [1-6])?"
_SKIN = "eda|gsr|s[cr]l|electrodermal|galvanic|skin ?(conductance|res(istance)?)|^sc$|^conductance"
CHANNELS = {
    channel.name: channel
    for channel in (
        Channel("ibi", "ms", "r ?ri?(?! interval)$|^rr|r r|rr intervals?|ibi|inter ?beat",
                units.DURATION[:2], (250.0, 2500.0)),
        Channel("hr", "1/min", "hr|heart ?rate|pulse ?rate|^bpm$", units.FREQUENCY, (25.0, 230.0)),
        Channel("icg", "Ω/s", "icg|d ?z ?dt", units.IMPEDANCE_RATE, gives_only_times=True),
        Channel("ecg", "mV", f"ecg|ekg|electrocardiogram|^(lead )?({_LEAD})$",
                units.VOLTAGE, (0.02, 20.0), _swing, gives_only_times=True),
        Channel("ppg", "", "ppg|bvp|pleth|photopleth[a-z]*|pulse"),
        Channel("pcg", "", "pcg|heart ?sounds?|phonocardiogram"),
        Channel("eda", "µS", _SKIN, units.CONDUCTANCE, (0.01, 100.0)),
        Channel("temp", "°C", "(skin)?temp(erature)?|skt|celsius|fahrenheit",
                units.TEMPERATURE, (10.0, 45.0)),
        _muscle("corrugator", "corrugator|emg corr?"),
        _muscle("zygomaticus", "zygomatic(us)?|emg zygo?"),
        _muscle("trapezius", "trapezius|emg trap"),
        Channel("resp", "", "resp|rsp|respiration|breathing"),
        *map(_axis, "xyz"),
    )
}  # fmt: skip

# Columns that are about a signal, or of something other than the body.
_NOT_THE_SIGNAL = re.compile(
    r"\b(differentiated|derivative|phasic|tonic|scr|range|quality|status|valid|confidence|peaks?"
    r"|onsets?|markers?|events?|(?<!heart )(?<!pulse )rate|amplitude|variability|std|sd|transit"
    r"|pressure|ambient|room|air|board|cpu|motor|battery|time|timestamp)\b"
)


def label_words(label: str) -> str:
    """`skinTemp_2` is `skin temp 2`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", label)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def guess_channel(label: str, unit: str = "") -> str | None:
    """Our channel for a common label. A bare `EMG` has none, since it names no muscle."""
    # PLUX's software calls a BITalino's sensors ECGBIT, EDABITREV and so on.
    words = re.sub(r"\Bbit(rev)?\b", "", label_words(units.split_unit(label)[0]))
    if _NOT_THE_SIGNAL.search(words) or label == "i":  # an index, not lead I
        return None
    if find_unit(unit, units.FREQUENCY[:1]):  # a rate, of the pulse or else of breathing
        return "hr" if re.search(r"\b(hr|heart|pulse|bpm)", words) else None
    matches = (name for name, c in CHANNELS.items() if re.search(rf"\b({c.labels})\b", words))
    return next(matches, None)


def is_ecg_lead(label: str) -> bool:
    return bool(re.fullmatch(rf"(e[ck]g )?(lead )?({_LEAD})|e[ck]g \d+", label_words(label)))


def check_channel_name(name: str) -> None:
    if name not in CHANNELS:
        raise UserError(f"there is no channel {name!r}: choose from {', '.join(CHANNELS)}")


def judged(values: Floats) -> Floats:
    """Enough of a signal to tell its size."""
    is_long = len(values) > len(_JUDGED_PLACES)
    return values[(_JUDGED_PLACES * len(values)).astype(int)] if is_long else values


def typical_size(channel: str, values: Floats) -> float | None:
    """What `plausible` bounds; None for a signal that is flat at zero, or all missing."""
    values = judged(values)
    # Shimmer writes -1 where it has no beat.
    values = values[np.isfinite(values) & (values > 0 if channel in ("ibi", "hr") else values != 0)]
    return (CHANNELS[channel].size(values) or None) if len(values) else None
