"""The engagement index, and the limits that divide it into low, medium and high."""

import math
from dataclasses import dataclass

from affect_teleop.errors import require
from affect_teleop.settings import Settings, setting

INDEX_SCALE = (1.0, 9.0)  # Rani and Sarkar's rating scale, on which 9 is fully engaged
LEVELS = ("low", "medium", "high")
UNKNOWN = "unknown"
DIRECTIONS = ("engaged", "disengaged")  # what a higher rating can mean for the index


@dataclass(frozen=True)
class LevelLimits(Settings):
    """Where the level changes on the index. A node's settings inherit these two fields."""

    low_below: float = setting(3.5, "an engagement index below this is low", bounds=INDEX_SCALE)
    high_from: float = setting(6.5, "an engagement index from this up is high", bounds=INDEX_SCALE)

    def check(self) -> None:
        require(
            INDEX_SCALE[0] < self.low_below < self.high_from,
            "low_below must be above 1 and under high_from",
        )


DEFAULT_LIMITS = LevelLimits()


def level_of(index: float, limits: LevelLimits = DEFAULT_LIMITS) -> str:
    """The level of an engagement index: low, medium or high, or unknown if the index is NaN."""
    if math.isnan(index):
        return UNKNOWN
    if index < limits.low_below:
        return "low"
    return "medium" if index < limits.high_from else "high"
