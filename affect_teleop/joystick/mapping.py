"""The one order of axes and buttons in which every known gamepad is read.

It is that of a wired Xbox pad behind ROS's `joy_node`. Controls have the names that SDL's
game-controller mappings give them.

Which axis and button does what.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.status import Controls

BUTTON_NAMES = (
    *("a", "b", "x", "y", "leftshoulder", "rightshoulder"),
    *("back", "start", "guide", "leftstick", "rightstick"),
)
# Each of the last two axes is a pair of D-pad buttons, named here for its positive end.
AXIS_NAMES = (
    *("leftx", "lefty", "lefttrigger", "rightx", "righty", "righttrigger"),
    *("dpleft", "dpup"),
)
SDL_AXIS_COUNT = 6
SDL_BUTTON_COUNT = 15  # up to the D-pad; SDL numbers paddles and the touchpad after it


def from_sdl_order(axes: Sequence[float], buttons: Sequence[int]) -> tuple[list[float], list[int]]:
    """Takes a pad as `game_controller_node` publishes it: in SDL's order, with axes negated."""
    left_x, left_y, right_x, right_y, left_trigger, right_trigger = axes
    a, b, x, y, back, guide, start, left_stick, right_stick = buttons[:9]
    left_shoulder, right_shoulder, up, down, left, right = buttons[9:SDL_BUTTON_COUNT]
    # A pulled trigger goes from 0 to -1 there, and from +1 to -1 here.
    left_side = [left_x, left_y, 1 + 2 * left_trigger]
    right_side = [right_x, right_y, 1 + 2 * right_trigger]
    return (
        [*left_side, *right_side, left - right, up - down],
        [a, b, x, y, left_shoulder, right_shoulder, back, start, guide, left_stick, right_stick],
    )


BUTTONS = ("enable", "acknowledge", "estop", "close", "open")
BUTTON_SETTINGS = tuple(f"{name}_button" for name in BUTTONS)
AXIS_SETTINGS = ("axis_linear", "axis_angular", "axis_lift")
LAYOUTS = ("auto", "game_controller", "raw")

STICK_DEADZONE = 0.24  # XInput's figure for where a released left stick may rest: 7849 of 32767
_PROGRAM_DEADZONE = 0.05  # a program means the values that it sends
_DRIVER_FRAME = "joy"  # `joy_node`, `game_controller_node` and `joy_linux` all sign with this
# The sizes of a message, as (axes, buttons).
_XBOX_SIZE = len(AXIS_NAMES), len(BUTTON_NAMES)
_XBOX_WITH_SHARE_SIZE = 8, 12
_GAME_CONTROLLER_SIZE = SDL_AXIS_COUNT, 21


@dataclass(frozen=True)
class JoystickSettings:
    """Indices are those of a `Joy` message; -1 leaves an optional control unused.

    `layout` says whose indices they are. With `game_controller` they are an Xbox pad's, whatever
    the pad, and with `raw` the device's own. With `auto` the defaults are an Xbox pad's, and an
    index that was changed is the device's own.
    """

    joystick: str = "gamepad"
    stamped: bool = False
    scripted_driver: bool = True  # the launcher allows it only on the simulator
    device_name: str = ""
    layout: str = "auto"
    deadzone: float | None = None  # unless it is stated, it suits the device
    max_linear_mps: float = 0.5  # full stick; the launcher copies the arbiter's
    max_angular_radps: float = 1.0
    invert_linear: bool = False
    invert_angular: bool = False
    axis_linear: int = 1
    axis_angular: int = 0
    axis_lift: int = 7
    trigger_axes: tuple[int, ...] = ()
    enable_button: int = 4
    acknowledge_button: int = 0
    estop_button: int = 1
    close_button: int = 2
    open_button: int = 3
    frozen_after_s: float = 20.0
    joy_frozen_after_s: float = 0.0  # a program may hold `joy` still on purpose; a thumb cannot

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise UserError(f"there is no layout {self.layout}: {suggest(self.layout, LAYOUTS)}")
        require(
            self.deadzone is None or 0 <= self.deadzone <= 0.5, "deadzone must be from 0 to 0.5"
        )
        for name in ("frozen_after_s", "joy_frozen_after_s"):
            require(getattr(self, name) >= 0, f"{name} must be 0 (off) or more")
        require(min(self.max_linear_mps, self.max_angular_radps) > 0, "speeds must be above 0")
        needed = ("axis_linear", "axis_angular", "enable_button", "acknowledge_button")
        for name in (*needed, "estop_button"):
            require(getattr(self, name) >= 0, f"{name} cannot be left unused")
        buttons = [getattr(self, f"{name}_button") for name in BUTTONS]
        axes = [self.axis_linear, self.axis_angular, self.axis_lift]
        for kind, indices in (("button", buttons), ("axis", axes)):
            used = [index for index in indices if index >= 0]
            require(len(used) == len(set(used)), f"two controls are on the same {kind}")

    def is_moved(self, index_name: str) -> bool:
        """Whether this control is in use, and not at its default index."""
        index: int = getattr(self, index_name)
        return index >= 0 and index != getattr(JoystickSettings, index_name)


