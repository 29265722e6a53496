"""Keyboard and gamepad events as the same few gestures.

A gamepad is read through SDL's mapping, so one that SDL does not know makes no gesture.
"""

from enum import Enum, auto

from affect_teleop.sdl import pygame

_PUSHED, _RELEASED = 0.6, 0.3  # apart, so that a trembling stick counts once
_FULL_AXIS = 32767


class Gesture(Enum):
    LEFT = auto()
    RIGHT = auto()
    UP = auto()
    DOWN = auto()
    CONFIRM = auto()


_KEYS = {
    pygame.K_LEFT: Gesture.LEFT,
    pygame.K_RIGHT: Gesture.RIGHT,
    pygame.K_UP: Gesture.UP,
    pygame.K_DOWN: Gesture.DOWN,
    pygame.K_RETURN: Gesture.CONFIRM,
    pygame.K_KP_ENTER: Gesture.CONFIRM,
}
_BUTTONS = {
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: Gesture.LEFT,
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: Gesture.RIGHT,
    pygame.CONTROLLER_BUTTON_DPAD_UP: Gesture.UP,
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: Gesture.DOWN,
    pygame.CONTROLLER_BUTTON_A: Gesture.CONFIRM,
}
_AXES = {
    pygame.CONTROLLER_AXIS_LEFTX: (Gesture.LEFT, Gesture.RIGHT),
    pygame.CONTROLLER_AXIS_LEFTY: (Gesture.UP, Gesture.DOWN),
}


def latin_key(event: pygame.event.Event) -> int:
    """The event's key. On a layout in another script, the Latin letter that shares its cap."""
    is_foreign_letter = event.key > pygame.K_DELETE and (
        pygame.KSCAN_A <= event.scancode <= pygame.KSCAN_Z
    )
    key: int = pygame.K_a + event.scancode - pygame.KSCAN_A if is_foreign_letter else event.key
    return key


class Navigation:
    """One reads all of a window's events, so that a stick held since before begins nothing."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, int], Gesture] = {}  # by the key, button or axis that holds it

    def is_held(self, gesture: Gesture) -> bool:
        return gesture in self._held.values()

    def read(self, event: pygame.event.Event) -> Gesture | None:
        """The gesture that this event begins."""
        if event.type in (pygame.KEYDOWN, pygame.KEYUP):
            is_down = event.type == pygame.KEYDOWN
            return self._hold(("key", event.key), _KEYS.get(event.key) if is_down else None)
        if event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
            is_down = event.type == pygame.CONTROLLERBUTTONDOWN
            gesture = _BUTTONS.get(event.button) if is_down else None
            # A D-pad that rolls into a corner must not also skip the question or move the choice.
            is_corner = any(
                kind == "button" and held is not Gesture.CONFIRM
                for (kind, _), held in self._held.items()
            )
            begun = self._hold(("button", event.button), gesture)
            return None if is_corner and begun is not Gesture.CONFIRM else begun
        if event.type == pygame.CONTROLLERAXISMOTION and event.axis in _AXES:
            if abs(event.value) >= _PUSHED * _FULL_AXIS:
                return self._hold(("axis", event.axis), _AXES[event.axis][event.value > 0])
            if abs(event.value) <= _RELEASED * _FULL_AXIS:
                return self._hold(("axis", event.axis), None)
        if event.type in (pygame.WINDOWFOCUSLOST, pygame.CONTROLLERDEVICEREMOVED):
            self._held.clear()
        return None

    def _hold(self, control: tuple[str, int], gesture: Gesture | None) -> Gesture | None:
        before = self._held.pop(control, None)
        if gesture is not None:
            self._held[control] = gesture
        return gesture if gesture is not before else None
