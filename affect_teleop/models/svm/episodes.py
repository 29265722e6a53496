"""Hernandez, Morris and Picard's 14 features of an episode of skin conductance.

The signal is taken at 8 Hz, smoothed, and scaled so that the person's range runs from 0 to 1. The
paper names the features but gives no formulas, so those in `describe` are our reading.

So that an estimate needs only the past, `EpisodeProcessor` departs from the paper in two ways. An
episode is the last minute, and the person's range and lability are those of the signal so far.
`offline` has neither departure.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from affect_teleop.features.catalog import Feature
from affect_teleop.features.eda import FAINT_NOISE_FEATURES, SETTLE_S
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.features.processor import Processor, ProcessorContext, Tick
from affect_teleop.features.reasons import is_sensor_fault
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.streaming import Flags, frames, true_runs
from affect_teleop.features.windows import Windows
from affect_teleop.models.predictor import Inputs
from affect_teleop.signals.recording import Floats

EPISODE_S = 60
RATE_HZ = 8
_NEW_SAMPLE_WEIGHT = 0.8  # The paper gives this number, but not which of the two terms it weighs.
_PEAK_PERCENTILES = (25, 50, 75, 85, 95)
_NARROWEST_RANGE_US = 0.01  # keeps a flat signal from being divided by zero

# The columns of a row. The machine reads the first 14. A unit of "range" is the person's range.
_FEATURES = (
    Feature("sc_duration_s", "s", "the episode's length"),
    Feature("sc_max_norm", "range", "the largest value"),
    Feature("sc_min_norm", "range", "the smallest value"),
    Feature("sc_max_pos_frac", "", "when the largest first occurs, as a share of the length"),
    Feature("sc_min_pos_frac", "", "when the smallest first occurs, as a share of the length"),
    Feature("sc_mean_norm", "range", "the mean"),
    Feature("sc_sd_norm", "range", "the standard deviation"),
    Feature("sc_slope_norm_per_s", "range/s", "the last value less the first, over the length"),
    Feature("sc_zero_crossings_count", "", "how often the signal crosses the episode's mean"),
    *(
        Feature(f"sc_peak_q{percent}_norm", "range", "a percentile of the responses' heights, or 0")
        for percent in _PEAK_PERCENTILES
    ),
    Feature("sc_low_us", "µS", "the level that was scaled to 0"),
    Feature("sc_high_us", "µS", "the level that was scaled to 1"),
    Feature("sc_peaks_per_s", "1/s", "lability: the person's responses per second of good signal"),
    Feature("sc_peak_mean_us", "µS", "lability: the mean height of the person's responses"),
)
COLUMNS = tuple(feature.name for feature in _FEATURES)
EPISODE_COLUMNS = slice(0, 14)
RANGE_COLUMNS = slice(14, 16)
LABILITY_COLUMNS = slice(16, 18)
EPISODE_FEATURES = COLUMNS[EPISODE_COLUMNS]

# Scaling divides these features by the range's width, and first takes its low end from the levels.
_IS_SCALED = np.array(["_norm" in name for name in EPISODE_FEATURES])
_IS_LEVEL = np.isin(EPISODE_FEATURES, ("sc_max_norm", "sc_min_norm", "sc_mean_norm"))

# Asking the engine for this feature makes it check the signal's quality and find the responses.
EDA_FEATURE = "eda_tonic_mean_us"


def describe(levels_us: Floats, peaks_us: Floats, ranges_us: Floats, lability: Floats) -> Floats:
    """Compute a row of `COLUMNS` for each episode. Every argument has a row for each episode.

    Parameters
    ----------
    levels_us
        The smoothed signal at 8 Hz, with NaN where it was bad. No row may be all NaN.
    peaks_us
        The heights of the responses, padded with NaN.
    ranges_us
        The person's lowest and highest level.
    lability
        The person's responses per second, and their mean height in µS.
    """
    episode_count, sample_count = levels_us.shape
    episodes = np.arange(episode_count)
    duration_s = sample_count / RATE_HZ
    is_good = np.isfinite(levels_us)
    means_us = np.nanmean(levels_us, axis=1)
    deviations_us = levels_us - means_us[:, None]
    first_good = is_good.argmax(axis=1)
    last_good = sample_count - 1 - is_good[:, ::-1].argmax(axis=1)
    crosses_mean = np.diff(deviations_us > 0, axis=1) & is_good[:, 1:] & is_good[:, :-1]
    unscaled = [
        np.full(episode_count, duration_s),
        np.nanmax(levels_us, axis=1),
        np.nanmin(levels_us, axis=1),
        np.nanargmax(levels_us, axis=1) / sample_count,
        np.nanargmin(levels_us, axis=1) / sample_count,
        means_us,
        np.sqrt(np.nansum(deviations_us**2, axis=1) / (is_good.sum(axis=1) - 1)),
        (levels_us[episodes, last_good] - levels_us[episodes, first_good]) / duration_s,
        crosses_mean.sum(axis=1),
        _peak_percentiles(peaks_us),
    ]
    # Features in µS are the same as features that were scaled to a range from 0 to 1 µS.
    unit_ranges_us = np.tile([0.0, 1.0], (episode_count, 1))
    return _rescaled(np.column_stack([*unscaled, unit_ranges_us, lability]), ranges_us)


def _peak_percentiles(peaks_us: Floats) -> Floats:
    # `nanpercentile` loops over the rows, so rows with equally many peaks are done together.
    peak_counts = np.isfinite(peaks_us).sum(axis=1)
    ordered_us = np.sort(peaks_us, axis=1)  # NaN comes last
    percentiles = np.zeros((len(peaks_us), len(_PEAK_PERCENTILES)))
    for count in np.unique(peak_counts[peak_counts > 0]):
        rows = peak_counts == count
        percentiles[rows] = np.percentile(ordered_us[rows, :count], _PEAK_PERCENTILES, axis=1).T
    return percentiles


def widened(rows: Floats, range_us: Floats) -> Floats:
    """The rows, each scaled anew to a range that includes both its own and this one."""
    lows_us, highs_us = rows[:, RANGE_COLUMNS].T
    lows_us = np.minimum(lows_us, range_us[0])
    highs_us = np.maximum(highs_us, range_us[1])
    return _rescaled(rows, np.column_stack([lows_us, highs_us]))


def _rescaled(rows: Floats, ranges_us: Floats) -> Floats:
    """Undo the scaling that the rows state, and scale them to these ranges instead."""
    old_offsets, old_factors = _offsets_and_factors(rows[:, RANGE_COLUMNS])
    offsets, factors = _offsets_and_factors(ranges_us)
    unscaled = rows[:, EPISODE_COLUMNS] * old_factors + old_offsets
    return np.column_stack([(unscaled - offsets) / factors, ranges_us, rows[:, LABILITY_COLUMNS]])


def _offsets_and_factors(ranges_us: Floats) -> tuple[Floats, Floats]:
    lows_us, highs_us = np.hsplit(ranges_us, 2)
    widths_us = np.maximum(highs_us - lows_us, _NARROWEST_RANGE_US)
    return lows_us * _IS_LEVEL, np.where(_IS_SCALED, widths_us, 1.0)


@dataclass(frozen=True)
class EdaSeconds:
    """Consecutive seconds of smoothed skin conductance. Each array has a row for each second."""

    levels_us: Floats  # 8 samples; NaN where the signal was bad
    peaks_us: Floats  # the height of the response that was found in that second, or NaN
    has_fault: Flags  # whether the sensor failed, as opposed to samples being lost

    @classmethod
    def missing(cls, count: int) -> "EdaSeconds":
        """This many seconds without any signal."""
        levels_us = np.full((count, RATE_HZ), np.nan)
        return cls(levels_us, np.full(count, np.nan), np.zeros(count, dtype=bool))

    @classmethod
    def joined(cls, *parts: "EdaSeconds") -> "EdaSeconds":
        """The parts, end to end."""
        return cls(
            np.concatenate([part.levels_us for part in parts]),
            np.concatenate([part.peaks_us for part in parts]),
            np.concatenate([part.has_fault for part in parts]),
        )

    def __getitem__(self, seconds: slice) -> "EdaSeconds":
        return EdaSeconds(self.levels_us[seconds], self.peaks_us[seconds], self.has_fault[seconds])

    def sliding_windows(self, length_s: int) -> tuple[Floats, Floats]:
        """The levels and the peaks of every window of this length.

        An electrode peels off for some seconds before the fault shows. Those seconds are blanked,
        but only in windows that include the fault, since earlier ones cannot know of it.
        """
        seconds = np.arange(len(self.has_fault))
        fault_seconds = np.where(self.has_fault, seconds, np.inf)
        next_fault = np.minimum.accumulate(fault_seconds[::-1])[::-1]
        spoilt_from = np.where(next_fault - seconds <= SETTLE_S, next_fault, np.inf)
        last_seconds = seconds[length_s - 1 :, None]
        is_spoilt = frames(spoilt_from, length_s) <= last_seconds
        return (
            np.where(is_spoilt[..., None], np.nan, frames(self.levels_us, length_s)),
            np.where(is_spoilt, np.nan, frames(self.peaks_us, length_s)),
        )


class EdaSmoother:
    """Takes skin conductance and its responses from the feature engine's ticks, and smooths it."""

    def __init__(self) -> None:
        self._latest_us = np.nan

    def update(self, tick: Tick) -> EdaSeconds:
        """The seconds of the next tick."""
        eda = EdaSeconds.missing(len(tick))
        if "eda" not in tick.samples:
            return eda
        for run in tick.samples["eda"].runs:
            # A faster signal is averaged down to 8 Hz, and a slower one repeats its samples.
            blocks = run.reduced(RATE_HZ)
            columns = np.arange(RATE_HZ) * blocks.rate_hz // RATE_HZ
            eda.levels_us[tick.rows_of(run)] = blocks.values[:, columns]
        reasons = tick.reasons("eda")
        eda.levels_us[reasons != 0] = np.nan
        eda.has_fault[:] = is_sensor_fault(reasons)
        self._smooth_in_place(eda.levels_us.reshape(-1))
        for responses in tick.events.get("responses", []):
            np.fmax.at(eda.peaks_us, responses.known - tick.first, responses.columns["height_us"])
        return eda

    def _smooth_in_place(self, samples_us: Floats) -> None:
        """Apply `s[n] = 0.8 x[n] + 0.2 s[n-1]`, starting afresh after each bad stretch."""
        old_weight = 1 - _NEW_SAMPLE_WEIGHT
        for start, stop in true_runs(np.isfinite(samples_us)):
            continues = start == 0 and np.isfinite(self._latest_us)
            before_us = self._latest_us if continues else samples_us[start]
            samples_us[start:stop], _ = lfilter(
                [_NEW_SAMPLE_WEIGHT],
                [1, -old_weight],
                samples_us[start:stop],
                zi=[old_weight * before_us],
            )
        self._latest_us = samples_us[-1]


