"""The gamepad part of `doctor`: which pads can drive, and what each press on one would do."""

import time
from collections.abc import Iterator
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.graph.configuration import Configuration
from affect_teleop.joystick.gamepad import Gamepad, GamepadReader, PadState, find_devices, start_sdl
from affect_teleop.joystick.mapping import JoyMapping, JoystickSettings

_POLL_S = 0.01
_PUSHED = 0.5  # how far an axis must move from where it was at first
_BUTTON_ACTIONS = {
    "enable": "dead-man's switch",
    "acknowledge": "acknowledge",
    "estop": "emergency stop",
    "close": "close the gripper",
    "open": "open the gripper",
}
# In the order of the Xbox layout.
_BUTTON_LABELS = (
    *("A", "B", "X", "Y", "LB", "RB"),
    *("Back", "Start", "Guide", "left stick click", "right stick click"),
)
_AXIS_LABELS = (
    *("left stick", "left stick", "LT", "right stick", "right stick", "RT"),
    *("D-pad", "D-pad"),
)


def joystick_settings(config: Path | None, namespace: str) -> JoystickSettings:
    """The settings with which the joystick node would read a gamepad under this parameter file."""
    if config is None:
        return JoystickSettings()
    typed = {"config": str(config), "namespace": namespace}
    settings: JoystickSettings = Configuration(typed).settings("joystick", joystick="gamepad")
    return settings


def describe(settings: JoystickSettings) -> list[str]:
    """Give a line for each pad, which says whether it can drive."""
    start_sdl()
    lines = []
    for index, device in find_devices("").items():
        try:
            is_raw = Gamepad(index, device, settings).is_raw
            state = "read by its own numbers" if is_raw else "known to SDL"
        except UserError as error:
            state = f"cannot drive: {error}"
        lines.append(f"{device.get_name()}: {state}")
    return lines or ["none: plug one in, or drive with the console's keys"]


def show_presses(settings: JoystickSettings, duration_s: float) -> None:
    """Print what each press does on the pad that would drive, if there is one."""
    gamepad = GamepadReader(settings)
    gamepad.poll()  # the first poll only finds the pad
    state = gamepad.poll()
    if state is None or gamepad.pad is None:
        return
    print(f"\nTry each control of {gamepad.name} for {duration_s:g} s; nothing moves.", flush=True)
    resting_axes, _ = state
    namer = _PressNamer(settings, resting_axes, is_raw=gamepad.pad.is_raw)
    if not namer.is_centred(state):
        print("  The stick is off centre and would not arm: let go of it, or raise deadzone.")
    shown: list[str] = []
    end_s = time.monotonic() + duration_s
    while time.monotonic() < end_s:
        if (state := gamepad.poll()) is None:
            print("  The gamepad was unplugged.")
            return
        held = list(namer.held(state))
        for line in held:
            if line not in shown:
                print(f"  {line}", flush=True)
        shown = held
        time.sleep(_POLL_S)


class _PressNamer:
    """Names what is held on a pad, by passing it through the joystick node's own mapping."""

    def __init__(
        self, settings: JoystickSettings, resting_axes: list[float], *, is_raw: bool
    ) -> None:
        self._settings = settings
        self._mapping = JoyMapping(settings)
        self._resting_axes = resting_axes
        self._is_raw = is_raw

    def is_centred(self, state: PadState) -> bool:
        controls, _ = self._mapping.read(0.0, *state)
        return not (controls.forward or controls.left)

    def held(self, state: PadState) -> Iterator[str]:
        """Give a line for each control that is held."""
        settings = self._settings
        axes, buttons = state
        # With time standing still, a held stick is never taken for a frozen one.
        controls, reason = self._mapping.read(0.0, axes, buttons)
        if reason:
            yield f"It cannot drive: {reason}."
        actions = {index: _BUTTON_ACTIONS[name] for name, index in settings.button_indices.items()}
        for index, is_down in enumerate(buttons):
            if is_down:
                label = self._label("button", index, _BUTTON_LABELS)
                yield f"{label}: {actions.get(index, 'nothing')}"
        motions = {
            settings.axis_linear: (controls.forward, "drive forward", "drive backward"),
            settings.axis_angular: (controls.left, "turn left", "turn right"),
            settings.axis_lift: (controls.lift, "raise the gripper", "lower the gripper"),
        }
        for index, (position, rest) in enumerate(zip(axes, self._resting_axes, strict=True)):
            label = self._label("axis", index, _AXIS_LABELS)
            if index in motions and not reason:
                value, positive, negative = motions[index]
                if value:
                    yield f"{label}: {positive if value > 0 else negative}"
            elif abs(position - rest) > _PUSHED:
                yield f"{label}: nothing"

    def _label(self, kind: str, index: int, labels: tuple[str, ...]) -> str:
        return f"{kind} {index}" if self._is_raw else f"{kind} {index} ({labels[index]})"
