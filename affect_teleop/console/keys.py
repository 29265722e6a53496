"""The keyboard as a driving device."""

from affect_teleop.sdl import pygame
from affect_teleop.status import KeyControls
from affect_teleop.ui.navigation import latin_key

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
