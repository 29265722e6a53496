"""Noticing signals unlike any that were trained on, about which trees would still sound sure."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.forest.context import VIEWS
from affect_teleop.models.forest.cues import Cue
from affect_teleop.models.parts.stored import finite_array, rounded
from affect_teleop.signals.recording import Floats

_WATCHED = [VIEWS.index("15 s less rest"), VIEWS.index("level")]
_FREAK_SHARE = 0.002  # artefacts in training must not make everything familiar
_MARGIN = 0.3  # of the range seen, on each side
_MARGIN_LIMITS = (0.2, 0.7)  # cues are logarithms, so these are 20 % of a value, and its double

_PLAIN = VIEWS.index("15 s plain")
_SKIN_CUES = ("eda_log_rise_per_s", "eda_log_roughness")
_NOISE_ROUGHNESS = -3.2  # the level bends by 4 % each second
_NOISE_RISE = 0.7  # of that bend; white noise rises by 0.43 of it, and smooth responses by more


def is_skin_noise(cues: tuple[Cue, ...], views: Floats) -> NDArray[np.bool_]:
    """Noise too faint for the feature engine to refuse still rises, and would read as arousal."""
    plain = {
        cue.feature: cue.knee * np.sinh(views[:, place, _PLAIN])
        for place, cue in enumerate(cues)
        if cue.feature in _SKIN_CUES
    }
    rise, roughness = (plain.get(name, np.full(len(views), np.nan)) for name in _SKIN_CUES)
    return np.asarray((roughness > _NOISE_ROUGHNESS) & (rise < _NOISE_RISE * np.exp(roughness)))


@dataclass(frozen=True)
class Familiar:
    lows: Floats  # cues × watched views
    highs: Floats

    @classmethod
    def fit(cls, views: Floats) -> "Familiar":
        seen = views[..., _WATCHED]
        seen = np.where(np.isnan(seen).all(axis=0), 0.0, seen)
        lows, highs = np.nanquantile(seen, [_FREAK_SHARE, 1 - _FREAK_SHARE], axis=0)
        margins = np.clip(_MARGIN * (highs - lows), *_MARGIN_LIMITS)
        return cls(rounded(lows - margins), rounded(highs + margins))

    def joined(self, leading: "Familiar") -> "Familiar":
        """Also all that is familiar to a model of the leading cues."""
        lows, highs, count = self.lows.copy(), self.highs.copy(), len(leading.lows)
        lows[:count] = np.minimum(lows[:count], leading.lows)
        highs[:count] = np.maximum(highs[:count], leading.highs)
        return Familiar(lows, highs)

    def strange_cues(self, views: Floats) -> NDArray[np.bool_]:
        watched = views[..., _WATCHED]
        return np.asarray(((watched < self.lows) | (watched > self.highs)).any(axis=-1))

    def to_json(self) -> dict[str, Any]:
        return {"lows": self.lows.tolist(), "highs": self.highs.tolist()}

    @classmethod
    def from_json(cls, state: dict[str, Any], cue_count: int) -> "Familiar":
        return cls(
            *(finite_array(state[end], cue_count, len(_WATCHED)) for end in ("lows", "highs"))
        )
