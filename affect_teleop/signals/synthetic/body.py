"""The synthetic operator's physiology: what happens when, before any sensor sees it.

The effects point the way that the literature reports, but are far stronger and quicker than any
person's, so that a demonstration takes minutes.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

Q_TO_R_S = 0.032  # from the trough of the Q wave
B_TO_C_S = 0.07  # in the ICG, from the opening of the aortic valve to the fastest ejection
REMEMBERED_EVENTS = 5000  # of each kind, which is about an hour of beats

_PLANNED_AHEAD_S = 0.5  # because the waves of an event begin before its time
_AROUSAL_LAG_S = 1.5
_SLOW_AROUSAL_LAG_S = 15  # as skin temperature follows


class TrueBeat(NamedTuple):
    """One heart beat. It gives the times of Q and R (ECG), B and C (ICG), and the pulse."""

    r_s: float
    interval_s: float  # since the beat before
    pep_s: float  # the pre-ejection period
    ptt_s: float  # the pulse transit time
    pulse_height: float

    @property
    def q_s(self) -> float:
        return self.r_s - Q_TO_R_S

    @property
    def b_s(self) -> float:
        return self.q_s + self.pep_s

    @property
    def c_s(self) -> float:
        return self.b_s + B_TO_C_S

    @property
    def pulse_s(self) -> float:
        return self.r_s + self.ptt_s


class TrueResponse(NamedTuple):
    """One skin conductance response."""

    onset_s: float
    height_us: float


class TrueBlink(NamedTuple):
    """One blink, as the electrodes on the brow see it."""

    peak_s: float
    height_mv: float


@dataclass(frozen=True)
class TrueEvents:
    """The latest events, oldest first. They run up to 2 s ahead of the samples read."""

    beats: deque[TrueBeat] = field(default_factory=lambda: deque(maxlen=REMEMBERED_EVENTS))
    responses: deque[TrueResponse] = field(default_factory=lambda: deque(maxlen=REMEMBERED_EVENTS))
    blinks: deque[TrueBlink] = field(default_factory=lambda: deque(maxlen=REMEMBERED_EVENTS))


class Body:
    """One person, whose traits are drawn at random. Arousal follows engagement, from 0 to 1."""

    def __init__(self, random: np.random.Generator, engagement: float) -> None:
        self.truth = TrueEvents()
        self.arousal = self.slow_arousal = (engagement - 1) / 8
        self.resting_bpm = random.uniform(58, 76)
        self.reactivity = random.uniform(0.92, 1.08)
        self.breath_hz = random.uniform(0.22, 0.3)
        self.skin_level_us = random.uniform(2, 7)
        self.skin_degc = random.uniform(31.5, 34)
        self.muscle_tone_mv = random.uniform(0.004, 0.008)
        self.r_height_mv = random.uniform(0.8, 1.5)
        self._resting_pep_s = random.uniform(0.11, 0.13)
        self._resting_ptt_s = random.uniform(0.3, 0.36)
        self._random = random
        self._next_response_s = random.uniform(3, 20)
        self._next_blink_s = random.uniform(1, 3)
        self._last_r_s = random.uniform(-0.4, -0.2)

    def advance(self, from_s: float, until_s: float, engagement: float) -> None:
        """Move arousal towards the engagement index, and plan the events of this stretch."""
        target = self.reactivity * (engagement - 1) / 8
        self.arousal = _approached(self.arousal, target, (until_s - from_s) / _AROUSAL_LAG_S)
        self.slow_arousal = _approached(
            self.slow_arousal, target, (until_s - from_s) / _SLOW_AROUSAL_LAG_S
        )
        while self._last_r_s < until_s + _PLANNED_AHEAD_S:
            self._plan_beat()
        while self._next_response_s < until_s + _PLANNED_AHEAD_S:
            self._plan_response()
        while self._next_blink_s < until_s + _PLANNED_AHEAD_S:
            self._plan_blink()

    def _plan_beat(self) -> None:
        phase = 2 * math.pi * self._last_r_s
        # The intervals sway with blood pressure, at 0.1 Hz, and with the breath.
        sway = 0.012 * math.sin(0.1 * phase) + 0.025 * math.sin(self.breath_hz * phase)
        interval_noise, pep_noise, ptt_noise, height_noise = self._random.normal(size=4).tolist()
        interval_s = 60 / (self.resting_bpm + 30 * self.arousal)
        interval_s *= 1 + sway * (1.2 - 0.6 * self.arousal) + 0.005 * interval_noise
        self._last_r_s += interval_s
        self.truth.beats.append(
            TrueBeat(
                r_s=self._last_r_s,
                interval_s=interval_s,
                pep_s=self._resting_pep_s - 0.03 * self.arousal + 0.002 * pep_noise,
                ptt_s=self._resting_ptt_s - 0.05 * self.arousal + 0.003 * ptt_noise,
                pulse_height=60 * (1 - 0.45 * self.arousal) * (1 + 0.02 * height_noise),
            )
        )

    def _plan_response(self) -> None:
        height_us = self._random.uniform(0.1, 0.2 + 0.2 * self.arousal)
        self.truth.responses.append(TrueResponse(self._next_response_s, height_us))
        self._next_response_s += 5 + self._random.uniform(0.5, 1.5) * 16 * 0.1**self.arousal

    def _plan_blink(self) -> None:
        self.truth.blinks.append(TrueBlink(self._next_blink_s, self._random.uniform(0.08, 0.14)))
        self._next_blink_s += self._random.uniform(0.5, 1.5) * (3 + 3 * self.arousal)


def _approached(value: float, target: float, time_constants: float) -> float:
    """The value after it has approached the target exponentially for this many time constants."""
    return value + (target - value) * -math.expm1(-time_constants)
