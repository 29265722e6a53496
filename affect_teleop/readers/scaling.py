# MOVED: the whole module
from affect_teleop.signals.eda_shape import (
    LIVE_RESISTANCE_SCORE,
    STEP_S,
    resistance_reason,
    resistance_score,
)
from affect_teleop.signals.unit_choice import choose_unit, named_unit, stated_unit

__all__ = [
    "LIVE_RESISTANCE_SCORE",
    "STEP_S",
    "choose_unit",
    "named_unit",
    "resistance_score",
    "stated_unit",
]
RESISTANCE_REFUSAL = resistance_reason()
