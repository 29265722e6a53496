"""The features that the forest reads, and how.

Skin temperature and the level of skin conductance are absent because they drift with time worn,
which is a clock; wrist motion because a joystick would fake it. So are the sizes of the pulse wave,
the breaths and the skin's responses in µS, which change whenever a sensor is loosened or moved.

Each cue over the last seconds and minutes, set against the baseline and the run so far.

Everything starts from the baseline's value, as if rest had lasted for ever, so no column says how
long the run has been going.

A sensor's gain is no evidence, also for a stored forest that was taught to read it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # its submodules load on first use, which keeps the launcher's check quick
from numpy.typing import NDArray

from affect_teleop.features.catalog import FEATURES
from affect_teleop.models.learner import Inputs
from affect_teleop.models.stored import expect, feature_name, finite_array
from affect_teleop.signals.recording import Floats

_SHORTEST_WINDOW_S = 10.0


@dataclass(frozen=True)
class InputFeature:
    feature: str
    window_s: float
    knee: float  # read linearly below it and by logarithm above; negative if arousal lowers it
    is_comparable: bool  # between people and days, so that its plain value is read too

    @property
    def has_level(self) -> bool:
        """Whether its plain value can be unlike anybody's."""
        return self.is_comparable or self.feature.endswith("_bpm")

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "InputFeature":
        window_s, knee = finite_array([state["window_s"], state["knee"]], 2).tolist()
        expect(knee, "a knee is zero")
        return cls(feature_name(state["feature"]), window_s, knee, bool(state["is_comparable"]))


def _window_s(feature: str) -> float:
    return float(max(_SHORTEST_WINDOW_S, FEATURES[feature].min_window_s))


def _cues(*, is_comparable: bool, **knees: float) -> dict[str, InputFeature]:
    return {
        name: InputFeature(name, _window_s(name), knee, is_comparable)
        for name, knee in knees.items()
    }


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


def inputs_of(cues: tuple[InputFeature, ...]) -> Inputs:
    windows_s = sorted({cue.window_s for cue in cues})
    features, knees = tuple(cue.feature for cue in cues), tuple(cue.knee for cue in cues)
    return _CueInputs(features, tuple(windows_s), knees)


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


_RECENT_S = (15.0, 60.0, 200.0)  # time constants of running averages
_HISTORY_S = 400.0
_HISTORY_CEILING = 0.6  # of the peak; were history to catch up, a task that lasts would fade
_LEAST_PRESENCE = 0.2  # of the shortest average: a cue is missing after 24 s without a value

VIEWS = (
    *(f"{span:g} s less rest" for span in _RECENT_S),
    *(f"{span:g} s plain" for span in _RECENT_S),
    *(f"{span:g} s less history" for span in _RECENT_S),
    *(f"{span:g} s less peak" for span in _RECENT_S),
    "quick change",
    "slow change",
    "level",  # not learned from, only watched: a heart rate tells people apart, not states
)
LEARNED = len(VIEWS) - 1
WATCHED = [VIEWS.index("15 s less rest"), VIEWS.index("level")]  # for unfamiliar signals
_PLAIN = VIEWS.index("15 s plain")


class Context:
    def __init__(self, cues: tuple[InputFeature, ...]) -> None:
        self._features = [cue.feature for cue in cues]
        windows_s = inputs_of(cues).windows_s
        self._windows = [windows_s.index(cue.window_s) for cue in cues]
        self._knees = np.array([cue.knee for cue in cues])
        self._is_comparable = np.array([cue.is_comparable for cue in cues])
        self._has_level = np.array([cue.has_level for cue in cues])
        # For each time constant, the weighted sums of the values and of their presence.
        self._kept = np.exp(-1 / np.array([*_RECENT_S, _HISTORY_S]))
        self._sums = np.zeros((len(self._kept), 1, 2, len(cues)))
        self._sums[:, 0, 1] = self._kept[:, None]
        self._peak = np.zeros(len(cues))

    def views(
        self, rows: Floats, baseline: Floats, wanted: slice | NDArray[np.intp] = slice(None)
    ) -> Floats:
        """Take in the next seconds, and give the wanted ones as rows × cues × views."""
        rows, rest = at_resting_gain(rows, baseline, self._features), self._softened(baseline)
        averages, presence = self._averages(self._softened(rows) - rest)
        peaks = np.maximum(np.maximum.accumulate(averages[1]), self._peak)
        self._peak = peaks[-1]
        recent, peaks = averages[:-1, wanted], peaks[wanted]
        history = np.minimum(averages[-1, wanted], _HISTORY_CEILING * peaks)
        parts = [
            recent,
            np.where(self._is_comparable, recent + rest, 0.0),
            recent - history,
            recent - peaks,
            recent[:-1] - recent[1:],
            np.where(self._has_level, recent[:1] + rest, 0.0),
        ]
        is_present = (presence[wanted] >= _LEAST_PRESENCE) & np.isfinite(rest)
        views = np.where(is_present, np.concatenate(parts), np.nan)
        return np.ascontiguousarray(views.transpose(1, 2, 0))

    def plain(self, views: Floats) -> Floats:
        """The shortest average of the comparable cues, in their own units."""
        return np.asarray(self._knees * np.sinh(views[..., _PLAIN]))

    def _softened(self, values: Floats) -> Floats:
        chosen = values[..., self._windows, np.arange(len(self._windows))]
        return np.asarray(np.arcsinh(chosen / self._knees))

    def _averages(self, changes: Floats) -> tuple[Floats, Floats]:
        """Gaps are skipped, not filled."""
        is_known = np.isfinite(changes)
        terms = np.stack([np.where(is_known, changes, 0.0), is_known], axis=1)
        sums = np.empty((len(self._kept), *terms.shape))
        for place, kept in enumerate(self._kept):
            sums[place], self._sums[place] = scipy.signal.lfilter(
                [1 - kept], [1, -kept], terms, axis=0, zi=self._sums[place]
            )
        return sums[:, :, 0] / np.maximum(sums[:, :, 1], 1e-9), sums[0, :, 1]
