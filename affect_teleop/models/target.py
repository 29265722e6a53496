"""What a model estimates, and how that maps onto the engagement index."""

import re
from dataclasses import dataclass

import numpy as np

from affect_teleop.errors import require
from affect_teleop.models.training.options import DIRECTIONS
from affect_teleop.signals.recording import Floats

INDEX_SCALE = (1.0, 9.0)
LEVELS = ("low", "medium", "high")
LEVEL_CUTS = (3.5, 6.5)  # on the index

_ENGAGING = ("engagement", "demand")
# Only words that cannot turn the meaning round: `stress_relief` is no rating of stress.
_STRESS_NAME = re.compile(
    r"((self_)?reported_|perceived_|state_)?(stress|stressed|anxiety|anxious)"
    r"(_level|_rating|_score)?(_\d+)*"
)


@dataclass(frozen=True)
class Target:
    name: str
    scale: tuple[float, float]
    higher_is: str | None = None  # without a direction, a model may not set the robot's speed

    def __post_init__(self) -> None:
        low, high = self.scale
        require(
            -np.inf < low < high < np.inf, f"a scale must run from low to high, not {low}:{high}"
        )
        require(
            self.higher_is in (None, *DIRECTIONS),
            f"higher is {' or '.join(DIRECTIONS)}, not {self.higher_is}",
        )

    @property
    def sign(self) -> int:
        """-1 where a higher rating gives a lower index."""
        return -1 if self.higher_is == "disengaged" else 1

    @property
    def direction(self) -> int:
        """1 where higher is engaged, -1 where it is disengaged, and 0 where it is neither."""
        return self.sign if self.higher_is else 0

    def to_fraction(self, values: Floats) -> Floats:
        low, high = self.scale
        return (np.asarray(values) - low) / (high - low)

    def from_fraction(self, fractions: Floats) -> Floats:
        low, high = self.scale
        return low + np.asarray(fractions) * (high - low)

    def to_index(self, values: Floats) -> Floats:
        """From 1 to 9, where 9 is engaged."""
        low, high = INDEX_SCALE
        return (low + high) / 2 + self.sign * (self.to_fraction(values) - 0.5) * (high - low)

    def level_cuts(self) -> Floats:
        """Where the level changes, on the target's own scale."""
        return self.from_fraction(np.interp(LEVEL_CUTS, INDEX_SCALE, (0, 1)))


def level_of(index: float) -> str:
    return "unknown" if np.isnan(index) else LEVELS[sum(index >= cut for cut in LEVEL_CUTS)]


def is_stress(name: str) -> bool:
    return _STRESS_NAME.fullmatch(name.lower()) is not None


def direction_of(name: str, higher_is: str | None) -> str | None:
    return higher_is or ("engaged" if name.lower() in _ENGAGING else None)
