"""The joystick node, with a virtual SDL gamepad that obeys JSON lines on standard input."""

import ctypes
import json
import os
import sys
from pathlib import Path

from affect_teleop.behavior.gamepad import Gamepad
from affect_teleop.nodes import joystick

Rumble = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint16, ctypes.c_uint16)


class Description(ctypes.Structure):
    """SDL_VirtualJoystickDesc."""

    _fields_ = (
        ("version_kind_axes_buttons_hats", ctypes.c_uint16 * 8),
        ("masks", ctypes.c_uint32 * 2),
        ("before_rumble", ctypes.c_void_p * 4),
        ("rumble", Rumble),
        ("after_rumble", ctypes.c_void_p * 3),
    )


@Rumble
def rumble(_, low, high):
    print("rumbling" if low or high else "still", flush=True)
    return 0


def loaded_sdl():
    lines = Path("/proc/self/maps").read_text().splitlines()
    sdl = ctypes.CDLL(next(line.split()[-1] for line in lines if "libSDL2-2" in line))
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    return sdl


class VirtualGamepad(Gamepad):
    """Orders are carried out before a poll: SDL's lock and Python's would deadlock two threads."""

    def __init__(self, name):
        super().__init__(name)
        self.sdl, self.index, self.handle = loaded_sdl(), None, None
        self.description = Description((1, 0, 6, 11, 1), rumble=rumble)
        self.state = {"pressed": [], "forward": 0.0, "left": 0.0}
        os.set_blocking(sys.stdin.fileno(), False)
        is_heard = self.sdl.SDL_GetHintBoolean(b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", 0)
        print("heard without focus" if is_heard else "needs focus", flush=True)

    def poll(self):
        if line := sys.stdin.buffer.readline():
            self.obey(json.loads(line))
        return super().poll()

    def obey(self, order):
        sdl, self.state = self.sdl, self.state | order
        if order.get("plugged") is True:
            self.index = sdl.SDL_JoystickAttachVirtualEx(ctypes.byref(self.description))
            self.handle = ctypes.c_void_p(sdl.SDL_JoystickOpen(self.index))
        elif order.get("plugged") is False:
            sdl.SDL_JoystickDetachVirtual(self.index)
            self.handle = None
        if self.handle:
            for axis, name in enumerate(("left", "forward")):
                value = min(round(-32768 * self.state[name]), 32767)
                sdl.SDL_JoystickSetVirtualAxis(self.handle, axis, ctypes.c_int16(value))
            for button in range(11):
                is_down = button in self.state["pressed"]
                sdl.SDL_JoystickSetVirtualButton(self.handle, button, is_down)


joystick.Gamepad = VirtualGamepad
joystick.main()