class RangeAndLability:
    """A person's range of levels and their lability, from all the signal so far.

    The latest seconds count only provisionally, since a fault may yet spoil them. Otherwise an
    electrode that peels off would lower the range for good, and all later levels would read higher.
    """

    def __init__(self) -> None:
        self._provisional = EdaSeconds.missing(SETTLE_S)
        # These cover the seconds before the provisional ones.
        self._lowest_us = self._highest_us = np.nan
        self._totals = np.zeros(3)  # of good seconds, of responses, and of their heights

    def update(self, new: EdaSeconds) -> tuple[Floats, Floats]:
        """The range and the lability at the end of each new second, as `describe` takes them."""
        eda = EdaSeconds.joined(self._provisional, new)
        self._provisional = eda[-SETTLE_S:]
        # Each new second ends a window. The window's first second has just become final.
        levels_us, peaks_us = eda.sliding_windows(SETTLE_S + 1)
        lows_us, highs_us = levels_us.min(axis=2), levels_us.max(axis=2)
        amounts = np.dstack([np.isfinite(lows_us), peaks_us > 0, np.nan_to_num(peaks_us)])

        lowest_us = np.fmin.accumulate(np.append(self._lowest_us, lows_us[:, 0]))[1:]
        highest_us = np.fmax.accumulate(np.append(self._highest_us, highs_us[:, 0]))[1:]
        totals = np.vstack([self._totals, amounts[:, 0]]).cumsum(axis=0)[1:]
        self._lowest_us = lowest_us[-1]
        self._highest_us = highest_us[-1]
        self._totals = totals[-1]

        # The window's other seconds are the provisional ones.
        lowest_us = np.fmin(lowest_us, np.fmin.reduce(lows_us, axis=1))
        highest_us = np.fmax(highest_us, np.fmax.reduce(highs_us, axis=1))
        good_s, responses, heights_us = (totals + amounts[:, 1:].sum(axis=1)).T
        lability = [responses / np.maximum(good_s, 1), heights_us / np.maximum(responses, 1)]
        return np.column_stack([lowest_us, highest_us]), np.column_stack(lability)


