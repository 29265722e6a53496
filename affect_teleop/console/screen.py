"""Lays the panels out, and draws each only as often as it needs."""

from collections.abc import Callable
from functools import partial

from affect_teleop import palette
from affect_teleop.console import interaction as keys
from affect_teleop.console import panels
from affect_teleop.console.interaction import Interaction
from affect_teleop.console.panels import draw_overlays
from affect_teleop.console.settings import ConsoleSettings
from affect_teleop.console.state import ConsoleState
from affect_teleop.console.timeline_view import draw_timeline
from affect_teleop.console.world_view import draw_world
from affect_teleop.sdl import pygame
from affect_teleop.ui import canvas as widgets
from affect_teleop.ui.canvas import CENTRE, Box, Canvas

Draw = Callable[[Canvas, Box, ConsoleState, float], None]

FRAME_RATE_HZ = 30
_GAP = 10
# Frames from one drawing of a panel to the next.
_MOVING, _LIVE, _SLOW = 1, 3, 6
_TRIAL_HELP = [("F2 F3", "start, end trial")]


class Screen:
    def __init__(self, settings: ConsoleSettings, interaction: Interaction) -> None:
        self._is_experimenter = settings.view == "experimenter"
        self._has_keys = settings.joystick == "gamepad"
        self._interaction = interaction
        self._frame = 0
        self._drawn_size = (0, 0)

    def draw(self, canvas: Canvas, state: ConsoleState, now_s: float) -> list[pygame.Rect]:
        """One frame. Gives the parts of the window that changed."""
        self._frame += 1
        is_new = canvas.surface.get_size() != self._drawn_size
        if is_new:
            self._drawn_size = canvas.surface.get_size()
            canvas.surface.fill(palette.PAGE)
        changed = []
        for turn, (box, draw, period) in enumerate(self._layout(canvas.box)):
            if is_new or (self._frame + turn) % period == 0:
                with canvas.clipped(box):
                    canvas.fill(box, palette.PAGE)
                    draw(canvas, box, state, now_s)
                changed.append(canvas.pixels(box))
        return [canvas.surface.get_rect()] if is_new else changed

    def invalidate(self) -> None:
        self._drawn_size = (0, 0)

    def _layout(self, window: Box) -> list[tuple[Box, Draw, int]]:
        header, body = window.inset(12, 0).cut_top(48)
        footer, body = body.cut_bottom(42)
        layout: list[tuple[Box, Draw, int]] = []
        if self._is_experimenter:
            side, world = body.cut_right(420, _GAP)
            timeline, world = world.cut_bottom(222, _GAP)
            behavior, side = side.cut_top(184, _GAP)
            robot, signals = side.cut_top(128, _GAP)
            layout += [(timeline, draw_timeline, _SLOW), (signals, panels.draw_signals, _LIVE)]
        else:
            strip, world = body.cut_bottom(128, _GAP)
            behavior, robot = strip.columns(2, _GAP)
        caption, world = world.cut_bottom(34, _GAP)
        return [
            *layout,
            (caption, panels.draw_caption, _LIVE),
            (header, partial(panels.draw_header, is_experimenter=self._is_experimenter), _SLOW),
            (behavior, partial(panels.draw_behavior, is_experimenter=self._is_experimenter), _LIVE),
            (robot, panels.draw_robot, _SLOW),
            (footer, self._draw_footer, _SLOW),
            (world, self._draw_world, _MOVING),
        ]

    def _draw_world(self, canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
        draw_world(canvas, box, state, now_s)
        draw_overlays(canvas, box, state, self._interaction, now_s)

    def _draw_footer(self, canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
        interaction = self._interaction
        if interaction.note is not None:
            hint, field = box.cut_right(330)
            canvas.text(f"Note: {interaction.note[-80:]}▏", field, 15)
            widgets.key_help(canvas, hint, [("Enter", "save"), ("Esc", "emergency stop")])
        elif not self._has_keys:
            text = "In this run the keys neither drive nor stop the robot"
            canvas.text(text, box, 14, palette.MUTED, align=CENTRE)
        elif state.operator.fresh(now_s) is None:
            text = "✕ Nothing is listening to the keys or the gamepad"
            canvas.text(text, box, 14, palette.RED, bold=True, align=CENTRE)
        elif not interaction.is_focused:
            text = "Click this window to use its keys, the emergency stop included"
            canvas.text(text, box, 14, bold=True, align=CENTRE)
        else:
            widgets.key_help(canvas, box, keys.HELP + _TRIAL_HELP * interaction.runs_trials)
