"""The keyboard as a driving device."""

from affect_teleop.sdl import pygame
from affect_teleop.status import KeyControls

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
        self._held: set[int] = set()
        self._tapped_s: dict[str, float] = {}

    def press(self, key: int, now_s: float) -> None:
        if key in _ACTIONS:
            self._held.add(key)
            if _ACTIONS[key] in _TAPPED:
                self._tapped_s[_ACTIONS[key]] = now_s

    def release(self, key: int) -> None:
        self._held.discard(key)

    def release_all(self) -> None:
        self._held.clear()

    def controls(self, now_s: float) -> KeyControls:
        active = {_ACTIONS[key] for key in self._held}
        active |= {
            name for name, at_s in self._tapped_s.items() if now_s - at_s < _SHORTEST_PRESS_S
        }
        return KeyControls(
            forward=float(("forward" in active) - ("back" in active)),
            left=float(("left" in active) - ("right" in active)),
            lift=float(("raise" in active) - ("lower" in active)),
            enable=bool(active - _NOT_MOVEMENTS),  # a held key is its own dead-man's switch
            acknowledge="acknowledge" in active,
            estop="estop" in active,
            close="close" in active,
            open="open" in active,
        )
