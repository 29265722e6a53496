"""A scripted player with a synthetic body, who goes through a calibration as fast as it can run."""

import random
import zlib

import numpy as np

from affect_teleop.sdl import pygame
from affect_teleop.signals.synthetic import REST_INDEX, SyntheticOperator
from affect_teleop.sources.source import SampleBatch
from affect_teleop.study.games import Anagrams, Pong, solutions
from affect_teleop.study.screens import (
    AnagramScreen,
    BaselineScreen,
    CalibrationScreen,
    PongScreen,
    QuestionScreen,
)
from affect_teleop.ui.questions import QUESTIONS, SCALE

_FRAME_S = 0.125
_READING_S = 1.0
_THINKING_S_PER_LETTER = 1.2
# What the player usually feels in a condition, by the state that it aims at.
_USUAL_FEELINGS = {
    "boredom": {"engagement": 2, "anxiety": 1, "boredom": 8, "frustration": 2, "anger": 1},
    "engagement": {"engagement": 8, "anxiety": 3, "boredom": 1, "frustration": 2, "anger": 1},
    "anxiety": {"engagement": 7, "anxiety": 8, "boredom": 1, "frustration": 5, "anger": 3},
    "frustration": {"engagement": 4, "anxiety": 5, "boredom": 4, "frustration": 8, "anger": 7},
}


class RehearsalSource:
    """The signals of the synthetic operator, whose engagement the player sets."""

    label = "synthetic operator"
    is_synthetic = True
    is_live = False

    def __init__(self, seed: int) -> None:
        self._operator = SyntheticOperator(seed)
        self.set_engagement(REST_INDEX)

    def set_engagement(self, index: float) -> None:
        """Make the signals from now on those of this engagement, from 1 to 9."""
        self._operator.engagement = lambda times_s: np.full_like(times_s, index)

    def read(self, now_s: float) -> SampleBatch:
        return SampleBatch(self._operator.read(now_s), now_s)

    def close(self) -> None:
        pass


class ScriptedPlayer:
    """A `FrameClock` that never waits, and that plays and answers on each frame.

    It acts through pygame's events, as a keyboard does, so a rehearsal runs the real screens.
    """

    redraw_every_s = 30.0

    def __init__(self, person: str) -> None:
        self.source = RehearsalSource(zlib.crc32(person.encode()))
        self._rng = random.Random(person)
        self._now_s = 0.0
        self._screen: CalibrationScreen | None = None
        self._feelings = dict.fromkeys(QUESTIONS, 5)
        self._held_key: int | None = None

    def tick(self, screen: CalibrationScreen) -> float:
        """Act on the screen, and give the time of the next frame."""
        if screen is not self._screen:
            self._begin(screen)
        if isinstance(screen, AnagramScreen):
            self._solve(screen.game)
        elif isinstance(screen, PongScreen):
            self._follow_ball(screen.game)
        elif screen.shown_s >= _READING_S:
            if isinstance(screen, QuestionScreen):
                self._choose_rating(screen.prompt.question)
            _tap(pygame.K_RETURN)
        self._now_s += _FRAME_S
        return self._now_s

    def _begin(self, screen: CalibrationScreen) -> None:
        self._screen = screen
        self._hold(None)
        if isinstance(screen, AnagramScreen | PongScreen):
            for question, usual in _USUAL_FEELINGS[screen.game.rules.aim].items():
                felt = usual + self._rng.choice((-1, 0, 0, 1))
                self._feelings[question] = min(max(felt, min(SCALE)), max(SCALE))
            self.source.set_engagement(self._feelings["engagement"])
        elif isinstance(screen, BaselineScreen):
            self.source.set_engagement(REST_INDEX)

    def _solve(self, game: Anagrams) -> None:
        if not game.is_open or game.spent_s < _THINKING_S_PER_LETTER * len(game.letters):
            return
        if words := solutions(game.letters):
            next_letter = words[0][len(game.typed)]
            _tap(ord(next_letter))
        else:
            _tap(pygame.K_TAB)

    def _follow_ball(self, game: Pong) -> None:
        offset = game.ball_y - game.paddle_y
        if abs(offset) < game.rules.paddle_height / 2:
            self._hold(None)
        else:
            self._hold(pygame.K_DOWN if offset > 0 else pygame.K_UP)

    def _choose_rating(self, question: str) -> None:
        digit = str(self._feelings[question])
        _tap(ord(digit), scancode=getattr(pygame, f"KSCAN_{digit}"))

    def _hold(self, key: int | None) -> None:
        if key == self._held_key:
            return
        if self._held_key is not None:
            _post(pygame.KEYUP, self._held_key)
        if key is not None:
            _post(pygame.KEYDOWN, key)
        self._held_key = key


def _post(kind: int, key: int, scancode: int = 0) -> None:
    pygame.event.post(pygame.event.Event(kind, key=key, scancode=scancode))


def _tap(key: int, scancode: int = 0) -> None:
    _post(pygame.KEYDOWN, key, scancode)
    _post(pygame.KEYUP, key)
