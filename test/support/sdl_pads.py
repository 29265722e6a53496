"""SDL's virtual joystick, posing as the gamepads whose mappings the loaded SDL holds."""

import ctypes
import functools
import itertools
import re
from pathlib import Path

from affect_teleop.sdl import pygame

Rumble = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint16, ctypes.c_uint16)

# The GUIDs under which SDL's table for Linux lists them.
XBOX_WIRED = "030000005e0400008e02000010010000"
PADS = {
    "Xbox, wired": XBOX_WIRED,
    "Xbox, Bluetooth": "050000005e040000fd02000003090000",
    "F710 set to D": "030000006d04000019c2000011010000",
    "F710 set to X": "030000006d0400001fc2000005030000",
    "PS4, older kernel": "030000004c050000c405000011010000",
    "PS4": "030000004c050000c405000011810000",
    "PS5": "050000004c050000e60c000000810000",
    "Switch Pro": "030000007e0500000920000011810000",
}
_PRODUCTS = itertools.count(1)


class Description(ctypes.Structure):
    """SDL_VirtualJoystickDesc."""

    _fields_ = (
        ("version_kind_axes_buttons_hats_vendor_product", ctypes.c_uint16 * 8),
        ("masks", ctypes.c_uint32 * 2),
        ("name", ctypes.c_char_p),
        ("before_rumble", ctypes.c_void_p * 3),
        ("rumble", Rumble),
        ("after_rumble", ctypes.c_void_p * 3),
    )


@functools.cache
def _library_path():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return next(line.split()[-1] for line in lines if "libSDL2-2" in line)


@functools.cache
def loaded_sdl():
    sdl = ctypes.CDLL(_library_path())
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    return sdl


@functools.cache
def sdl_table():
    """Each line as its GUID and bindings. Of a Nintendo pad's two, the one that goes by label."""
    lines = re.findall(rb"\0([0-9a-f]{32}),[^,\0]*,([^\0]*)", Path(_library_path()).read_bytes())
    return [(guid.decode(), text.decode()) for guid, text in lines if b"hint:!" not in text]


def bindings_of(guid):
    return dict(sdl_table())[guid]


class VirtualPad:
    """Without `bindings` it is a pad that SDL does not know."""

    def __init__(self, bindings="", name="Test pad", axes=6, buttons=17, rumble=None, product=0):
        self._sdl = sdl = loaded_sdl()
        self.bindings = dict(re.findall(r"([^,:]+):([+-]?[abh]\d[\d.]*~?)(?=,)", bindings))
        # SDL remembers mappings, so each pad is a product of its own.
        self.product = product or next(_PRODUCTS)
        if bindings:
            guid = f"ff00000055f00000{self.product.to_bytes(2, 'little').hex()}000000007600"
            line = f"{guid},{name},{re.sub('crc:[^,]*,', '', bindings)}"
            assert sdl.SDL_GameControllerAddMapping(line.encode()) >= 0, pygame.get_error()
        numbers = (1, 0, axes, buttons, 1, 0xF055, self.product)
        self._description = Description(numbers, name=name.encode(), rumble=rumble or Rumble())
        index = sdl.SDL_JoystickAttachVirtualEx(ctypes.byref(self._description))
        assert index >= 0, pygame.get_error()
        self._handle = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
        self._instance = sdl.SDL_JoystickGetDeviceInstanceID(index)
        self.release()

    @property
    def index(self):
        count = self._sdl.SDL_NumJoysticks()
        instances = [self._sdl.SDL_JoystickGetDeviceInstanceID(index) for index in range(count)]
        return instances.index(self._instance) if self._instance in instances else None

    def unplug(self):
        if self.index is not None:
            self._sdl.SDL_JoystickDetachVirtual(self.index)

    def release(self):
        for control in self.bindings:
            self.set(control, 0)

    def set(self, control, value=1):
        """By SDL's name for the control. A stick's right and down are positive."""
        binding = self.bindings[control]
        is_whole_trigger = control.endswith("trigger") and binding.startswith("a")
        self.set_own(binding, 2 * value - 1 if is_whole_trigger else value)

    def set_own(self, binding, value=1):
        """By the pad's own number, such as b3, a1~, -a2 or h0.4."""
        kind, number, bits = re.search(r"([abh])(\d+)\.?(\d*)", binding).groups()
        if kind == "b":
            self._sdl.SDL_JoystickSetVirtualButton(self._handle, int(number), int(value > 0))
        elif kind == "h":
            self._sdl.SDL_JoystickSetVirtualHat(self._handle, int(number), int(bits) * (value > 0))
        else:
            sign = -1 if binding.startswith("-") != binding.endswith("~") else 1
            position = ctypes.c_int16(min(round(32768 * sign * value), 32767))
            self._sdl.SDL_JoystickSetVirtualAxis(self._handle, int(number), position)
