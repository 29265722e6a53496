"""Noticing signals unlike any that were trained on, about which trees would still sound sure."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.forest.context import VIEWS
from affect_teleop.models.stored import finite_array, rounded
from affect_teleop.signals.recording import Floats

_WATCHED = [VIEWS.index("15 s less rest"), VIEWS.index("15 s plain")]
_MARGIN = 0.3  # of the range seen, on each side
_LEAST_MARGIN = 0.2  # about 20 % of a value


@dataclass(frozen=True)
class Familiar:
    lows: Floats  # cues × watched views
    highs: Floats

    @classmethod
    def fit(cls, views: Floats) -> "Familiar":
        seen = np.ma.masked_invalid(views[..., _WATCHED])
        lows, highs = seen.min(axis=0).filled(0), seen.max(axis=0).filled(0)
        margins = np.maximum(_MARGIN * (highs - lows), _LEAST_MARGIN)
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
