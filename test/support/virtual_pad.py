"""The joystick node, with a virtual SDL gamepad that obeys JSON lines on standard input."""

import ctypes
import json
import sys
import threading
import time
from pathlib import Path

from affect_teleop.nodes import joystick
from affect_teleop.sdl import pygame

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


def obey():
    while not pygame.joystick.get_init():
        time.sleep(0.01)
    sdl, index, pad = loaded_sdl(), None, None
    state = {"pressed": [], "forward": 0.0, "left": 0.0}
    description = Description((1, 0, 6, 11, 1), rumble=rumble)
    is_heard = sdl.SDL_GetHintBoolean(b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", 0)
    print("heard without focus" if is_heard else "needs focus", flush=True)
    for line in sys.stdin:
        order = json.loads(line)
        state |= order
        sdl.SDL_LockJoysticks()
        if order.get("plugged") is True:
            index = sdl.SDL_JoystickAttachVirtualEx(ctypes.byref(description))
            pad = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
        elif order.get("plugged") is False:
            sdl.SDL_JoystickDetachVirtual(index)
            pad = None
        if pad:
            for axis, name in enumerate(("left", "forward")):
                value = ctypes.c_int16(max(min(round(-32768 * state[name]), 32767), -32768))
                sdl.SDL_JoystickSetVirtualAxis(pad, axis, value)
            for button in range(11):
                sdl.SDL_JoystickSetVirtualButton(pad, button, button in state["pressed"])
        sdl.SDL_UnlockJoysticks()


threading.Thread(target=obey, daemon=True).start()
joystick.main()
