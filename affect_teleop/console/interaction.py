"""Turns the window's events into controls, trial commands and ratings."""

import math
from collections.abc import Callable, Iterable

from affect_teleop.console.keys import DrivingKeys, is_estop
from affect_teleop.sdl import pygame
from affect_teleop.status import KeyControls, Status
from affect_teleop.trial_status import RatingAnswer, TrialCommand, TrialStatus
from affect_teleop.ui.rating import RatingPrompt

_REPEAT_S = 0.04  # well inside the joystick node's patience
_MAX_NOTE_LENGTH = 200
_TRIAL_KEYS = {pygame.K_F2: "start", pygame.K_F3: "end", pygame.K_F4: "rate", pygame.K_m: "marker"}


class Interaction:
    def __init__(self, send: Callable[[Status], None], *, is_experimenter: bool) -> None:
        self.is_closed = False
        self.is_focused = False
        self.is_help_shown = False
        self.note: str | None = None  # while the experimenter types one
        self.rating: RatingPrompt | None = None
        self._send = send
        self._is_experimenter = is_experimenter
        self._keys = DrivingKeys()
        self._trial: TrialStatus | None = None
        self._asked: tuple[int, str] | None = None
        self._sent, self._sent_s = KeyControls(), -math.inf

    @property
    def runs_trials(self) -> bool:
        return self._is_experimenter and self._trial is not None

    def step(
        self, events: Iterable[pygame.event.Event], trial: TrialStatus | None, now_s: float
    ) -> None:
        self._follow(trial)
        for event in events:
            self._handle(event, now_s)
        controls = self._keys.controls(now_s)
        # An unfocused window lets go and then falls silent, so that two never disagree.
        if controls != self._sent or (self.is_focused and now_s - self._sent_s >= _REPEAT_S):
            self._send(controls)
            self._sent, self._sent_s = controls, now_s

    def _follow(self, trial: TrialStatus | None) -> None:
        """A question stays up until the trial has its answer, so that none is lost on the way."""
        self._trial = trial
        asked = (trial.prompt, trial.questions[0]) if trial and trial.questions else None
        if asked != self._asked:
            self._asked = asked
            self.rating = RatingPrompt(asked[1]) if asked else None
            self._keys.release_all()

    def _handle(self, event: pygame.event.Event, now_s: float) -> None:
        if event.type in (pygame.QUIT, pygame.WINDOWFOCUSLOST):
            self.is_closed |= event.type == pygame.QUIT
            self.is_focused = False
            self._keys.release_all()
        elif event.type in (pygame.WINDOWFOCUSGAINED, pygame.KEYDOWN):
            self.is_focused = True
        elif event.type == pygame.KEYUP:
            self._keys.release(event.key)

        if is_estop(event) and (self.note is None or event.key != pygame.K_SPACE):
            self._keys.press(event.key, now_s)
        elif self.note is not None and event.type == pygame.KEYDOWN:
            self._type(event, self.note)
        elif self.rating and self._asked and (answer := self.rating.handle(event)):
            self._send(RatingAnswer(self._asked[0], answer.question, answer.value))
        elif event.type == pygame.KEYDOWN:
            self._press(event.key, now_s)

    def _press(self, key: int, now_s: float) -> None:
        if key in (pygame.K_h, pygame.K_F1):
            self.is_help_shown = not self.is_help_shown
        elif self.runs_trials and key in _TRIAL_KEYS:
            self._send(TrialCommand(_TRIAL_KEYS[key]))
        elif self.runs_trials and key == pygame.K_n:
            self.note = ""
            self._keys.release_all()
        elif self.rating is None:
            self._keys.press(key, now_s)

    def _type(self, event: pygame.event.Event, note: str) -> None:
        if event.key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            if note.strip():
                self._send(TrialCommand("marker", note.strip()))
            self.note = None
        elif event.key == pygame.K_BACKSPACE:
            self.note = note[:-1]
        elif event.unicode.isprintable():
            self.note = (note + event.unicode)[:_MAX_NOTE_LENGTH]
