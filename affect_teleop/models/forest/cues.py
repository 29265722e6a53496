"""The features that the forest reads, and how.

Skin temperature and the level of skin conductance are absent because they drift with time worn,
which is a clock; wrist motion because a joystick would fake it. So are the sizes of the pulse wave,
the breaths and the skin's responses in µS, which change whenever a sensor is loosened or moved.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from affect_teleop.features.catalog import FEATURES
from affect_teleop.models.learner import Inputs
from affect_teleop.models.parts.stored import expect, feature_name, finite_array
from affect_teleop.signals.recording import Floats

_SHORTEST_WINDOW_S = 10.0


@dataclass(frozen=True)
class Cue:
    feature: str
    window_s: float
    knee: float  # read linearly below it and by logarithm above; negative if arousal lowers it
    is_comparable: bool  # between people and days, so that its plain value is read too

    @property
    def has_level(self) -> bool:
        """Whether its plain value can be unlike anybody's."""
        return self.is_comparable or self.feature.endswith("_bpm")

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Cue":
        window_s, knee = finite_array([state["window_s"], state["knee"]], 2).tolist()
        expect(knee, "a knee is zero")
        return cls(feature_name(state["feature"]), window_s, knee, bool(state["is_comparable"]))


def _window_s(feature: str) -> float:
    return float(max(_SHORTEST_WINDOW_S, FEATURES[feature].min_window_s))


def _cues(*, is_comparable: bool, **knees: float) -> dict[str, Cue]:
    return {name: Cue(name, _window_s(name), knee, is_comparable) for name, knee in knees.items()}


CUES = _cues(
    is_comparable=True,
    eda_log_rise_per_s=0.001,
    eda_log_slope_per_min=0.06,
    eda_log_roughness=10.0,
    ppg_spectral_log_height_sd=0.3,
    ppg_spectral_purity=0.3,
) | _cues(
    is_comparable=False,
    hr_mean_bpm=10.0,
    ppg_spectral_rate_bpm=10.0,
    resp_crossing_rate_per_min=3.0,
    rr_ibi_mean_ms=-100.0,
    ecg_ibi_mean_ms=-100.0,
    ecg_rmssd_ms=-10.0,
    icg_pep_mean_ms=-20.0,
    ptt_mean_ms=-50.0,
    emg_corrugator_mean_uv=1.0,
    emg_zygomaticus_mean_uv=1.0,
    emg_trapezius_mean_uv=1.0,
    blink_rate_per_min=-5.0,
)


@dataclass(frozen=True)
class _CueInputs(Inputs):
    knees: tuple[float, ...]

    def typical(self, rows: Floats) -> Floats:
        """The mean, taken as the forest takes its running ones.

        Cues come in bursts, so more of the same rest would average above its median.
        """
        knees = np.array(self.knees)
        return np.asarray(knees * np.sinh(np.nanmean(np.arcsinh(rows / knees), axis=0)))


def inputs_of(cues: tuple[Cue, ...]) -> Inputs:
    windows_s = sorted({cue.window_s for cue in cues})
    features, knees = tuple(cue.feature for cue in cues), tuple(cue.knee for cue in cues)
    return _CueInputs(features, tuple(windows_s), knees)
