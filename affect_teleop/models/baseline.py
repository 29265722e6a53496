"""The baseline: a stretch of rest, against which the day's features are measured.

This module decides where the baseline is, whether it has enough signal, and what the resting values
are. Training, `predict`, `features`, a live run and the calibration all follow it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affect_teleop.errors import require
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.features.table import FeatureTable
from affect_teleop.models.predictor import Inputs
from affect_teleop.signals.recording import Floats, Recording, Span

# It does not scale with the recording's length, which would let the future change an estimate.
OPENING_STRETCH_S = (0.0, 120.0)
_SHORTEST_S = 20.0
# The share of the windows inside the baseline that must be valid. Of 280 baselines in public
# recordings (118 labelled, 162 opening stretches), it leaves 8 with too little for the starter.
# Asking for 70 % would refuse 14, and would take a feature from 36 more for the whole day.
_LEAST_VALID_SHARE = 0.25
_SHORTEST_WINDOW_S = 10  # that any of our methods reads


def choose_baseline(
    recording: Recording, given_s: Span | None = None, window_s: float = 0.0
) -> Span:
    """The span that the user gave, or else the recording's own, or else its first two minutes."""
    if given_s is None:
        return recording.baseline_s or OPENING_STRETCH_S
    check_baseline(given_s, recording, window_s)
    return given_s


def check_baseline(span_s: Span, recording: Recording | None, window_s: float = 0.0) -> None:
    """Refuse a span that is too short for the window, or that ends after the recording, if any."""
    start_s, end_s = span_s
    shortest_s = max(_SHORTEST_S, window_s)
    require(
        end_s - start_s >= shortest_s,
        f"the baseline {start_s:g}:{end_s:g} is too short: give {shortest_s:g} s of rest or more",
    )
    if recording is not None:
        require(
            end_s <= recording.duration_s + 1,
            f"the baseline {start_s:g}:{end_s:g} ends after {recording.name}, which lasts "
            f"{recording.duration_s:.0f} s: give a resting stretch inside it",
        )


def _are_enough(valid_windows: Any, all_windows: Any) -> Any:
    """The one rule for whether a baseline has enough signal."""
    return (valid_windows > 0) & (valid_windows >= _LEAST_VALID_SHARE * all_windows)


def has_enough_signal(good_seconds: Sequence[bool]) -> bool:
    """Whether a channel would give resting values, from a flag for each second of the baseline.

    This is for a baseline that is taken before there is a model. It counts valid windows as the
    feature engine would, so good seconds that are scattered among bad ones do not count. For a
    device that sends only intervals it is somewhat more lenient than a model, which refused two of
    the 274 real baselines that this passed.
    """
    if len(good_seconds) < _SHORTEST_WINDOW_S:
        return False
    coverages = sliding_window_view(np.array(good_seconds), _SHORTEST_WINDOW_S).mean(axis=1)
    is_valid = coverages >= FeatureSettings().min_coverage
    return bool(_are_enough(is_valid.sum(), len(is_valid)))


def resting_values(times_s: Floats, rows: Floats, inputs: Inputs, span_s: Span) -> Floats:
    """The resting value of each window and feature, or NaN where too few windows were valid.

    `rows` holds windows × features for each of `times_s`, at which the windows end. Only windows
    that lie wholly inside the span count.
    """
    ends_s = times_s[:, None, None]
    starts_s = ends_s - np.array(inputs.windows_s)[:, None]
    is_inside = (starts_s >= span_s[0]) & (ends_s <= span_s[1])
    resting = np.where(is_inside, rows, np.nan)[is_inside.any(axis=(1, 2))]
    is_enough = _are_enough(np.isfinite(resting).sum(axis=0), is_inside.sum(axis=0))
    if not is_enough.any():
        return np.full(rows.shape[1:], np.nan)
    # The zeros keep NumPy from warning about columns that are all NaN.
    values = inputs.resting_value(np.where(is_enough, resting, 0.0))
    return np.where(is_enough, values, np.nan)


class _MeanInputs(Inputs):
    def resting_value(self, rows: Floats) -> Floats:
        return np.asarray(np.nanmean(rows, axis=0))


def resting_mean(table: FeatureTable, span_s: Span) -> Floats:
    """The mean of each window and feature of a table over the baseline, as `resting_values`."""
    inputs = _MeanInputs(table.features, table.windows_s)
    return resting_values(table.times_s, table.values, inputs, span_s)