class JoyMapping:
    """Reads axes and buttons in the layout of `Joy`: forward and left are positive."""

    def __init__(self, settings: JoystickSettings) -> None:
        self._settings = settings
        self._moved_triggers: set[int] = set()
        self._is_ours = is_ours = settings.joystick == "gamepad"
        self._has_moved_buttons = any(map(settings.is_moved, BUTTON_SETTINGS))
        self._frozen_after_s = settings.frozen_after_s if is_ours else settings.joy_frozen_after_s
        self._state: list[float] = []
        self._changed_at_s = 0.0

    def read(
        self, now_s: float, axes: Sequence[float], buttons: Sequence[int], frame_id: str = ""
    ) -> tuple[Controls, str]:
        """The controls, and why they must not drive (empty if they may).

        `frame_id` is the message's, and tells a gamepad's driver from a program.
        """
        settings = self._settings
        size, is_driver = (len(axes), len(buttons)), frame_id == _DRIVER_FRAME
        layout_fault = "" if self._is_ours else self._layout_fault(size, is_driver)
        if settings.layout == "game_controller" and not (self._is_ours or layout_fault):
            axes, buttons = from_sdl_order(axes, buttons)
        deadzone = settings.deadzone
        if deadzone is None:
            is_stick = self._is_ours or is_driver or settings.layout == "game_controller"
            deadzone = STICK_DEADZONE if is_stick else _PROGRAM_DEADZONE
        if (state := [*axes, *buttons]) != self._state:
            self._state, self._changed_at_s = state, now_s
        pressed = {
            name: 0 <= (index := getattr(settings, f"{name}_button")) < len(buttons)
            and bool(buttons[index])
            for name in BUTTONS
        }
        forward = self._axis(axes, settings.axis_linear, deadzone)
        forward *= -1 if settings.invert_linear else 1
        left = self._axis(axes, settings.axis_angular, deadzone)
        left *= -1 if settings.invert_angular else 1
        has_lift = 0 <= settings.axis_lift < len(axes)
        lift = self._axis(axes, settings.axis_lift, deadzone) if has_lift else 0.0
        is_moving = forward or left or lift or pressed["open"] or pressed["close"]
        if layout_fault:
            fault = layout_fault
        elif math.isnan(forward + left + lift):
            fault = "an axis is missing or not a number: check axis_linear and axis_angular"
        elif max(settings.enable_button, settings.estop_button) >= len(buttons):
            fault = "a button is missing: check enable_button and estop_button"
        elif is_moving and 0 < self._frozen_after_s <= now_s - self._changed_at_s:
            # A wireless pad's receiver may go on reporting the last state when it is out of range.
            fault = f"nothing has changed for {self._frozen_after_s:g} s: centre the stick"
        else:
            return Controls(forward, left, lift, **pressed), ""
        return Controls(estop=pressed["estop"]), fault

    def _layout_fault(self, size: tuple[int, int], is_driver: bool) -> str:
        """A `Joy` message does not name its pad, so its size is the only sign of another layout."""
        layout = self._settings.layout
        if layout == "game_controller":
            if size == _GAME_CONTROLLER_SIZE:
                return ""
            problem = "are not game_controller_node's: start that node, or change layout"
        elif layout == "raw" or self._has_moved_buttons or size == _XBOX_SIZE:
            return ""
        elif not is_driver and (size[1] <= _XBOX_SIZE[1] or size == _XBOX_WITH_SHARE_SIZE):
            return ""  # a program may leave out what it does not use
        else:
            problem = (
                "are not a wired Xbox pad's: use game_controller_node with "
                "layout: game_controller, or check the indices and set layout: raw"
            )
        return f"{size[0]} axes and {size[1]} buttons {problem}"

    def _axis(self, axes: Sequence[float], index: int, deadzone: float) -> float:
        if index >= len(axes) or not math.isfinite(value := axes[index]):
            return math.nan
        if index in self._settings.trigger_axes:
            # A trigger rests at +1, but reads 0, which is half pressed, until first touched.
            if value:
                self._moved_triggers.add(index)
            value = (1 - value) / 2 if index in self._moved_triggers else 0.0
        travel = (min(abs(value), 1.0) - deadzone) / (1 - deadzone)
        return math.copysign(travel, value) if travel > 0 else 0.0
