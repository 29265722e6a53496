"""Every feature and what it needs; docs/features.md defines them. Nothing heavy is imported."""

from collections.abc import Iterable
from dataclasses import dataclass

from affect_teleop.errors import UserError
from affect_teleop.settings import suggest

EVENT_CHANNELS = ("ibi",)  # these have no sampling rate


@dataclass(frozen=True)
class Feature:
    channels: tuple[str, ...]
    unit: str
    min_window_s: float
    min_rate_hz: float
    processor: str  # in processors.PROCESSORS
    gates: tuple[str, ...]  # verdicts on each second, named after their channel
    when_undefined: str  # the reason given when the signal is good and yet there is no value


def _group(
    processor: str, gates: list[str], when_undefined: str, **rows: tuple[str, float, float]
) -> dict[str, Feature]:
    """Each row is a unit, the shortest window in seconds and the lowest rate in Hz."""
    channels = tuple(dict.fromkeys(gate.split()[0] for gate in gates))
    return {
        name: Feature(channels, *row, processor, tuple(gates), when_undefined)
        for name, row in rows.items()
    }


_IRREGULAR = "too few regular beats"
_TOO_LITTLE = "too little signal"

FEATURES: dict[str, Feature] = {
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
        "no steady pulse",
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
        resp_log_depth=("ln au", 10, 4),
    ),
    **_group("acc", ["acc_x", "acc_y", "acc_z"], _TOO_LITTLE, acc_motion_g=("g", 5, 10)),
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
