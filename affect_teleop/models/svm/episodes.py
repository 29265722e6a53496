"""The episode features of the trailing minute, once a second, from the past alone.

Hernandez, Morris and Picard's 14 features of an episode of skin conductance.

Skin conductance as the episode features need it: smoothed, at 8 Hz, second by second.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from affect_teleop.features.eda import SETTLE_S
from affect_teleop.features.engine import FeatureEngine, Pipeline
from affect_teleop.features.processor import Tick
from affect_teleop.features.reasons import is_in_the_samples
from affect_teleop.features.streaming import Flags, frames, true_runs
from affect_teleop.features.table import FeatureTable
from affect_teleop.models.learner import Inputs
from affect_teleop.models.training_range import SKIN_NOISE_FEATURES
from affect_teleop.signals.recording import Floats

RATE_HZ = 8
_PEAK_QUANTILES = (25, 50, 75, 85, 95)

EPISODE_FEATURES = (
    "sc_duration_s",
    "sc_max_norm",
    "sc_min_norm",
    "sc_max_pos_frac",
    "sc_min_pos_frac",
    "sc_mean_norm",
    "sc_sd_norm",
    "sc_slope_norm_per_s",
    "sc_zero_crossings_count",
    *(f"sc_peak_q{quantile}_norm" for quantile in _PEAK_QUANTILES),
)
# A row also says what its features were scaled to, and how labile its person is.
COLUMNS = (*EPISODE_FEATURES, "sc_low_us", "sc_high_us", "sc_peaks_per_s", "sc_peak_mean_us")
EPISODE, RANGE, LABILITY = slice(0, 14), slice(14, 16), slice(16, 18)

_IS_SCALED = np.array(["_norm" in name for name in EPISODE_FEATURES])
_IS_LEVEL = np.isin(EPISODE_FEATURES, ("sc_max_norm", "sc_min_norm", "sc_mean_norm"))
_NARROWEST_RANGE_US = 0.01


def describe(levels_us: Floats, peaks_us: Floats, ranges_us: Floats, lability: Floats) -> Floats:
    """A row of COLUMNS for each row of the arguments.

    Levels are at 8 Hz, with NaN where the signal was bad, and no row may be all NaN.
    Peaks are heights, with NaN for none.
    """
    count, samples = levels_us.shape
    duration_s = samples / RATE_HZ
    is_good = np.isfinite(levels_us)
    deviations = levels_us - (means := np.nanmean(levels_us, axis=1))[:, None]
    first = levels_us[np.arange(count), is_good.argmax(axis=1)]
    last = levels_us[np.arange(count), -1 - is_good[:, ::-1].argmax(axis=1)]
    crosses = np.diff(deviations > 0, axis=1) & is_good[:, 1:] & is_good[:, :-1]
    in_us = [
        np.full(count, duration_s),
        np.nanmax(levels_us, axis=1),
        np.nanmin(levels_us, axis=1),
        np.nanargmax(levels_us, axis=1) / samples,
        np.nanargmin(levels_us, axis=1) / samples,
        means,
        np.sqrt(np.nansum(deviations**2, axis=1) / (is_good.sum(axis=1) - 1)),
        (last - first) / duration_s,
        crosses.sum(axis=1),
        _quantiles(peaks_us),
    ]
    unit_ranges = np.tile([0.0, 1.0], (count, 1))
    return rescaled(np.column_stack([*in_us, unit_ranges, lability]), ranges_us)


def rescaled(rows: Floats, ranges_us: Floats) -> Floats:
    """The rows as if the signal had been scaled from these lows and highs to 0 and 1."""
    (old_offsets, old_factors), (offsets, factors) = _scaling(rows[:, RANGE]), _scaling(ranges_us)
    features = (rows[:, EPISODE] * old_factors + old_offsets - offsets) / factors
    return np.column_stack([features, ranges_us, rows[:, LABILITY]])


def widened(rows: Floats, range_us: Floats) -> Floats:
    """The rows, scaled to a range that takes in this one too."""
    lows, highs = rows[:, RANGE].T
    bounds = np.minimum(lows, range_us[0]), np.maximum(highs, range_us[1])
    return rescaled(rows, np.column_stack(bounds))


def _scaling(ranges_us: Floats) -> tuple[Floats, Floats]:
    lows, highs = np.hsplit(ranges_us, 2)
    widths = np.maximum(highs - lows, _NARROWEST_RANGE_US)
    return lows * _IS_LEVEL, np.where(_IS_SCALED, widths, 1.0)


def _quantiles(peaks_us: Floats) -> Floats:
    """0 without a peak. Rows go together by their number of peaks: nanquantile would loop."""
    counts, ordered = np.isfinite(peaks_us).sum(axis=1), np.sort(peaks_us, axis=1)
    quantiles = np.zeros((len(counts), len(_PEAK_QUANTILES)))
    for count in np.unique(counts[counts > 0]):
        alike = counts == count
        quantiles[alike] = np.percentile(ordered[alike, :count], _PEAK_QUANTILES, axis=1).T
    return quantiles


# Asking the feature engine for this one brings its quality checks and its response detector.
GATE_FEATURE = "eda_tonic_mean_us"
_ALPHA = 0.8


@dataclass(frozen=True)
class SkinSeconds:
    levels_us: Floats  # seconds × 8; NaN where the signal was bad
    peaks_us: Floats  # the height of the response found in each second, or NaN
    is_faulty: Flags  # by a fault of the sensor, which also spoils the seconds just before it

    @classmethod
    def blank(cls, seconds: int) -> "SkinSeconds":
        levels_us = np.full((seconds, RATE_HZ), np.nan)
        return cls(levels_us, np.full(seconds, np.nan), np.zeros(seconds, dtype=bool))

    @classmethod
    def joined(cls, *parts: "SkinSeconds") -> "SkinSeconds":
        return cls(
            np.concatenate([part.levels_us for part in parts]),
            np.concatenate([part.peaks_us for part in parts]),
            np.concatenate([part.is_faulty for part in parts]),
        )

    def __getitem__(self, seconds: slice) -> "SkinSeconds":
        return SkinSeconds(self.levels_us[seconds], self.peaks_us[seconds], self.is_faulty[seconds])

    def windows(self, span_s: int) -> tuple[Floats, Floats]:
        """Levels and peaks of every stretch this long, less what a fault inside it has spoilt."""
        seconds = np.arange(len(self.is_faulty))
        next_fault = np.minimum.accumulate(np.where(self.is_faulty, seconds, np.inf)[::-1])[::-1]
        spoilt_at = np.where(next_fault - seconds <= SETTLE_S, next_fault, np.inf)
        is_spoilt = frames(spoilt_at, span_s) <= seconds[span_s - 1 :, None]
        return (
            np.where(is_spoilt[..., None], np.nan, frames(self.levels_us, span_s)),
            np.where(is_spoilt, np.nan, frames(self.peaks_us, span_s)),
        )


class SkinReader:
    """Watches the ticks of a feature engine."""

    def __init__(self) -> None:
        self._smoothed_us = np.nan

    def read(self, tick: Tick, pipeline: Pipeline) -> SkinSeconds:
        skin = SkinSeconds.blank(tick.stop - tick.first)
        if "eda" not in tick.arrivals:
            return skin
        for run in tick.arrivals["eda"].runs:
            blocks = run.reduced(RATE_HZ)
            held = blocks.values[:, np.arange(RATE_HZ) * blocks.rate_hz // RATE_HZ]
            skin.levels_us[run.first - tick.first : run.stop - tick.first] = held
        faults = pipeline.ledger.gates["eda"].faults
        skin.levels_us[faults != 0] = np.nan
        skin.is_faulty[:] = is_in_the_samples(faults)
        self._smooth(skin.levels_us.reshape(-1))
        for responses in tick.events.get("responses", []):
            np.fmax.at(skin.peaks_us, responses.known - tick.first, responses.columns["height_us"])
        return skin

    def _smooth(self, samples_us: Floats) -> None:
        """In place, beginning afresh after each bad stretch."""
        for start, stop in true_runs(np.isfinite(samples_us)):
            goes_on = start == 0 and np.isfinite(self._smoothed_us)
            state = [(1 - _ALPHA) * (self._smoothed_us if goes_on else samples_us[start])]
            stretch = samples_us[start:stop]
            stretch[:] = lfilter([_ALPHA], [1, _ALPHA - 1], stretch, zi=state)[0]
        self._smoothed_us = samples_us[-1]


class Traits:
    """A person's range and lability, from all the signal so far.

    The latest seconds count only for the present, since a fault may yet spoil them. Otherwise an
    electrode that peels off would lower the range for good, and all later levels would read higher.
    """

    def __init__(self) -> None:
        self._range_us = np.full(2, np.nan)
        self._totals = np.zeros(3)  # good seconds, peaks, their heights
        self._unsettled = SkinSeconds.blank(SETTLE_S)

    def update(self, new: SkinSeconds) -> tuple[Floats, Floats]:
        """At the end of each second: low and high; peaks per second and their mean height."""
        skin = SkinSeconds.joined(self._unsettled, new)
        self._unsettled = skin[-SETTLE_S:]
        # The first second of each window is the one that has just settled.
        levels_us, peaks_us = skin.windows(SETTLE_S + 1)
        lows, highs = levels_us.min(axis=2), levels_us.max(axis=2)
        counted = np.dstack([np.isfinite(lows), peaks_us > 0, np.nan_to_num(peaks_us)])
        lowest = np.fmin.accumulate(np.append(self._range_us[0], lows[:, 0]))
        highest = np.fmax.accumulate(np.append(self._range_us[1], highs[:, 0]))
        settled = np.vstack([self._totals, counted[:, 0]]).cumsum(axis=0)
        self._range_us, self._totals = np.array([lowest[-1], highest[-1]]), settled[-1]

        lowest = np.fmin(lowest[1:], np.fmin.reduce(lows, axis=1))
        highest = np.fmax(highest[1:], np.fmax.reduce(highs, axis=1))
        totals = settled[1:] + counted[:, 1:].sum(axis=1)
        return np.column_stack([lowest, highest]), totals[:, 1:] / np.maximum(totals[:, :2], 1)


EPISODE_S = 60
_JUDGING = (GATE_FEATURE, *SKIN_NOISE_FEATURES)


class EpisodeEngine(FeatureEngine):
    """Its rows are COLUMNS and then the judging features, which carry the reason for a NaN."""

    def __init__(self) -> None:
        super().__init__([EPISODE_S], features=_JUDGING)
        self.on_tick = self._describe_seconds
        self._reader, self._traits = SkinReader(), Traits()
        self._recent, self._next_second = SkinSeconds.blank(EPISODE_S - 1), 0
        self._described: list[Floats] = []

    def advance(self, until_s: float) -> FeatureTable:
        gate = super().advance(until_s)
        rows = np.vstack([np.empty((0, len(COLUMNS))), *self._described])[:, None]
        self._described = []
        values = np.dstack([np.where(np.isnan(gate.values[..., :1]), np.nan, rows), gate.values])
        reasons = np.dstack([np.zeros(rows.shape, gate.reasons.dtype), gate.reasons])
        return FeatureTable(gate.times_s, INPUTS.features, gate.windows_s, values, reasons)

    def _describe_seconds(self, tick: Tick, pipeline: Pipeline) -> None:
        if tick.first != self._next_second:  # the clock jumped
            self._recent = SkinSeconds.blank(EPISODE_S - 1)
        new = self._reader.read(tick, pipeline)
        skin = SkinSeconds.joined(self._recent, new)
        self._recent, self._next_second = skin[1 - EPISODE_S :], tick.stop

        levels_us, peaks_us = skin.windows(EPISODE_S)
        levels_us = levels_us.reshape(len(levels_us), -1)
        parts = levels_us, peaks_us, *self._traits.update(new)
        has_signal = np.isfinite(levels_us[:, ::RATE_HZ]).any(axis=1)
        rows = np.full((len(levels_us), len(COLUMNS)), np.nan)
        rows[has_signal] = describe(*(part[has_signal] for part in parts))
        self._described.append(rows)


@dataclass(frozen=True)
class EpisodeInputs(Inputs):
    def channels_of(self, feature: str) -> tuple[str, ...]:
        return ("eda",)

    def open_engine(self) -> FeatureEngine:
        return EpisodeEngine()


INPUTS = EpisodeInputs((*COLUMNS, *_JUDGING), (float(EPISODE_S),))
