"""Hernandez, Morris and Picard's 14 features of an episode of skin conductance."""

import numpy as np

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
