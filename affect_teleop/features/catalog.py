"""Every feature and what it needs; docs/features.md defines them. Nothing heavy is imported."""

from collections.abc import Iterable
from dataclasses import dataclass

from affect_teleop.errors import UserError, suggest

EVENT_CHANNELS = ("ibi", "speech")  # these have no sampling rate
_AXES = ("acc_x", "acc_y", "acc_z")
# What a band sends beside skin conductance. None of it holds while the band is not worn.
BAND_CHANNELS = ("ppg", "hr", "ibi", "temp", *_AXES)
RATE_TOLERANCE = 0.95  # a clock may run slow, and a count per second is rounded


@dataclass(frozen=True)
class EventKind:
    feature: str  # whose processor finds these events, and whose gates judge the signal
    columns: tuple[str, ...] = ()  # what is known about each, beside its time
    unless: str = ""  # a feature whose gate tells when these events are only noise
    helped_by: tuple[str, ...] = ()  # channels that are used if they are there


EVENT_KINDS = {
    "beats": EventKind("ecg_ibi_mean_ms"),
    "pulses": EventKind(
        "ppg_ibi_mean_ms", ("height_au",), "ppg_spectral_rate_bpm", (*_AXES, "eda")
    ),
    "responses": EventKind("eda_phasic_rate_per_min", ("onset_s", "height_us"), "eda_log_mean"),
    "blinks": EventKind("blink_rate_per_min", ("height_uv",), "blink_rate_per_min"),
    "ejections": EventKind("icg_pep_mean_ms", ("pep_ms", "b_s", "c_s")),
}


@dataclass(frozen=True)
class Feature:
    channels: tuple[str, ...]
    unit: str
    min_window_s: float
    min_rate_hz: float
    processor: str  # in processors.PROCESSORS
    gates: tuple[str, ...]  # verdicts on each second, named after their channel
    when_undefined: str  # the reason given when the signal is good and yet there is no value

    @property
    def is_in_device_units(self) -> bool:
        """Then the sensor's gain and seat change it as much as the body does."""
        return self.unit.endswith("au")

    def is_fast_enough(self, rate_hz: float) -> bool:
        return rate_hz >= RATE_TOLERANCE * self.min_rate_hz


def _group(
    processor: str, gates: list[str], when_undefined: str, **rows: tuple[str, float, float]
) -> dict[str, Feature]:
    """Each row is a unit, the shortest window in seconds and the lowest rate in Hz."""
    channels = tuple(dict.fromkeys(gate.split()[0] for gate in gates))
    return {
        name: Feature(channels, *row, processor, tuple(gates), when_undefined)
        for name, row in rows.items()
    }


def _muscle(channel: str) -> dict[str, Feature]:
    rows = {
        f"{channel}_mean_uv": ("µV", 5, 500),
        f"{channel}_slope_uv_per_min": ("µV/min", 30, 500),
        f"{channel}_sd_uv": ("µV", 5, 500),
        f"{channel}_mean_freq_hz": ("Hz", 5, 1000),
        f"{channel}_median_freq_hz": ("Hz", 5, 1000),
    }
    return _group(channel, [channel], "already rectified", **rows)


_IRREGULAR = "too few regular beats"
_TOO_LITTLE = "too little signal"

