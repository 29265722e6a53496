"""The limits and thresholds of the feature engine that a user may change."""

from dataclasses import dataclass, field
from typing import Any

from affect_teleop import plugins
from affect_teleop.errors import UserError, require, suggest
from affect_teleop.features.catalog import ACC_CHANNELS, EVENT_CHANNELS, FEATURES
from affect_teleop.settings import Settings, flatten, setting

Range = tuple[float, ...]  # the lowest and the highest value

_POSITIVE = (1e-6, float("inf"))


def _processor_defaults() -> dict[str, Settings]:
    return plugins.default_settings(plugins.PROCESSORS)


@dataclass(frozen=True)
class FeatureSettings(Settings):
    """The settings of the feature engine, as `--set NAME=VALUE` changes them.

    Give any field by keyword, as in ``FeatureSettings(mains_hz=50)``. A processor that has a
    `Settings` class of its own is a section, which ``updated(settings, {"NAME.field": value})``
    changes. Instances can be compared and hashed.

    Raises
    ------
    UserError
        If a value is not allowed.
    """

    min_coverage: float = setting(
        0.8,
        "share of a window that must be usable, and of its intervals that must be accepted",
        bounds=(1e-6, 1.0),
    )
    gap_s: float = setting(
        0.25, "a shorter gap is bridged, as is one of under three samples", bounds=_POSITIVE
    )
    mains_hz: float = setting(0.0, "frequency of mains hum: 50, 60, or 0 to look for both")
    converter_limits: tuple[str, ...] = setting(
        (), "where each channel clips, in its own unit, such as ecg=-5:5"
    )
    interval_range_ms: Range = setting((300.0, 2000.0), "plausible intervals between heartbeats")
    interval_tolerance: float = setting(
        0.25, "share by which an interval may differ from the median of 11", bounds=_POSITIVE
    )
    ecg_range_mv: Range = setting((0.1, 5.0), "plausible size of the ECG, peak to peak")
    # The usual limit of 170 ms holds for people who lie down. Upright, they reach 200 ms.
    pep_range_ms: Range = setting((50.0, 250.0), "plausible pre-ejection periods")
    transit_range_ms: Range = setting(
        (100.0, 600.0), "plausible times from an R peak to the peak of its pulse"
    )
    level_range: Range = setting(
        (0.2, 5.0), "plausible pulse heights and heart sounds, as multiples of their running median"
    )
    motion_limit_g: float = setting(
        0.1, "SD of acceleration above which single pulses are not trusted", bounds=_POSITIVE
    )
    eda_range_us: Range = setting((0.05, 60.0), "plausible skin conductance (Kleckner et al.)")
    eda_change_us_per_s: float = setting(
        10.0, "fastest plausible change of skin conductance (Kleckner et al.)", bounds=_POSITIVE
    )
    response_threshold_us: float = setting(
        0.05, "smallest skin conductance response (Hernandez et al.)", bounds=(0.01, float("inf"))
    )
    temp_range_degc: Range = setting((20.0, 40.0), "plausible skin temperature")
    temp_change_degc_per_s: float = setting(
        1.0, "fastest plausible change of skin temperature", bounds=_POSITIVE
    )
    face_emg_range_uv: Range = setting((1.0, 500.0), "plausible RMS of a facial muscle")
    shoulder_emg_range_uv: Range = setting((1.0, 2000.0), "plausible RMS of the trapezius")
    # A dictionary has no hash, so the processors' own settings count only in comparisons.
    processors: dict[str, Settings] = field(default_factory=_processor_defaults, hash=False)

    def check(self) -> None:
        require(self.mains_hz in (0, 50, 60), "mains_hz must be 50, 60, or 0 for both")
        for name, value in vars(self).items():
            if "_range" in name:
                is_range = len(value) == 2 and 0 < value[0] < value[1]
                require(is_range, f"{name} must be two positive numbers, the lower one first")
        self.limits_by_channel()

    @property
    def mains_candidates_hz(self) -> tuple[int, ...]:
        """The frequencies at which to look for mains hum."""
        return (int(self.mains_hz),) if self.mains_hz else (50, 60)

    def limits_by_channel(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest value of each channel that `converter_limits` names."""
        return dict(map(_parse_limits, self.converter_limits))

    def stored_values(self) -> dict[str, Any]:
        """The values to keep in a file, from which `updated(FeatureSettings(), …)` restores all.

        A processor's own settings are left out while they are at their defaults. A model then
        opens on a machine that lacks a plug-in which it never used.
        """
        defaults = _processor_defaults()
        untouched = {name for name, own in self.processors.items() if own == defaults.get(name)}
        return {
            name: value
            for name, value in flatten(self).items()
            if name.rpartition(".")[0] not in untouched
        }


def _parse_limits(text: str) -> tuple[str, tuple[float, float]]:
    """The channel and its limits from text such as `ecg=-5:5`."""
    channel, _, span = text.partition("=")
    try:
        lowest, highest = sorted(map(float, span.split(":")))
    except ValueError:
        raise UserError(f"converter limits look like ecg=-5:5, not {text}") from None
    used = {name for feature in FEATURES.values() for name in feature.channels}
    allowed = used - {*ACC_CHANNELS, *EVENT_CHANNELS}
    if channel not in allowed:
        raise UserError(f"{channel} can have no converter limits: {suggest(channel, allowed)}")
    require(lowest < highest, f"converter limits need two different numbers, not {text}")
    return channel, (lowest, highest)
