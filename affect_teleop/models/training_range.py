"""Noticing signals unlike any that were trained on, about which a learner would sound sure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.stored import FAR, finite_array, rounded
from affect_teleop.signals.recording import Floats

_FREAK_SHARE = 0.002  # artefacts in training must not make everything familiar
_MARGIN = 0.3  # of the range seen, on each side
_MARGIN_LIMITS = (0.2, 0.7)  # on logarithms, so these are 20 % of a value, and its double
_MOST_STRANGE_RELIANCE = 0.03  # features that matter less may do as they like
_STRANGE = "is unlike anything that the model was trained on"

SKIN_NOISE_FEATURES = ("eda_log_rise_per_s", "eda_log_roughness")
_SKIN_NOISE = "eda jitters like noise: check the electrodes"
_NOISE_ROUGHNESS = -3.2  # the level bends by 4 % each second
_NOISE_RISE = 0.7  # of that bend; white noise rises by 0.43 of it, and smooth responses by more


@dataclass(frozen=True)
class TrainingRange:
    lows: Floats  # features × the views of each that a method watches
    highs: Floats

    @classmethod
    def of_logarithms(cls, seen: Floats) -> "TrainingRange":
        """From examples × features × views."""
        lows, highs = np.nanquantile(_filled(seen), [_FREAK_SHARE, 1 - _FREAK_SHARE], axis=0)
        margins = np.clip(_MARGIN * (highs - lows), *_MARGIN_LIMITS)
        return cls(rounded(lows - margins), rounded(highs + margins))

    @classmethod
    def of_values(cls, seen: Floats) -> "TrainingRange":
        """For features in their own units, which are read by logarithm beyond their spread."""
        spreads = np.nanstd(_filled(seen), axis=0)
        is_fixed = spreads < 1e-12  # nothing was learned from these
        softened = cls.of_logarithms(np.arcsinh(seen / np.where(is_fixed, 1.0, spreads)))
        lows, highs = (spreads * np.sinh(end) for end in (softened.lows, softened.highs))
        return cls(rounded(np.where(is_fixed, -FAR, lows)), rounded(np.where(is_fixed, FAR, highs)))

    def joined(self, leading: "TrainingRange") -> "TrainingRange":
        """Also all that is familiar to a model of the leading features."""
        lows, highs, count = self.lows.copy(), self.highs.copy(), len(leading.lows)
        lows[:count] = np.minimum(lows[:count], leading.lows)
        highs[:count] = np.maximum(highs[:count], leading.highs)
        return TrainingRange(lows, highs)

    def doubts(
        self, watched: Floats, plain: Floats, features: Sequence[str], reliance: Floats
    ) -> dict[int, str]:
        """By row, why no estimate can be trusted. `plain` is rows × features, as measured."""
        strange = ((watched < self.lows) | (watched > self.highs)).any(axis=-1) * reliance
        noisy = np.flatnonzero(_is_skin_noise(plain, features)).tolist()
        rows = np.flatnonzero(strange.sum(axis=1) > _MOST_STRANGE_RELIANCE).tolist()
        reasons = {row: f"{features[strange[row].argmax()]} {_STRANGE}" for row in rows}
        return reasons | dict.fromkeys(noisy, _SKIN_NOISE)

    def to_json(self) -> dict[str, Any]:
        return {"lows": self.lows.tolist(), "highs": self.highs.tolist()}

    @classmethod
    def from_json(cls, state: dict[str, Any], *shape: int) -> "TrainingRange":
        return cls(finite_array(state["lows"], *shape), finite_array(state["highs"], *shape))


def _filled(seen: Floats) -> Floats:
    return np.where(np.isnan(seen).all(axis=0), 0.0, seen)


def _is_skin_noise(plain: Floats, features: Sequence[str]) -> NDArray[np.bool_]:
    """Noise too faint for the feature engine to refuse still rises, and would read as arousal."""
    if not set(SKIN_NOISE_FEATURES) <= set(features):
        return np.zeros(len(plain), dtype=bool)
    rise, roughness = (plain[:, features.index(name)] for name in SKIN_NOISE_FEATURES)
    return np.asarray((roughness > _NOISE_ROUGHNESS) & (rise < _NOISE_RISE * np.exp(roughness)))