FEATURES: dict[str, Feature] = {
    **_group(
        "ecg",
        ["ecg"],
        _IRREGULAR,
        ecg_ibi_mean_ms=("ms", 10, 100),
        ecg_ibi_sd_ms=("ms", 60, 100),
        ecg_rmssd_ms=("ms", 30, 100),
        ecg_sym_power_ms2=("ms²", 120, 100),
        ecg_para_power_ms2=("ms²", 60, 100),
        ecg_sym_para_ratio=("ratio", 120, 100),
    ),
    **_group(
        "ejections",
        ["icg", "ecg"],
        "the ejections do not follow the ECG's beats",
        icg_pep_mean_ms=("ms", 30, 500),
        icg_pep_sd_ms=("ms", 60, 500),
    ),
    **_group(
        "icg", ["icg"], _IRREGULAR, icg_ibi_mean_ms=("ms", 10, 100), icg_ibi_sd_ms=("ms", 60, 100)
    ),
    **_group(
        "transit",
        ["ecg", "ppg pulses"],
        "the pulses do not follow the ECG's beats within transit_range_ms",
        ptt_mean_ms=("ms", 10, 100),
        ptt_sd_ms=("ms", 30, 250),
    ),
    **_group(
        "pulses",
        ["ppg pulses"],
        _IRREGULAR,
        ppg_amp_mean_au=("au", 10, 25),
        ppg_amp_max_au=("au", 10, 25),
        ppg_amp_sd_au=("au", 30, 25),
        ppg_ibi_mean_ms=("ms", 10, 25),
        ppg_ibi_sd_ms=("ms", 60, 64),
        ppg_rmssd_ms=("ms", 30, 64),
    ),
    **_group(
        "ppg",
        ["ppg"],
        _TOO_LITTLE,
        ppg_spectral_rate_bpm=("1/min", 10, 16),
        ppg_spectral_rate_sd_bpm=("1/min", 10, 16),
        ppg_spectral_log_height=("ln au", 10, 16),
        ppg_spectral_log_height_sd=("ln au", 10, 16),
        ppg_spectral_purity=("share", 10, 16),
    ),
    **_group(
        "eda",
        ["eda"],
        _TOO_LITTLE,
        eda_tonic_mean_us=("µS", 30, 1),
        eda_tonic_slope_us_per_min=("µS/min", 60, 1),
        eda_tonic_sd_us=("µS", 60, 1),
        eda_phasic_rate_per_min=("1/min", 60, 4),
        eda_phasic_mean_us=("µS", 60, 4),
        eda_phasic_max_us=("µS", 60, 4),
        eda_log_mean=("ln µS", 10, 1),
        eda_log_slope_per_min=("1/min", 10, 1),
        eda_log_sd=("ln µS", 10, 1),
        eda_log_rise_per_s=("1/s", 10, 1),
        eda_rise_us_per_s=("µS/s", 10, 1),
        eda_log_roughness=("ln", 10, 1),
    ),
    **_group(
        "pcg",
        ["pcg"],
        "only noise",
        **{f"pcg_d{level}_{of}_au": ("au", 10, 500) for of in ("mean", "sd") for level in "345"},
    ),
    **_muscle("emg_corrugator"),
    **_muscle("emg_zygomaticus"),
    **_muscle("emg_trapezius"),
    **_group(
        "blinks",
        ["emg_corrugator blinks"],
        "too few blinks",
        blink_amp_mean_uv=("µV", 60, 100),
        blink_amp_sd_uv=("µV", 60, 100),
        blink_interval_mean_s=("s", 60, 100),
        blink_interval_sd_s=("s", 60, 100),
        blink_rate_per_min=("1/min", 60, 100),
    ),
    **_group(
        "temp",
        ["temp"],
        _TOO_LITTLE,
        temp_mean_degc=("°C", 10, 0.5),
        temp_slope_degc_per_min=("°C/min", 60, 0.5),
        temp_sd_degc=("°C", 60, 0.5),
    ),
    **_group("hr", ["hr"], _TOO_LITTLE, hr_mean_bpm=("1/min", 10, 0.5)),
    **_group(
        "ibi",
        ["ibi"],
        _IRREGULAR,
        rr_ibi_mean_ms=("ms", 10, 0),
        rr_ibi_sd_ms=("ms", 60, 0),
        rr_rmssd_ms=("ms", 30, 0),
        rr_sym_power_ms2=("ms²", 120, 0),
        rr_para_power_ms2=("ms²", 60, 0),
    ),
    **_group(
        "resp",
        ["resp"],
        "no breaths",
        resp_rate_per_min=("1/min", 60, 4),
        resp_crossing_rate_per_min=("1/min", 10, 4),
    ),
    **_group("resp", ["resp", "resp depth"], "no breaths", resp_log_depth=("ln au", 10, 4)),
    **_group("acc", list(_AXES), _TOO_LITTLE, acc_motion_g=("g", 5, 10)),
}


def features_of(channels: Iterable[str]) -> tuple[str, ...]:
    """Those that need no other channels than these."""
    present = set(channels)
    return tuple(name for name, each in FEATURES.items() if present.issuperset(each.channels))


def checked_names(names: Iterable[str]) -> tuple[str, ...]:
    checked = tuple(names)
    for name in checked:
        if name not in FEATURES:
            raise UserError(f"there is no feature {name}: {suggest(name, FEATURES)}")
    return checked
