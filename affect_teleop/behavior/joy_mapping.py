"""Which axis and button does what."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from affect_teleop.settings import require
from affect_teleop.status import Controls

BUTTONS = ("enable", "acknowledge", "estop", "close", "open")


@dataclass(frozen=True)
class JoystickSettings:
    """Indices are those of a `Joy` message; -1 leaves an optional control unused."""

    joystick: str = "gamepad"
    stamped: bool = False
    device_name: str = ""
    deadzone: float = 0.05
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
        require(0 <= self.deadzone <= 0.5, "deadzone must be from 0 to 0.5")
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


class JoyMapping:
    """Reads axes and buttons in the layout of `Joy`: forward and left are positive."""

    def __init__(self, settings: JoystickSettings) -> None:
        self._settings = settings
        self._moved_triggers: set[int] = set()
        is_ours = settings.joystick == "gamepad"
        self._frozen_after_s = settings.frozen_after_s if is_ours else settings.joy_frozen_after_s
        self._state: list[float] = []
        self._changed_at_s = 0.0

    def read(
        self, now_s: float, axes: Sequence[float], buttons: Sequence[int]
    ) -> tuple[Controls, str]:
        """The controls, and why they must not drive (empty if they may)."""
        settings = self._settings
        if (state := [*axes, *buttons]) != self._state:
            self._state, self._changed_at_s = state, now_s
        pressed = {
            name: 0 <= (index := getattr(settings, f"{name}_button")) < len(buttons)
            and bool(buttons[index])
            for name in BUTTONS
        }
        forward = self._axis(axes, settings.axis_linear) * (-1 if settings.invert_linear else 1)
        left = self._axis(axes, settings.axis_angular) * (-1 if settings.invert_angular else 1)
        lift = self._axis(axes, settings.axis_lift) if 0 <= settings.axis_lift < len(axes) else 0.0
        is_moving = forward or left or lift or pressed["open"] or pressed["close"]
        if math.isnan(forward + left + lift):
            fault = "an axis is missing or not a number: check axis_linear and axis_angular"
        elif max(settings.enable_button, settings.estop_button) >= len(buttons):
            fault = "a button is missing: check enable_button and estop_button"
        elif is_moving and 0 < self._frozen_after_s <= now_s - self._changed_at_s:
            # A wireless pad's receiver may go on reporting the last state when it is out of range.
            fault = f"nothing has changed for {self._frozen_after_s:g} s: centre the stick"
        else:
            return Controls(forward, left, lift, **pressed), ""
        return Controls(estop=pressed["estop"]), fault

    def _axis(self, axes: Sequence[float], index: int) -> float:
        if index >= len(axes) or not math.isfinite(value := axes[index]):
            return math.nan
        if index in self._settings.trigger_axes:
            # A trigger rests at +1, but reads 0, which is half pressed, until first touched.
            if value:
                self._moved_triggers.add(index)
            value = (1 - value) / 2 if index in self._moved_triggers else 0.0
        deadzone = self._settings.deadzone
        travel = (min(abs(value), 1.0) - deadzone) / (1 - deadzone)
        return math.copysign(travel, value) if travel > 0 else 0.0
