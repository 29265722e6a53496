"""Our channels: their units, their plausible values, and the labels that files give them."""

import re
from collections.abc import Callable, Sequence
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

    @property
    def is_sized_by_swing(self) -> bool:
        return self.size is _swing


def _muscle(name: str, labels: str) -> Channel:
    return Channel(f"emg_{name}", "mV", labels, units.VOLTAGE, (0.002, 15.0), _swing)


def _axis(axis: str) -> Channel:
    labels = rf"acc(el(eration|erometer)?)?( \w+ | ?){axis}|^{axis} (axis$|acc\w*)"
    return Channel(f"acc_{axis}", "g", labels, units.ACCELERATION, (0.0, 3.0))


_LEAD = r"(ml ?)?i{1,3}|av[rlf]|(v|mcl)( [1-6])?"
_LETTER_LEAD = re.compile(r"\W*(i|v[\W_]?[1-6]?)\W*", re.IGNORECASE)
_SKIN = "eda|gsr|s[cr]l|electrodermal|galvanic|skin ?(conductance|res(istance)?)|^sc$|^conductance"
CHANNELS = {
    channel.name: channel
    for channel in (
        Channel("ibi", "ms", "r ?ri?(?! interval)$|^rr|r r|rr intervals?|ibi|inter ?beat",
                units.DURATION[:2], (250.0, 2500.0)),
        Channel("hr", "1/min", "hr|heart ?rate|pulse ?(rate|bpm)|^bpm$",
                units.FREQUENCY, (25.0, 230.0)),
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
    r"|pressure|ambient|room|air|board|cpu|motor|battery|time|timestamp"
    r"|rt|keys?|correct|started|stopped|label|count|flag|ok|lead ?off|change"
    r"|width|latency|delay|depth|slope|power|freq|frequency|rmssd|sdnn|var|variance"
    r"|max|maximum|^min|minimum|zone|target|threshold|setpoint|gain|offset|enabled"
    r"|error|lost|sqi|snr|art[ie]facts?|colou?r"
    # These say which signal it is in `EDA trial 1`, `left index`, `current_hr` and `rr_duration`.
    r"|(trials?|condition|id)(?! \d)|(?<!left )(?<!right )index(?! finger| middle)|contact$"
    r"|(?<!hr )current(?! hr| heart)|(?<!rr )(?<!ibi )duration)\b"
)
# A machine has temperatures and accelerations too, and `rr` is its rear right wheel.
_MACHINE = "robot|cmd|joint|servo|wheel"
_NOT_OF_THE_BODY = {
    "temp": f"{_MACHINE}|water|chip|gpu|imu|outside",
    "ibi": f"{_MACHINE}|speed|velocity",
} | dict.fromkeys(("acc_x", "acc_y", "acc_z"), f"{_MACHINE}|angular")
# These also mean a response, or the pulse of a motor or a stimulator. No check of the values would
# notice, so they name a signal only among words that describe one.
_EVERYDAY_NAMES = re.compile(r"resp|rsp|breathing|pulse")
_DESCRIBES_A_SIGNAL = re.compile(
    r"\b(([xy] )?(rspec|ppged|rsp 2) r"  # AcqKnowledge appends the name of a BioNomadix module
    rf"|(p|sub|subj|subject|participant) \d+|{_EVERYDAY_NAMES.pattern}"
    r"|raw|cal|uncal|clean(ed)?|filt(ered)?|smooth(ed)?|norm(ali[sz]ed)?|processed"
    r"|sig(nal)?|wave(form)?|trace|curve|data|values?|ch(annel)?|\d+|[a-d]"
    r"|sensor|transducer|belt|band|effort|flow|airflow|force|volume|blood|analog"
    r"|imp(edance)?|rip|pzt|piezo|thermistor|cannula|ox|oximet(er|ry)|optical|ir|red|green"
    r"|chest|thorax|thoracic|abd(o|omen|ominal)?|nasal|oro|finger(tip)?|ear(lobe)?|wrist|left|right"
    r"|[mu]?v|volts?|adc|counts|au|biopac|bitalino|plux|shimmer|zephyr|vernier)\b"
)


def label_words(label: str) -> str:
    """`skinTemp_2` is `skin temp 2`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", label)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def guess_channel(label: str, unit: str = "") -> str | None:
    """Our channel for a common label. A bare `EMG` has none, since it names no muscle."""
    # PLUX's software calls a BITalino's sensors ECGBIT, EDABITREV and so on.
    words = re.sub(r"\Bbit(rev)?\b", "", label_words(units.split_unit(label)[0]))
    if _NOT_THE_SIGNAL.search(words) or _is_doubtful_lead(label, unit):
        return None
    if find_unit(unit, units.FREQUENCY[:1]):  # a rate, of the pulse or else of breathing
        return "hr" if re.search(r"\b(hr|heart|pulse|bpm)", words) else None
    has_foreign_word = bool(_DESCRIBES_A_SIGNAL.sub("", words).strip())
    for name, channel in CHANNELS.items():
        found = (match[0] for match in re.finditer(rf"\b({channel.labels})\b", words))
        if any(not (has_foreign_word and _EVERYDAY_NAMES.fullmatch(each)) for each in found):
            machine = _NOT_OF_THE_BODY.get(name)
            return None if machine and re.search(rf"\b({machine})\b", words) else name
    return None


def guess_channels(columns: Sequence[tuple[str, str]]) -> list[str | None]:
    """For the labels and units of one device, where a letter may be a lead among other leads."""
    channels = [guess_channel(label, unit) for label, unit in columns]
    has_plain_lead = any(
        is_ecg_lead(label) and not _LETTER_LEAD.fullmatch(label) for label, _ in columns
    )
    is_numbered_by_r = ("V1", "") in columns  # R calls unnamed columns V1, V2 and so on
    for place, (label, unit) in enumerate(columns):
        if _LETTER_LEAD.fullmatch(label) and label not in ("i", "v") and not unit:
            if has_plain_lead:
                channels[place] = "ecg"
            elif is_numbered_by_r:
                channels[place] = None
    return channels


def _is_doubtful_lead(label: str, unit: str) -> bool:
    """Alone, such a letter is as likely an index, a current, a speed or a voltage."""
    if not _LETTER_LEAD.fullmatch(label) or re.fullmatch("V[2-6]", label):
        return False
    return label in ("i", "v") or not find_unit(unit, units.VOLTAGE[:2])


def is_ecg_lead(label: str) -> bool:
    return bool(re.fullmatch(rf"(e[ck]g )?(lead )?({_LEAD})|e[ck]g \d+", label_words(label)))


def check_channel_name(name: str) -> None:
    if name not in CHANNELS:
        raise UserError(f"there is no channel {name!r}: choose from {', '.join(CHANNELS)}")


def subsample(values: Floats) -> Floats:
    """Enough of a signal to tell its size."""
    is_long = len(values) > len(_JUDGED_PLACES)
    return values[(_JUDGED_PLACES * len(values)).astype(int)] if is_long else values


def typical_size(channel: str, values: Floats) -> float | None:
    """What `plausible` bounds; None for a signal that is flat at zero, or all missing."""
    values = subsample(values)
    # Shimmer writes -1 where it has no beat.
    values = values[np.isfinite(values) & (values > 0 if channel in ("ibi", "hr") else values != 0)]
    return (CHANNELS[channel].size(values) or None) if len(values) else None
