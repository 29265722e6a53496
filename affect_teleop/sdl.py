"""Import pygame from here, so that SDL is set up before it starts."""

import ctypes
import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# Otherwise a gamepad freezes, at its last position, whenever a window loses focus.
os.environ["SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS"] = "1"
# Otherwise SIGTERM becomes an event, and the process lives on.
os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message=".*pkg_resources.*")  # pygame's own use of it
    import pygame
    from pygame._sdl2 import controller

__all__ = ["controller", "device_path", "pygame", "start_mixer"]


def device_path(index: int) -> str:
    """What tells two pads of one model apart. pygame does not pass it on, so its SDL is asked.

    It is empty for a virtual pad, which only its own process sees.
    """
    path_for_index = ctypes.CDLL(vars(pygame.joystick)["__file__"]).SDL_JoystickPathForIndex
    path_for_index.restype = ctypes.c_char_p
    return os.fsdecode(path_for_index(index) or b"")


def start_mixer() -> None:
    """Raises pygame.error without a sound device, but keeps ALSA's page of complaints unprinted."""
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        pygame.mixer.init()
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
