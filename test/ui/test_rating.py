from contextlib import closing

import pytest

from affect_teleop.sdl import pygame
from affect_teleop.ui.rating import RatingChoice, RatingPrompt
from affect_teleop.ui.window import Navigation, Window
from support.sdl_pads import PADS, VirtualPad, bindings_of

Event = pygame.event.Event


def key(name):
    codes = {
        "key": getattr(pygame, f"K_{name}", 0),
        "scancode": getattr(pygame, f"KSCAN_{name}"),
    }
    return [Event(pygame.KEYDOWN, **codes), Event(pygame.KEYUP, **codes)]


def press(*names):
    """These buttons go down in turn, and are then released."""
    buttons = [getattr(pygame, f"CONTROLLER_BUTTON_{name}") for name in names]
    kinds = pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP
    return [Event(kind, button=button) for kind in kinds for button in buttons]


def stick(*values):
    return [Event(pygame.CONTROLLERAXISMOTION, axis=0, value=32767 * value) for value in values]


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
        (press("DPAD_RIGHT") * 2 + press("A"), 6),
        (press("DPAD_DOWN") + press("A"), None),
        (press("DPAD_DOWN") + press("DPAD_UP") + press("A"), 5),
        (press("DPAD_RIGHT", "DPAD_DOWN") + press("A"), 5),
        (stick(-0.7, -0.55, -0.9, -0.1, -1.0) + press("A"), 4),
    ],
)
def test_keyboard_and_gamepad_reach_every_answer(events, value):
    assert answers(events) == [RatingChoice("engagement", value)]


def test_nothing_is_answered_by_default():
    assert answers(key("RETURN") + press("A") + key("0") + key("RETURN") + key("5")) == []


@pytest.mark.parametrize("model", PADS)
def test_a_gamepad_plugged_in_later_confirms_with_a_and_not_with_another_button(model):
    with closing(Window("rating")) as window:
        pad = VirtualPad(bindings_of(PADS[model]))
        events = window.events()
        for control in ("dpright", "b", "x", "dpright", "leftx", "a"):
            for value in (1, 0):
                pad.set(control, value)
                events += window.events()
        pad.unplug()
        assert answers(events + window.events()) == [RatingChoice("engagement", 7)]
