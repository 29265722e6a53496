"""A scripted player and their synthetic body, on a clock that runs as fast as it can."""

import random
import zlib

import numpy as np

from affect_teleop.sdl import pygame
from affect_teleop.signals.synthetic import REST_INDEX, SyntheticOperator
from affect_teleop.sources.source import Batch
from affect_teleop.study.game_screens import AnagramScreen, PongScreen
from affect_teleop.study.games.anagrams import Anagrams, solutions
from affect_teleop.study.games.pong import Pong
from affect_teleop.study.screens import Baseline, Question, Screen
from affect_teleop.ui.questions import QUESTIONS, SCALE

_FRAME_S = 0.125
_READING_S = 1.0
_THINKING_S_PER_LETTER = 1.2
# By the state that a condition aims at: what the player feels, in the order of QUESTIONS.
_FEELINGS = {
    "boredom": (2, 1, 8, 2, 1),
    "engagement": (8, 3, 1, 2, 1),
    "anxiety": (7, 8, 1, 5, 3),
    "frustration": (4, 5, 4, 8, 7),
}


class RehearsalSource:
    label = "synthetic operator"
    is_synthetic = True
    is_live = False

    def __init__(self, seed: int) -> None:
        self._operator = SyntheticOperator(seed)
        self.feel(REST_INDEX)

    def feel(self, engagement: float) -> None:
        self._operator.engagement = lambda times_s: np.full_like(times_s, engagement)

    def read(self, now_s: float) -> Batch:
        return Batch(self._operator.read(now_s), now_s)

    def close(self) -> None:
        pass


class ScriptedPlayer:
    """A pace that also plays. It acts through pygame's events, as a person's keyboard does."""

    redraw_every_s = 30.0

    def __init__(self, person: str) -> None:
        self.source = RehearsalSource(zlib.crc32(person.encode()))
        self._rng = random.Random(person)
        self._now_s = 0.0
        self._screen: Screen | None = None
        self._feelings = dict.fromkeys(QUESTIONS, 5)
        self._held_key: int | None = None

    def tick(self, screen: Screen) -> float:
        if screen is not self._screen:
            self._meet(screen)
        if isinstance(screen, AnagramScreen):
            self._solve(screen.game)
        elif isinstance(screen, PongScreen):
            self._return_ball(screen.game)
        elif screen.shown_s >= _READING_S:
            if isinstance(screen, Question):
                self._answer(screen.prompt.question)
            _tap(pygame.K_RETURN)
        self._now_s += _FRAME_S
        return self._now_s

    def _meet(self, screen: Screen) -> None:
        self._screen = screen
        self._hold(None)
        if isinstance(screen, AnagramScreen | PongScreen):
            for question, usual in zip(QUESTIONS, _FEELINGS[screen.game.rules.aim], strict=True):
                felt = usual + self._rng.choice((-1, 0, 0, 1))
                self._feelings[question] = min(max(felt, SCALE[0]), SCALE[-1])
            self.source.feel(self._feelings["engagement"])
        elif isinstance(screen, Baseline):
            self.source.feel(REST_INDEX)

    def _solve(self, game: Anagrams) -> None:
        if not game.is_open or game.spent_s < _THINKING_S_PER_LETTER * len(game.letters):
            return
        if words := solutions(game.letters):
            _tap(ord(words[0][len(game.typed)]))
        else:
            _tap(pygame.K_TAB)

    def _return_ball(self, game: Pong) -> None:
        offset = game.ball_y - game.paddle_y
        is_level = abs(offset) < game.rules.paddle_height / 2
        self._hold(None if is_level else pygame.K_DOWN if offset > 0 else pygame.K_UP)

    def _answer(self, question: str) -> None:
        digit = str(self._feelings[question])
        _tap(ord(digit), scancode=getattr(pygame, f"KSCAN_{digit}"))

    def _hold(self, key: int | None) -> None:
        if key != self._held_key:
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
