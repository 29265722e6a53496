"""`doctor --map-gamepad`: writes SDL's mapping for a pad from the user's presses."""

import os
import shlex
import sys
import time
from collections.abc import Callable

from affect_teleop.errors import UserError, require
from affect_teleop.joystick.gamepad import find_devices, start_sdl
from affect_teleop.sdl import pygame

_VARIABLE = "SDL_GAMECONTROLLERCONFIG"
_POLL_S = 0.01
# These two travels of an axis lie apart, so that a trembling stick counts only once.
_PUSHED = 0.6
_RELEASED = 0.3
# SDL's name for each control, and what to ask for. SDL counts right and down as positive.
_NEEDED = {
    "a": "Press the button for acknowledge (A)",
    "b": "Press the button for the emergency stop (B)",
    "leftshoulder": "Press the button for the dead-man's switch (LB)",
    "leftx": "Push the stick to the right",
    "lefty": "Pull the stick back",
}
_OPTIONAL = {
    "x": "Press the button that closes the gripper (X)",
    "y": "Press the button that opens the gripper (Y)",
    "dpup": "Press the D-pad up",
    "dpdown": "Press the D-pad down",
    "dpleft": "Press the D-pad left",
    "dpright": "Press the D-pad right",
}
_STICK = ("leftx", "lefty")
# SDL's bit for each direction of a hat, given as its right and up.
_HAT_BITS = {(0, 1): 1, (1, 0): 2, (0, -1): 4, (-1, 0): 8}


def ask_for_mapping(device_name: str, timeout_s: float) -> str:
    """Ask for each control on standard error, and give the shell line that maps the pad."""
    start_sdl()
    devices = list(find_devices(device_name).values())
    require(bool(devices), "there is no gamepad to map: plug it in, and check device_name")
    names = ", ".join(device.get_name() for device in devices)
    require(len(devices) == 1, f"there are several gamepads ({names}): unplug all but one")
    (device,) = devices
    _say(f"Mapping {names}. Start with every control released.")
    inputs = _RawInputs(device, timeout_s)
    bindings: dict[str, str] = {}
    for control, question in (_NEEDED | _OPTIONAL).items():
        if binding := _ask(inputs, control, question, bindings):
            bindings[control] = binding
    # A comma ends a field of a mapping, and a line break ends the mapping.
    name = " ".join(names.replace(",", " ").split())
    fields = [device.get_guid(), name, *(f"{key}:{value}" for key, value in bindings.items())]
    others = os.environ.get(_VARIABLE, "").splitlines()
    kept = [line for line in others if line and not line.startswith(device.get_guid())]
    mappings = "\n".join([*kept, ",".join(fields) + ","])
    _say("Run this line, add it to ~/.profile to keep it, and try the pad with doctor:")
    return f"export {_VARIABLE}={shlex.quote(mappings)}"


def _ask(inputs: "_RawInputs", control: str, question: str, bindings: dict[str, str]) -> str:
    """Ask for one control, and give its binding, or empty text if the pad lacks it."""
    skip = ", or acknowledge if there is none" if control in _OPTIONAL else ""
    _say(f"{question}{skip}.")
    while True:
        binding = inputs.next_press()
        if skip and binding == bindings["a"]:
            return ""
        if any(_overlap(binding, other) for other in bindings.values()):
            _say("That one is in use: choose another.")
        elif control not in _STICK:
            return binding
        elif binding.startswith("+"):
            return binding.removeprefix("+")
        elif binding.startswith("-"):
            return binding.removeprefix("-") + "~"  # SDL's mark for an inverted axis
        else:
            _say("That is not a stick: try again.")


def _overlap(press: str, binding: str) -> bool:
    """Whether a press belongs to a binding. A stick is bound to both halves of its axis."""
    return binding.rstrip("~") in (press, press.lstrip("+-"))


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class _RawInputs:
    """A device's own buttons, hats and halves of axes, in the notation of SDL's mappings."""

    def __init__(self, device: pygame.joystick.JoystickType, timeout_s: float) -> None:
        self._device = device
        self._timeout_s = timeout_s
        pygame.event.get()
        self._resting_axes = [device.get_axis(index) for index in range(device.get_numaxes())]
        self._stuck = (
            self._buttons()
        )  # those that are always down, such as a switch on a flight stick

    def next_press(self) -> str:
        """Wait for a press and its release, so that one press never answers two questions."""
        self._wait_until(lambda: bool(self._held(_PUSHED)))
        press = self._held(_PUSHED)[0]
        self._wait_until(lambda: not self._held(_RELEASED))
        return press

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        end_s = time.monotonic() + self._timeout_s
        while not is_done():
            if time.monotonic() > end_s:
                raise UserError(
                    f"nothing was pressed and released for {self._timeout_s:g} s: start again "
                    "with every control released, or allow longer with --duration"
                )
            time.sleep(_POLL_S)
            is_gone = any(event.type == pygame.JOYDEVICEREMOVED for event in pygame.event.get())
            require(not is_gone, "the gamepad was unplugged: plug it in and start again")

    def _buttons(self) -> list[str]:
        count = self._device.get_numbuttons()
        return [f"b{index}" for index in range(count) if self._device.get_button(index)]

    def _held(self, threshold: float) -> list[str]:
        """All that is held. Buttons come first, since many a trigger is an axis as well."""
        device = self._device
        held = [button for button in self._buttons() if button not in self._stuck]
        for index in range(device.get_numhats()):
            right, up = map(int, device.get_hat(index))
            directions = [each for each in ((0, up), (right, 0)) if each in _HAT_BITS]
            held += [f"h{index}.{_HAT_BITS[each]}" for each in directions]
        travels = {
            index: device.get_axis(index) - rest for index, rest in enumerate(self._resting_axes)
        }
        for index in sorted(travels, key=lambda index: -abs(travels[index])):
            # A trigger rests at one end, so only its far half means that it is pulled.
            position = device.get_axis(index)
            if abs(travels[index]) > threshold and position * travels[index] > 0:
                held.append(f"{'+' if position > 0 else '-'}a{index}")
        return held
