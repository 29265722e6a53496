"""Turns the window's events into controls, trial commands and ratings."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from affect_teleop.console.keys import DrivingKeys, is_estop
from affect_teleop.sdl import pygame
from affect_teleop.status import KeyControls, RatingAnswer, Status, TrialCommand, TrialStatus
from affect_teleop.ui.navigation import Navigation, latin_key
from affect_teleop.ui.rating import IGNORE_INPUT_S, RatingPrompt

_REPEAT_S = 0.04  # of the controls, well within the joystick node's timeout
_MAX_NOTE_LENGTH = 200
_TRIAL_KEYS = {pygame.K_F2: "start", pygame.K_F3: "end", pygame.K_F4: "rate", pygame.K_m: "marker"}


class _Question(NamedTuple):
    prompt: int
    name: str


class Interaction:
    """Decides what each event is for, and sends the result.

    The emergency stop comes first, then a note that is being typed, then a rating prompt, and last
    the other keys.

    Attributes
    ----------
    note
        What the experimenter has typed of a note so far, or None while they type none.
    rating
        The question that is on the screen, if any.
    """

    def __init__(self, send: Callable[[Status], None], *, is_experimenter: bool) -> None:
        self.is_closed = False
        self.is_focused = False
        self.is_help_shown = False
        self.note: str | None = None
        self.rating: RatingPrompt | None = None
        self.keys = DrivingKeys()
        self._send = send
        self._is_experimenter = is_experimenter
        self._navigation = Navigation()
        self._trial: TrialStatus | None = None
        self._question: _Question | None = None
        self._takes_ratings_from_s = -math.inf
        self._sent_controls = KeyControls()
        self._sent_s = -math.inf

    @property
    def runs_trials(self) -> bool:
        """Whether the trial keys work, as they do in the experimenter's view of a recorded run."""
        return self._is_experimenter and self._trial is not None

    def step(
        self, events: Iterable[pygame.event.Event], trial: TrialStatus | None, now_s: float
    ) -> None:
        """Act on these events. `trial` is the current status of the trials, if there is one."""
        self._follow_trial(trial, now_s)
        for event in events:
            self._follow_focus_and_releases(event)
            self._dispatch(event, now_s)
        # Without the grab, a screen lock could swallow a key's release, and SDL would never say so.
        pygame.event.set_keyboard_grab(self.keys.is_any_held)
        self._send_controls(now_s)

    def _send_controls(self, now_s: float) -> None:
        controls = self.keys.controls(now_s)
        # A window without the focus lets go and then falls silent, so that two never disagree.
        is_repeated = self.is_focused or controls.estop
        if controls != self._sent_controls or (is_repeated and now_s - self._sent_s >= _REPEAT_S):
            self._send(controls)
            self._sent_controls = controls
            self._sent_s = now_s

    def _follow_trial(self, trial: TrialStatus | None, now_s: float) -> None:
        # A question stays up until the trials node has its answer, so that none is lost on the way.
        self._trial = trial
        question = None
        if trial and trial.questions:
            question = _Question(trial.prompt, trial.questions[0])
        if question == self._question:
            return
        if self._question is None:
            self._takes_ratings_from_s = now_s + IGNORE_INPUT_S
        self._question = question
        self.rating = RatingPrompt(question.name) if question else None
        self.keys.release_all()

    def _follow_focus_and_releases(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self.is_closed = True
        if event.type in (pygame.QUIT, pygame.WINDOWFOCUSLOST):
            self.is_focused = False
            self.keys.release_all()
        elif event.type in (pygame.WINDOWFOCUSGAINED, pygame.KEYDOWN):
            self.is_focused = True
        elif event.type == pygame.KEYUP:
            self.keys.release(event)

    def _dispatch(self, event: pygame.event.Event, now_s: float) -> None:
        gesture = self._navigation.read(event)
        rating = self.rating if now_s >= self._takes_ratings_from_s else None
        # In a note, Space is text, and only Esc is the emergency stop.
        if is_estop(event) and (self.note is None or event.key != pygame.K_SPACE):
            self.keys.press(event, now_s)
        elif self.note is not None and event.type in (pygame.KEYDOWN, pygame.TEXTINPUT):
            self._type_note(event, self.note)
        elif rating and self._question and (choice := rating.handle(event, gesture)):
            self._send(RatingAnswer(self._question.prompt, choice.question, choice.value))
        elif event.type == pygame.KEYDOWN:
            self._press_key(event, now_s)

    def _press_key(self, event: pygame.event.Event, now_s: float) -> None:
        key = latin_key(event)
        if key in (pygame.K_h, pygame.K_F1):
            self.is_help_shown = not self.is_help_shown
        elif self.runs_trials and key in _TRIAL_KEYS:
            self._send(TrialCommand(_TRIAL_KEYS[key]))
        elif self.runs_trials and key == pygame.K_n:
            self.note = ""
            pygame.key.start_text_input()
            self.keys.release_all()
        elif self.rating is None:
            self.keys.press(event, now_s)

    def _type_note(self, event: pygame.event.Event, note: str) -> None:
        if event.type == pygame.TEXTINPUT:
            self.note = (note + event.text)[:_MAX_NOTE_LENGTH]
        elif event.key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            if note.strip():
                self._send(TrialCommand("marker", note.strip()))
            self.note = None
            pygame.key.stop_text_input()
        elif event.key == pygame.K_BACKSPACE:
            self.note = note[:-1]
