import ctypes
from contextlib import closing
from pathlib import Path

import pytest

from affect_teleop.sdl import pygame
from affect_teleop.ui.navigation import Navigation
from affect_teleop.ui.rating import Answer, RatingPrompt
from affect_teleop.ui.window import Window

Event = pygame.event.Event
CONFIRM = [Event(pygame.JOYBUTTONDOWN, button=0)]


def key(name):
    codes = {
        "key": getattr(pygame, f"K_{name}", 0),
        "scancode": getattr(pygame, f"KSCAN_{name}"),
    }
    return [Event(pygame.KEYDOWN, **codes), Event(pygame.KEYUP, **codes)]


def hat(x, y):
    return [Event(pygame.JOYHATMOTION, hat=0, value=value) for value in ((x, y), (0, 0))]


def stick(*values):
    return [Event(pygame.JOYAXISMOTION, axis=0, value=value) for value in values]


def answers(events):
    prompt, navigation = RatingPrompt("engagement"), Navigation()
    return [answer for each in events if (answer := prompt.handle(each, navigation.read(each)))]


@pytest.mark.parametrize(
    ("events", "value"),
    [
        (key("3") + key("RETURN"), 3),
        (key("3") + key("KP_9") + key("KP_ENTER"), 9),
        (key("LEFT") * 3 + key("RETURN"), 3),
        (key("8") + key("RIGHT") * 4 + key("RETURN"), 9),
        (key("4") + key("DOWN") + key("RETURN"), None),
        (hat(1, 0) * 2 + CONFIRM, 6),
        (hat(0, -1) + CONFIRM, None),
        (hat(0, -1) + hat(0, 1) + CONFIRM, 5),
        (stick(-0.7, -0.55, -0.9, -0.1, -1.0) + CONFIRM, 4),
    ],
)
def test_keyboard_and_gamepad_reach_every_answer(events, value):
    assert answers(events) == [Answer("engagement", value)]


def test_nothing_is_answered_by_default():
    assert answers(key("RETURN") + CONFIRM + key("0") + key("RETURN") + key("5")) == []


def test_a_gamepad_plugged_in_later_is_heard():
    with closing(Window("rating")) as window:
        maps = Path("/proc/self/maps").read_text().split()
        sdl = ctypes.CDLL(next(word for word in maps if "libSDL2-2" in word))
        sdl.SDL_JoystickFromInstanceID.restype = ctypes.c_void_p
        index = sdl.SDL_JoystickAttachVirtual(0, 2, 4, 1)
        events = window.events()
        # Found only if the window has opened it.
        pad = sdl.SDL_JoystickFromInstanceID(sdl.SDL_JoystickGetDeviceInstanceID(index))
        for hat_bits in (pygame.HAT_RIGHT, pygame.HAT_CENTERED) * 3:
            sdl.SDL_JoystickSetVirtualHat(ctypes.c_void_p(pad), 0, hat_bits)
            events += window.events()
        sdl.SDL_JoystickSetVirtualButton(ctypes.c_void_p(pad), 0, 1)
        assert answers(events + window.events()) == [Answer("engagement", 7)]
