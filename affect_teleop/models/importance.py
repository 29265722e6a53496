"""Naming the features behind an estimate."""

from collections.abc import Sequence

import numpy as np

from affect_teleop.signals.recording import Floats

_MOST = 3


def name_drivers(pulls: Floats, features: Sequence[str]) -> list[tuple[str, ...]]:
    """Per row of pulls, the features that pull hardest in the direction that prevails."""
    along = pulls * np.sign(pulls.sum(axis=1, keepdims=True))
    order = np.argsort(-along, axis=1, kind="stable")[:, :_MOST]
    counts = (along > 0).sum(axis=1).tolist()
    return [
        tuple(features[place] for place in row[:count])
        for row, count in zip(order.tolist(), counts, strict=True)
    ]
