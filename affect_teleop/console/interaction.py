"""Turns the window's events into controls, trial commands and ratings.

The keyboard as a driving device.
"""

import math
from collections.abc import Callable, Iterable

from affect_teleop.sdl import pygame
from affect_teleop.status import KeyControls, RatingAnswer, Status, TrialCommand, TrialStatus
from affect_teleop.ui.navigation import Navigation, latin_key
from affect_teleop.ui.rating import IGNORE_INPUT_S, RatingPrompt

_ACTIONS = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), "forward"),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), "back"),
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), "left"),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), "right"),
    **dict.fromkeys((pygame.K_RETURN, pygame.K_KP_ENTER), "acknowledge"),
    **dict.fromkeys((pygame.K_SPACE, pygame.K_ESCAPE), "estop"),
    pygame.K_q: "close",
    pygame.K_e: "open",
    pygame.K_r: "raise",
    pygame.K_f: "lower",
}
_NOT_MOVEMENTS = {"acknowledge", "estop"}
_TAPPED = {*_NOT_MOVEMENTS, "close", "open"}
_SHORTEST_PRESS_S = 0.15  # a tap lasts several messages, so that losing one cannot lose the tap

HELP = [
    ("↑ ↓ ← →", "hold to drive"),
    ("Enter", "go on"),
    ("Space", "emergency stop"),
    ("Q E", "grip, release"),
    ("R F", "raise, lower"),
    ("H", "help"),
]


def is_estop(event: pygame.event.Event) -> bool:
    return event.type == pygame.KEYDOWN and _ACTIONS.get(event.key) == "estop"


class DrivingKeys:
    def __init__(self) -> None:
        # By scancode, since a change of layout gives a key's release another keycode.
        self._held: dict[int, str] = {}
        self._is_estop_unconfirmed = False
        self._tapped_s: dict[str, float] = {}

    @property
    def is_any_held(self) -> bool:
        return bool(self._held)

    def press(self, event: pygame.event.Event, now_s: float) -> None:
        if action := _ACTIONS.get(latin_key(event)):
            self._held[event.scancode] = action
            self._is_estop_unconfirmed |= action == "estop"
            if action in _TAPPED:
                self._tapped_s[action] = now_s

    def release(self, event: pygame.event.Event) -> None:
        self._held.pop(event.scancode, None)

    def confirm_estop(self) -> None:
        """Until then a press is repeated, so that it outlasts a restart of the joystick node."""
        self._is_estop_unconfirmed = False

    def release_all(self) -> None:
        self._held.clear()

    def controls(self, now_s: float) -> KeyControls:
        active = set(self._held.values())
        active |= {
            name for name, at_s in self._tapped_s.items() if now_s - at_s < _SHORTEST_PRESS_S
        }
        return KeyControls(
            forward=float(("forward" in active) - ("back" in active)),
            left=float(("left" in active) - ("right" in active)),
            lift=float(("raise" in active) - ("lower" in active)),
            enable=bool(active - _NOT_MOVEMENTS),  # a held key is its own dead-man's switch
            acknowledge="acknowledge" in active,
            estop="estop" in active or self._is_estop_unconfirmed,
            close="close" in active,
            open="open" in active,
        )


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
        self.keys = DrivingKeys()
        self._send = send
        self._is_experimenter = is_experimenter
        self._navigation = Navigation()
        self._deaf_until_s = -math.inf
        self._trial: TrialStatus | None = None
        self._asked: tuple[int, str] | None = None
        self._sent, self._sent_s = KeyControls(), -math.inf

    @property
    def runs_trials(self) -> bool:
        return self._is_experimenter and self._trial is not None

    def step(
        self, events: Iterable[pygame.event.Event], trial: TrialStatus | None, now_s: float
    ) -> None:
        self._follow(trial, now_s)
        for event in events:
            self._handle(event, now_s)
        controls = self.keys.controls(now_s)
        # Or a screen lock could take the keyboard, and a key's release with it: SDL never says so.
        pygame.event.set_keyboard_grab(self.keys.is_any_held)
        # An unfocused window lets go and then falls silent, so that two never disagree.
        is_repeated = self.is_focused or controls.estop
        if controls != self._sent or (is_repeated and now_s - self._sent_s >= _REPEAT_S):
            self._send(controls)
            self._sent, self._sent_s = controls, now_s

    def _follow(self, trial: TrialStatus | None, now_s: float) -> None:
        """A question stays up until the trial has its answer, so that none is lost on the way."""
        self._trial = trial
        asked = (trial.prompt, trial.questions[0]) if trial and trial.questions else None
        if asked != self._asked:
            if self._asked is None:
                self._deaf_until_s = now_s + IGNORE_INPUT_S
            self._asked = asked
            self.rating = RatingPrompt(asked[1]) if asked else None
            self.keys.release_all()

    def _handle(self, event: pygame.event.Event, now_s: float) -> None:
        if event.type in (pygame.QUIT, pygame.WINDOWFOCUSLOST):
            self.is_closed |= event.type == pygame.QUIT
            self.is_focused = False
            self.keys.release_all()
        elif event.type in (pygame.WINDOWFOCUSGAINED, pygame.KEYDOWN):
            self.is_focused = True
        elif event.type == pygame.KEYUP:
            self.keys.release(event)

        gesture = self._navigation.read(event)
        rating = self.rating if now_s >= self._deaf_until_s else None
        if is_estop(event) and (self.note is None or event.key != pygame.K_SPACE):
            self.keys.press(event, now_s)
        elif self.note is not None and event.type in (pygame.KEYDOWN, pygame.TEXTINPUT):
            self._type(event, self.note)
        elif rating and self._asked and (answer := rating.handle(event, gesture)):
            self._send(RatingAnswer(self._asked[0], answer.question, answer.value))
        elif event.type == pygame.KEYDOWN:
            self._press(event, now_s)

    def _press(self, event: pygame.event.Event, now_s: float) -> None:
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

    def _type(self, event: pygame.event.Event, note: str) -> None:
        if event.type == pygame.TEXTINPUT:
            self.note = (note + event.text)[:_MAX_NOTE_LENGTH]
        elif event.key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            if note.strip():
                self._send(TrialCommand("marker", note.strip()))
            self.note = None
            pygame.key.stop_text_input()
        elif event.key == pygame.K_BACKSPACE:
            self.note = note[:-1]
