"""A resizable window, and its events."""

import contextlib
import os

from affect_teleop.errors import UserError
from affect_teleop.sdl import pygame
from affect_teleop.ui.canvas import LAYOUT_SIZE, Canvas

_INVISIBLE_DRIVERS = ("dummy", "offscreen")


class Window:
    def __init__(self, title: str, size: tuple[int, int] = LAYOUT_SIZE) -> None:
        # Otherwise SDL sends each frame through OpenGL, which is slow where that is emulated.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        try:
            pygame.display.init()
            desktop = pygame.display.get_desktop_sizes()[0]
            is_invisible = pygame.display.get_driver() in _INVISIBLE_DRIVERS
            if is_invisible and "SDL_VIDEODRIVER" not in os.environ:
                raise pygame.error("no display was found")
            if not is_invisible:
                size = min(size[0], desktop[0]), min(size[1], desktop[1])
            pygame.display.set_mode(size, pygame.RESIZABLE)
        except pygame.error as error:
            raise UserError(f"cannot open a window ({error}): run this on a desktop") from error
        pygame.display.set_caption(title)
        pygame.joystick.init()
        self._gamepads: dict[int, pygame.joystick.JoystickType] = {}

    def canvas(self) -> Canvas:
        """At the window's present size."""
        return Canvas(pygame.display.get_surface())

    def events(self) -> list[pygame.event.Event]:
        events = pygame.event.get()
        for event in events:
            # A gamepad sends events only while it is held open.
            if event.type == pygame.JOYDEVICEADDED:
                with contextlib.suppress(pygame.error):  # it is gone again
                    gamepad = pygame.joystick.Joystick(event.device_index)
                    self._gamepads[gamepad.get_instance_id()] = gamepad
            elif event.type == pygame.JOYDEVICEREMOVED:
                self._gamepads.pop(event.instance_id, None)
        return events

    def close(self) -> None:
        self._gamepads.clear()
        pygame.joystick.quit()
        pygame.display.quit()
