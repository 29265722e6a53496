"""Bootstrap intervals over people: the windows of one person are not independent."""

from dataclasses import dataclass

import numpy as np

from affect_teleop.models.evaluation.scorecard import Scorecard

RESAMPLES = 1000
COVERAGE = 0.95


@dataclass(frozen=True)
class Score:
    value: float
    low: float = np.nan  # one person gives no interval
    high: float = np.nan


def scores(card: Scorecard, people: int) -> dict[str, Score]:
    overall = card.metrics(np.ones(people))
    if people < 2:
        return {name: Score(value) for name, value in overall.items()}
    draws = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    resampled = np.array([list(card.metrics(weights).values()) for weights in draws.astype(float)])
    found = {}
    for (name, value), samples in zip(overall.items(), resampled.T, strict=True):
        known = samples[np.isfinite(samples)]
        bounds = np.quantile(known, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]) if len(known) else ()
        found[name] = Score(value, *map(float, bounds))
    return found
