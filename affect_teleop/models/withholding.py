"""Every reason for which an estimate is withheld, in one ordered list.

A wrong "all is well" is the worst fault, so an estimate is given only when none of these applies.
The live code, the `Scorer` and the predictors each report what they find. Where several reasons
apply, the user is told the first of the list.
"""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.features.eda import FAINT_NOISE_FEATURES, FAINT_NOISE_REASON, is_faint_noise
from affect_teleop.signals.recording import Floats


class Unknown(Enum):
    """Why an estimate is unknown. A member's value is its wording, unless its finder has better."""

    # The state of a live run, which `models.live` finds.
    RESTING = "the operator is asked to rest"
    REPLAY_ENDED = "the replay has ended"
    SENSOR_FAULT = "a sensor that the model needs has failed"
    NO_SIGNAL = "no signal is arriving"
    CATCHING_UP = "catching up with the signal"
    OUT_OF_DATE = "the latest estimate is out of date"
    NO_ESTIMATE_YET = "no estimate yet"

    # The baseline and the amount of signal, which the `Scorer` checks for every method.
    NO_BASELINE = "waiting for a baseline"
    TAKING_BASELINE = "taking the resting baseline"
    POOR_BASELINE = "too little signal during the baseline"
    TOO_LITTLE_SIGNAL = "too little signal"

    # What a predictor finds in its own inputs.
    RELIES_ON_GAIN = "this model relies on a sensor's gain, which is no evidence: train it again"
    SKIN_NOISE = FAINT_NOISE_REASON
    OUT_OF_RANGE = "a feature is unlike anything that the model was trained on"
    AFTER_GAP = "the signal has only just come back"

    # The `Scorer`'s last checks, again for every method.
    STUCK = "every signal that the model reads is stuck on one value"
    NO_VALUE = "the model gave no value"


def first_reason(findings: Mapping[Unknown, str | bool]) -> str:
    """The wording of the first reason that applies, or empty text if none does.

    A finding is True for the reason's standard wording, or a text of its own. A finding that is
    False or empty does not apply.
    """
    for reason in Unknown:
        if finding := findings.get(reason):
            return finding if isinstance(finding, str) else str(reason.value)
    return ""


_LEAST_IMPORTANCE = 0.1


def has_too_little(is_present: Any, importance: Floats) -> Any:
    """Whether the features that are present carry under a tenth of the model's importance.

    The last axis of `is_present` runs over the features.
    """
    return (is_present * importance).sum(axis=-1) < _LEAST_IMPORTANCE


def is_skin_noise(values: Floats, features: Sequence[str]) -> NDArray[np.bool_]:
    """For each row of these features, whether skin conductance is only faint noise."""
    if not set(FAINT_NOISE_FEATURES) <= set(features):
        return np.zeros(len(values), dtype=bool)
    rise, roughness = (values[:, features.index(name)] for name in FAINT_NOISE_FEATURES)
    return is_faint_noise(rise, roughness)
