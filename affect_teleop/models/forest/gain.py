"""A sensor's gain is no evidence, also for a stored forest that was taught to read it."""

from collections.abc import Sequence

import numpy as np

from affect_teleop.signals.recording import Floats

_LOG_SIZES = ("ppg_spectral_log_height", "resp_log_depth")
_RISE_US, _RELATIVE_RISE = "eda_rise_us_per_s", "eda_log_rise_per_s"


def at_resting_gain(rows: Floats, baseline: Floats, features: Sequence[str]) -> Floats:
    """The rows as if each wave had kept its resting size, and the skin its resting level."""
    steadied = rows.copy()
    for place, name in enumerate(features):
        if name in _LOG_SIZES:
            steadied[..., place] = np.where(
                np.isnan(rows[..., place]), np.nan, baseline[..., place]
            )
        elif name == _RISE_US and _RELATIVE_RISE in features:
            relative = features.index(_RELATIVE_RISE)
            level_us = baseline[..., place] / np.maximum(baseline[..., relative], 1e-12)
            steadied[..., place] = rows[..., relative] * level_us
    return steadied
