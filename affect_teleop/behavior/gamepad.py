"""A gamepad through SDL, which may come and go."""

import os

from affect_teleop.sdl import pygame

_RUMBLE_MS = 600


class Gamepad:
    """Holds the first pad whose name contains `name`. Use it from one thread only."""

    def __init__(self, name: str = "") -> None:
        os.environ["SDL_VIDEODRIVER"] = "dummy"  # events need a video system, but not a window
        pygame.display.init()
        pygame.joystick.init()
        self._wanted_name = name.lower()
        self._pad: pygame.joystick.JoystickType | None = None

    @property
    def name(self) -> str:
        return self._pad.get_name() if self._pad else ""

    def poll(self) -> tuple[list[float], list[int]] | None:
        """Axes and buttons as the stock ROS driver lays them out, or None without a pad.

        A pad that was removed gives None at least once, even if another is there already.
        """
        events = pygame.event.get()
        if self._pad is None:
            self._pad = self._find()
            return None
        pad = self._pad
        for event in events:
            if event.type == pygame.JOYDEVICEREMOVED and event.instance_id == pad.get_instance_id():
                pad.quit()
                self._pad = None
                return None
        axes = [-pad.get_axis(index) for index in range(pad.get_numaxes())]
        for index in range(pad.get_numhats()):
            right, up = pad.get_hat(index)
            axes += [-right, up]
        return axes, [pad.get_button(index) for index in range(pad.get_numbuttons())]

    def rumble(self) -> None:
        if self._pad:
            self._pad.rumble(1.0, 1.0, _RUMBLE_MS)

    def _find(self) -> "pygame.joystick.JoystickType | None":
        for index in range(pygame.joystick.get_count()):
            try:
                pad = pygame.joystick.Joystick(index)
            except pygame.error:  # unplugged this instant, or not ours to open
                continue
            # Some laptops offer their accelerometer as a joystick without buttons.
            if pad.get_numbuttons() and self._wanted_name in pad.get_name().lower():
                return pad
        return None
