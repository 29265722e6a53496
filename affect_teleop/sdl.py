"""Import pygame from here, so that SDL is set up before it starts."""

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

__all__ = ["pygame"]
