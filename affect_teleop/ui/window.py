"""A resizable window, and its events."""

import contextlib
import os

from affect_teleop.errors import UserError
from affect_teleop.sdl import controller, pygame
from affect_teleop.ui.canvas import LAYOUT_SIZE, Canvas

_INVISIBLE_DRIVERS = ("dummy", "offscreen")

Pixels = tuple[int, int]


def placement(
    desktops: list[Pixels], size: Pixels, seat: int | None
) -> tuple[int, Pixels, Pixels | None]:
    """The number of a window's desktop, its size, and its top left corner if that matters.

    Two windows get a desktop each if there are several, and otherwise half of the one.
    """
    desktop = seat if seat is not None and len(desktops) > 1 else 0
    width, height = desktops[desktop]
    if seat is None or len(desktops) > 1:
        return desktop, (min(size[0], width), min(size[1], height)), None
    scale = min(1.0, width // 2 / size[0], height / size[1])
    size = round(size[0] * scale), round(size[1] * scale)
    return desktop, size, (seat * (width // 2), (height - size[1]) // 2)


class Window:
    """The one window of this process. Its events include those of any gamepad.

    Of two windows that open together, one has `seat` 0 and the other 1, to keep them apart.
    """

    def __init__(self, title: str, size: Pixels = LAYOUT_SIZE, seat: int | None = None) -> None:
        # Otherwise SDL sends each frame through OpenGL, which is slow where that is emulated.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        try:
            pygame.display.init()
            desktops = pygame.display.get_desktop_sizes()
            is_invisible = pygame.display.get_driver() in _INVISIBLE_DRIVERS
            if is_invisible and "SDL_VIDEODRIVER" not in os.environ:
                raise pygame.error("no display was found")
            desktop = 0
            if not is_invisible:
                desktop, size, corner = placement(desktops, size, seat)
                if corner:
                    os.environ.setdefault("SDL_VIDEO_WINDOW_POS", f"{corner[0]},{corner[1]}")
            pygame.display.set_mode(size, pygame.RESIZABLE, display=desktop)
        except pygame.error as error:
            raise UserError(f"cannot open a window ({error}): run this on a desktop") from error
        pygame.display.set_caption(title)
        # SDL starts with text input on, and an input method then keeps letters and Space.
        pygame.key.stop_text_input()
        controller.init()
        self._gamepads: list[controller.Controller] = []

    def canvas(self) -> Canvas:
        """A canvas of the window's present size."""
        return Canvas(pygame.display.get_surface())

    def events(self) -> list[pygame.event.Event]:
        """The events since the last call."""
        events = pygame.event.get()
        for event in events:
            # A gamepad sends events only while it is held open.
            if event.type == pygame.CONTROLLERDEVICEADDED:
                with contextlib.suppress(RuntimeError):  # it is gone again
                    self._gamepads.append(controller.Controller(event.device_index))
        return events

    def close(self) -> None:
        """Close the window and release the gamepads."""
        while self._gamepads:
            self._gamepads.pop().quit()
        controller.quit()
        pygame.display.quit()
