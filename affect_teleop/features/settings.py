"""The limits and thresholds of the feature engine."""

from dataclasses import dataclass

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.features.catalog import FEATURES

Range = tuple[float, ...]  # lowest, highest
_CONVERTED = sorted(
    {name for each in FEATURES.values() for name in each.channels if name[:3] not in ("acc", "ibi")}
)


@dataclass(frozen=True)
class FeatureSettings:
    min_coverage: float = 0.8  # share of a window that must be valid, and of its beats accepted
    gap_s: float = 0.25  # a shorter hole is bridged, as is one of under three samples
    mains_hz: float = 0.0  # 50 or 60; 0 removes both
    converter_limits: tuple[str, ...] = ()  # such as "ecg=-5:5", in the channel's unit
    interval_range_ms: Range = (300.0, 2000.0)  # 200 to 30 beats a minute
    interval_tolerance: float = 0.25  # around the median of the latest 11
    ecg_range_mv: Range = (0.1, 5.0)  # peak to peak
    pep_range_ms: Range = (50.0, 250.0)  # 170 is the limit lying down; upright, people reach 200
    transit_range_ms: Range = (100.0, 600.0)  # from an R wave to the pulse's peak
    level_range: Range = (0.2, 5.0)  # pulse height and heart sound, against their usual level
    motion_limit_g: float = 0.1  # above it, single pulses are not trusted
    eda_range_us: Range = (0.05, 60.0)  # Kleckner et al.; lower is off the skin
    eda_change_us_per_s: float = 10.0  # Kleckner et al.
    response_threshold_us: float = 0.05  # Hernandez et al.
    temp_range_degc: Range = (20.0, 40.0)
    temp_change_degc_per_s: float = 1.0
    face_emg_range_uv: Range = (1.0, 500.0)  # RMS
    shoulder_emg_range_uv: Range = (1.0, 2000.0)

    def __post_init__(self) -> None:
        require(0 < self.min_coverage <= 1, "min_coverage must be above 0 and at most 1")
        require(self.mains_hz in (0, 50, 60), "mains_hz must be 50, 60, or 0 for both")
        require(self.response_threshold_us >= 0.01, "response_threshold_us must be 0.01 or more")
        for name, value in vars(self).items():
            if "_range" in name:
                is_range = len(value) == 2 and 0 < value[0] < value[1]
                require(is_range, f"{name} must be two positive numbers, the lower one first")
            elif name not in ("mains_hz", "converter_limits"):
                require(value > 0, f"{name} must be above 0")
        self.limits_by_channel()

    @property
    def mains_candidates_hz(self) -> tuple[int, ...]:
        return (int(self.mains_hz),) if self.mains_hz else (50, 60)

    def limits_by_channel(self) -> dict[str, tuple[float, float]]:
        limits = {}
        for entry in self.converter_limits:
            channel, _, span = entry.partition("=")
            try:
                lowest, highest = sorted(map(float, span.split(":")))
            except ValueError:
                raise UserError(f"converter limits look like ecg=-5:5, not {entry}") from None
            require(
                channel in _CONVERTED,
                f"{channel} can have no converter limits: {suggest(channel, _CONVERTED)}",
            )
            require(lowest < highest, f"converter limits need two different numbers, not {entry}")
            limits[channel] = (lowest, highest)
        return limits