class EpisodeProcessor(Processor):
    """Gives `COLUMNS` for the minute that ends with each window.

    It is not a plug-in, so that only the SVM methods see these features.
    """

    channels = ("eda",)
    gives = _FEATURES

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._smoother = EdaSmoother()
        self._range_and_lability = RangeAndLability()
        self._earlier = EdaSeconds.missing(EPISODE_S - 1)
        # A row for each episode that ends from the latest tick's start to its stop.
        self._rows = np.full((1, len(COLUMNS)), np.nan)
        self._first_end = 0

    def update(self, tick: Tick) -> None:
        new = self._smoother.update(tick)
        ranges_us, lability = self._range_and_lability.update(new)
        eda = EdaSeconds.joined(self._earlier, new)
        self._earlier = eda[-(EPISODE_S - 1) :]

        levels_us, peaks_us = eda.sliding_windows(EPISODE_S)
        has_signal = np.isfinite(levels_us[:, :, 0]).any(axis=1)
        rows = np.full((len(levels_us), len(COLUMNS)), np.nan)
        rows[has_signal] = describe(
            levels_us[has_signal].reshape(-1, EPISODE_S * RATE_HZ),
            peaks_us[has_signal],
            ranges_us[has_signal],
            lability[has_signal],
        )
        self._rows = np.vstack([self._rows[-1:], rows])
        self._first_end = tick.first

    def features(self, windows: Windows) -> dict[str, Floats]:
        return dict(zip(COLUMNS, self._rows[windows.stops - self._first_end].T, strict=True))


@dataclass(frozen=True)
class EpisodeInputs(Inputs):
    """The inputs of the SVM methods, whose engine also runs an `EpisodeProcessor`."""

    def channels_of(self, feature: str) -> tuple[str, ...]:
        return ("eda",)

    def open_engine(self, settings: FeatureSettings | None = None) -> FeatureEngine:
        extra = {"episodes": EpisodeProcessor}
        return FeatureEngine(self.windows_s, 1.0, self.features, settings, extra_processors=extra)


INPUTS = EpisodeInputs((*COLUMNS, EDA_FEATURE, *FAINT_NOISE_FEATURES), (float(EPISODE_S),))
