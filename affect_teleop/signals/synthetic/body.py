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
B_TO_C_S = 0.07
LEAD_S = 0.5  # events are planned this far ahead, as their waves begin before their marks
REMEMBERED_EVENTS = 5000  # of each kind: about an hour of beats


class Beat(NamedTuple):
    r_s: float
    interval_s: float  # since the beat before
    pep_s: float
    ptt_s: float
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


class Response(NamedTuple):
    onset_s: float
    height_us: float


class Blink(NamedTuple):
    peak_s: float
    height_mv: float


@dataclass(frozen=True)
class Truth:
    """The latest events, oldest first. They run up to 2 s ahead of the samples read."""

    beats: deque[Beat] = field(default_factory=lambda: deque(maxlen=REMEMBERED_EVENTS))
    responses: deque[Response] = field(default_factory=lambda: deque(maxlen=REMEMBERED_EVENTS))
    blinks: deque[Blink] = field(default_factory=lambda: deque(maxlen=REMEMBERED_EVENTS))


class Body:
    """One person, drawn from the generator. Arousal runs from 0 to 1 and follows engagement."""

    def __init__(self, random: np.random.Generator, arousal: float) -> None:
        self.truth = Truth()
        self.arousal = self.slow_arousal = arousal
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

    def live(self, from_s: float, until_s: float, engagement: float) -> None:
        """Move arousal towards the engagement index, and plan the events of this stretch."""
        target = self.reactivity * (engagement - 1) / 8
        self.arousal += (target - self.arousal) * -math.expm1((from_s - until_s) / 1.5)
        self.slow_arousal += (target - self.slow_arousal) * -math.expm1((from_s - until_s) / 15)
        while self._last_r_s < until_s + LEAD_S:
            self._beat()
        while self._next_response_s < until_s + LEAD_S:
            self._respond()
        while self._next_blink_s < until_s + LEAD_S:
            self._blink()

    def _beat(self) -> None:
        phase = 2 * math.pi * self._last_r_s
        sway = 0.012 * math.sin(0.1 * phase) + 0.025 * math.sin(self.breath_hz * phase)
        jitter = self._random.normal(size=4).tolist()
        interval_s = 60 / (self.resting_bpm + 30 * self.arousal)
        interval_s *= 1 + sway * (1.2 - 0.6 * self.arousal) + 0.005 * jitter[0]
        self._last_r_s += interval_s
        self.truth.beats.append(
            Beat(
                r_s=self._last_r_s,
                interval_s=interval_s,
                pep_s=self._resting_pep_s - 0.03 * self.arousal + 0.002 * jitter[1],
                ptt_s=self._resting_ptt_s - 0.05 * self.arousal + 0.003 * jitter[2],
                pulse_height=60 * (1 - 0.45 * self.arousal) * (1 + 0.02 * jitter[3]),
            )
        )

    def _respond(self) -> None:
        height_us = self._random.uniform(0.1, 0.2 + 0.2 * self.arousal)
        self.truth.responses.append(Response(self._next_response_s, height_us))
        self._next_response_s += 5 + self._random.uniform(0.5, 1.5) * 16 * 0.1**self.arousal

    def _blink(self) -> None:
        self.truth.blinks.append(Blink(self._next_blink_s, self._random.uniform(0.08, 0.14)))
        self._next_blink_s += self._random.uniform(0.5, 1.5) * (3 + 3 * self.arousal)
