"""The joystick node, with a virtual SDL gamepad that obeys JSON lines on standard input."""

import ctypes
import json
import sys
import threading
import time
from pathlib import Path

from affect_teleop.nodes import joystick
from affect_teleop.sdl import pygame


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
    for line in sys.stdin:
        order = json.loads(line)
        state |= order
        sdl.SDL_LockJoysticks()
        if order.get("plugged") is True:
            index = sdl.SDL_JoystickAttachVirtual(0, 6, 11, 1)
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
