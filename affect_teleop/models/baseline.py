"""The day's resting value of each feature."""

import numpy as np

from affect_teleop.errors import require
from affect_teleop.models.learner import Inputs
from affect_teleop.signals.recording import Floats, Recording, Span

OPENING_STRETCH_S = (0.0, 120.0)
_SHORTEST_S = 20.0
_LEAST_VALID_SHARE = 0.25


def default_baseline(recording: Recording) -> Span:
    """Not scaled to the recording's length, which would let the future change an estimate."""
    return recording.baseline_s or OPENING_STRETCH_S


def check_baseline(span_s: Span, recording: Recording | None, window_s: float = 0.0) -> None:
    """An endless source has no recording."""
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


def resting_values(times_s: Floats, rows: Floats, inputs: Inputs, span_s: Span) -> Floats:
    """What is typical of the windows inside the span; NaN where too few of them had a value."""
    ends_s, windows_s = times_s[:, None, None], np.array(inputs.windows_s)[:, None]
    is_inside = (ends_s - windows_s >= span_s[0]) & (ends_s <= span_s[1])
    resting = np.where(is_inside, rows, np.nan)[is_inside.any(axis=(1, 2))]
    counts = np.isfinite(resting).sum(axis=0)
    is_enough = (counts > 0) & (counts >= _LEAST_VALID_SHARE * is_inside.sum(axis=0))
    if not is_enough.any():
        return np.full(rows.shape[1:], np.nan)
    return np.where(is_enough, inputs.typical(np.where(is_enough, resting, 0.0)), np.nan)
