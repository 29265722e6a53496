"""The keyboard as a driving device.

Letters follow the keyboard's layout. On a layout in another script, such as Russian, they are where
a US keyboard has them.
"""

from affect_teleop.sdl import pygame
from affect_teleop.status import KeyControls
from affect_teleop.ui.navigation import latin_key

_ACTIONS = {
    pygame.K_UP: "forward",
    pygame.K_w: "forward",
    pygame.K_DOWN: "back",
    pygame.K_s: "back",
    pygame.K_LEFT: "left",
    pygame.K_a: "left",
    pygame.K_RIGHT: "right",
    pygame.K_d: "right",
    pygame.K_RETURN: "acknowledge",
    pygame.K_KP_ENTER: "acknowledge",
    pygame.K_SPACE: "estop",
    pygame.K_ESCAPE: "estop",
    pygame.K_q: "close",
    pygame.K_e: "open",
    pygame.K_r: "raise",
    pygame.K_f: "lower",
}
_NOT_MOVEMENTS = {"acknowledge", "estop"}
# A tap of one of these is stretched over several messages, so that losing one does not lose it.
_STRETCHED_ACTIONS = {"acknowledge", "estop", "close", "open"}
_SHORTEST_PRESS_S = 0.15


def is_estop(event: pygame.event.Event) -> bool:
    """Whether this event is a press of an emergency stop key."""
    return event.type == pygame.KEYDOWN and _ACTIONS.get(event.key) == "estop"


class DrivingKeys:
    """Follows the driving keys, and gives them as the controls of a joystick.

    An emergency stop is repeated until the arbiter confirms it, so that it outlasts a restart of
    the joystick node.
    """

    def __init__(self) -> None:
        # Keys are known by their scancodes, because a change of layout changes their key codes.
        self._held_actions: dict[int, str] = {}
        self._tapped_s: dict[str, float] = {}
        self._is_estop_unconfirmed = False

    @property
    def is_any_held(self) -> bool:
        return bool(self._held_actions)

    def press(self, event: pygame.event.Event, now_s: float) -> None:
        """Take in a key press. One that is no driving key is ignored."""
        action = _ACTIONS.get(latin_key(event))
        if action is None:
            return
        self._held_actions[event.scancode] = action
        if action == "estop":
            self._is_estop_unconfirmed = True
        if action in _STRETCHED_ACTIONS:
            self._tapped_s[action] = now_s

    def release(self, event: pygame.event.Event) -> None:
        """Take in the release of a key."""
        self._held_actions.pop(event.scancode, None)

    def release_all(self) -> None:
        """Count every key as released."""
        self._held_actions.clear()

    def confirm_estop(self) -> None:
        """Stop repeating the emergency stop, because the arbiter has latched it."""
        self._is_estop_unconfirmed = False

    def controls(self, now_s: float) -> KeyControls:
        """What the keys ask for now. A held key is full stick, and its own dead-man's switch."""
        active = set(self._held_actions.values())
        for action, tapped_s in self._tapped_s.items():
            if now_s - tapped_s < _SHORTEST_PRESS_S:
                active.add(action)

        def axis(positive: str, negative: str) -> float:
            return float(positive in active) - float(negative in active)

        return KeyControls(
            forward=axis("forward", "back"),
            left=axis("left", "right"),
            lift=axis("raise", "lower"),
            enable=bool(active - _NOT_MOVEMENTS),
            acknowledge="acknowledge" in active,
            estop="estop" in active or self._is_estop_unconfirmed,
            close="close" in active,
            open="open" in active,
        )
