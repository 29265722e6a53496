"""A seeded synthetic operator with known truth, for the demo, rehearsals and tests."""

from affect_teleop.signals.synthetic.operator import (
    BASELINE_S,
    LAB_CHANNELS,
    REST_INDEX,
    WEARABLE_CHANNELS,
    SyntheticOperator,
    synthetic_recording,
)

__all__ = [
    "BASELINE_S",
    "LAB_CHANNELS",
    "REST_INDEX",
    "WEARABLE_CHANNELS",
    "SyntheticOperator",
    "synthetic_recording",
]
