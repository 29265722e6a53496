"""The console as a whole: its window, the layout of its panels, and when each is drawn."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from affect_teleop import palette
from affect_teleop.console import panels
from affect_teleop.console.interaction import Interaction
from affect_teleop.console.settings import VIEWS, ConsoleSettings
from affect_teleop.console.state import ConsoleState
from affect_teleop.console.timeline_view import draw_timeline
from affect_teleop.console.world_view import draw_world
from affect_teleop.sdl import pygame
from affect_teleop.status import Status
from affect_teleop.ui.canvas import Box, Canvas
from affect_teleop.ui.window import Window

FRAME_RATE_HZ = 30

_GAP = 10  # between panels, in layout units
# The frames from one drawing of a panel to the next.
_EVERY_FRAME = 1
_OFTEN = 3
_SELDOM = 6


class _Panel(NamedTuple):
    box: Box
    draw: Callable[[Canvas, Box, ConsoleState, float], None]
    period_frames: int


class Console:
    """An open console. Fill its `state`, and call `read_input` and `draw` regularly.

    `send` is called with each control, trial command and rating that the user gives.
    """

    def __init__(self, settings: ConsoleSettings, send: Callable[[Status], None]) -> None:
        self.state = ConsoleState(settings.timeline_s)
        self.interaction = Interaction(send, is_experimenter=settings.is_experimenter)
        self._settings = settings
        seat = VIEWS.index(settings.view) if settings.participant_window else None
        size = (settings.width, settings.height)
        self._window = Window(f"affect_teleop: {settings.view}", size, seat)
        self._frame_number = 0
        self._frame_times_s: deque[float] = deque(maxlen=FRAME_RATE_HZ + 1)
        self._drawn_size: tuple[int, int] | None = None  # None when all must be drawn anew

    def read_input(self, now_s: float) -> None:
        """Act on the window's events."""
        events = self._window.events()
        if any(event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED) for event in events):
            self._drawn_size = None
        behavior = self.state.behavior.fresh(now_s)
        if behavior and behavior.is_estopped:
            self.interaction.keys.confirm_estop()
        self.interaction.step(events, self.state.trial.fresh(now_s), now_s)

    def draw(self, now_s: float) -> None:
        """Draw one frame, in which only the panels that are due are drawn again."""
        self._frame_number += 1
        self._frame_times_s.append(now_s)
        canvas = self._window.canvas()
        changed = []
        is_all_due = canvas.surface.get_size() != self._drawn_size
        if is_all_due:
            self._drawn_size = canvas.surface.get_size()
            changed.append(canvas.surface.fill(palette.PAGE))
        # The offset spreads the panels over the frames, so that no frame has them all.
        for offset, panel in enumerate(self._layout(canvas.box)):
            if is_all_due or (self._frame_number + offset) % panel.period_frames == 0:
                with canvas.clipped(panel.box):
                    canvas.fill(panel.box, palette.PAGE)
                    panel.draw(canvas, panel.box, self.state, now_s)
                changed.append(canvas.pixels(panel.box))
        pygame.display.update(changed)

    def frame_rate_hz(self) -> float:
        """The rate of the last second's frames."""
        times_s = self._frame_times_s
        if len(times_s) < 2:
            return 0.0
        return (len(times_s) - 1) / (times_s[-1] - times_s[0])

    def close(self) -> None:
        """Close the window."""
        self._window.close()

    def _layout(self, window: Box) -> list[_Panel]:
        is_experimenter = self._settings.is_experimenter
        header, body = window.inset(12, 0).cut_top(48)
        footer, body = body.cut_bottom(42)
        layout = []
        if is_experimenter:
            side, world = body.cut_right(420, _GAP)
            timeline, world = world.cut_bottom(222, _GAP)
            behavior, side = side.cut_top(184, _GAP)
            robot, signals = side.cut_top(128, _GAP)
            layout.append(_Panel(timeline, draw_timeline, _SELDOM))
            layout.append(_Panel(signals, panels.draw_signals, _OFTEN))
        else:
            strip, world = body.cut_bottom(128, _GAP)
            behavior, robot = strip.columns(2, _GAP)
        caption, world = world.cut_bottom(34, _GAP)
        draw_header = partial(panels.draw_header, is_experimenter=is_experimenter)
        draw_behavior = partial(panels.draw_behavior, is_experimenter=is_experimenter)
        draw_footer = partial(
            panels.draw_footer,
            interaction=self.interaction,
            do_keys_drive=self._settings.joystick == "gamepad",
        )
        return [
            *layout,
            _Panel(caption, panels.draw_caption, _OFTEN),
            _Panel(header, draw_header, _SELDOM),
            _Panel(behavior, draw_behavior, _OFTEN),
            _Panel(robot, panels.draw_robot, _SELDOM),
            _Panel(footer, draw_footer, _SELDOM),
            _Panel(world, self._draw_world_and_overlays, _EVERY_FRAME),
        ]

    def _draw_world_and_overlays(
        self, canvas: Canvas, box: Box, state: ConsoleState, now_s: float
    ) -> None:
        draw_world(canvas, box, state, now_s)
        panels.draw_overlays(canvas, box, state, self.interaction, now_s)
