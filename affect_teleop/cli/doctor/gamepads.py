"""The gamepads that `doctor` finds, and what each press on one would do."""

import time
from collections.abc import Iterator
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.joystick.gamepad import Gamepad, Pad, PadState, find_devices, start_sdl
from affect_teleop.joystick.mapping import BUTTONS, JoyMapping, JoystickSettings

_POLL_S = 0.01
_PUSHED = 0.5  # of an axis, counted from where it was at first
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
    """As the joystick node would have them, if it read the gamepad itself."""
    if config is None:
        return JoystickSettings()
    from affect_teleop.graph.configuration import Configuration

    typed = {"config": str(config), "namespace": namespace}
    settings: JoystickSettings = Configuration(typed).settings("joystick", joystick="gamepad")
    return settings


def describe(settings: JoystickSettings) -> list[str]:
    """A line for each pad, which says whether it can drive."""
    start_sdl()
    lines = []
    for index, device in find_devices("").items():
        try:
            is_raw = Pad(index, device, settings).is_raw
            verdict = "read by its own numbers" if is_raw else "known to SDL"
        except UserError as error:
            verdict = f"cannot drive: {error}"
        lines.append(f"{device.get_name()}: {verdict}")
    return lines or ["none: plug one in, or drive with the console's keys"]


def show_presses(settings: JoystickSettings, duration_s: float) -> None:
    """Watches the pad that would drive, if there is one."""
    gamepad = Gamepad(settings)
    gamepad.poll()
    state = gamepad.poll()
    if state is None or gamepad.pad is None:
        return
    print(f"\nTry each control of {gamepad.name} for {duration_s:g} s; nothing moves.", flush=True)
    controls = _Controls(settings, state[0], is_raw=gamepad.pad.is_raw)
    if not controls.is_centred(state):
        print("  The stick is off centre and would not arm: let go of it, or raise deadzone.")
    shown: list[str] = []
    end_s = time.monotonic() + duration_s
    while time.monotonic() < end_s:
        if (state := gamepad.poll()) is None:
            print("  The gamepad was unplugged.")
            return
        held = list(controls.held(state))
        for line in held:
            if line not in shown:
                print(f"  {line}", flush=True)
        shown = held
        time.sleep(_POLL_S)


class _Controls:
    """Names what is held on a pad, by passing it through the joystick node's own mapping."""

    def __init__(self, settings: JoystickSettings, rest: list[float], *, is_raw: bool) -> None:
        self._settings = settings
        self._mapping = JoyMapping(settings)
        self._rest = rest
        self._is_raw = is_raw

    def is_centred(self, state: PadState) -> bool:
        controls, _ = self._mapping.read(0.0, *state)
        return not (controls.forward or controls.left)

    def held(self, state: PadState) -> Iterator[str]:
        settings, (axes, buttons) = self._settings, state
        # With time standing still, a held stick is never taken for a frozen one.
        controls, fault = self._mapping.read(0.0, axes, buttons)
        if fault:
            yield f"It cannot drive: {fault}."
        actions = {getattr(settings, f"{name}_button"): _BUTTON_ACTIONS[name] for name in BUTTONS}
        for index, is_down in enumerate(buttons):
            if is_down:
                label = self._label("button", index, _BUTTON_LABELS)
                yield f"{label}: {actions.get(index, 'nothing')}"
        motions = {
            settings.axis_linear: (controls.forward, "drive forward", "drive backward"),
            settings.axis_angular: (controls.left, "turn left", "turn right"),
            settings.axis_lift: (controls.lift, "raise the gripper", "lower the gripper"),
        }
        for index, (position, rest) in enumerate(zip(axes, self._rest, strict=True)):
            label = self._label("axis", index, _AXIS_LABELS)
            if index in motions and not fault:
                value, positive, negative = motions[index]
                if value:
                    yield f"{label}: {positive if value > 0 else negative}"
            elif abs(position - rest) > _PUSHED:
                yield f"{label}: nothing"

    def _label(self, kind: str, index: int, labels: tuple[str, ...]) -> str:
        return f"{kind} {index}" if self._is_raw else f"{kind} {index} ({labels[index]})"
