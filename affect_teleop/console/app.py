"""The console without ROS: a window, what it has heard, and what its user does."""

from collections import deque
from collections.abc import Callable

from affect_teleop.console.interaction import Interaction
from affect_teleop.console.screen import FRAME_RATE_HZ, Screen
from affect_teleop.console.settings import VIEWS, ConsoleSettings
from affect_teleop.console.state import ConsoleState
from affect_teleop.sdl import pygame
from affect_teleop.status import Status
from affect_teleop.ui.window import Window


class Console:
    def __init__(self, settings: ConsoleSettings, send: Callable[[Status], None]) -> None:
        self.state = ConsoleState(settings.timeline_s)
        self.interaction = Interaction(send, is_experimenter=settings.view == "experimenter")
        self._frames_s: deque[float] = deque(maxlen=FRAME_RATE_HZ + 1)
        seat = VIEWS.index(settings.view) if settings.participant_window else None
        size = settings.width, settings.height
        self._window = Window(f"affect_teleop: {settings.view}", size, seat)
        self._screen = Screen(settings, self.interaction)

    def read_input(self, now_s: float) -> None:
        events = self._window.events()
        if any(event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED) for event in events):
            self._screen.invalidate()
        if (behavior := self.state.behavior.fresh(now_s)) and behavior.is_estopped:
            self.interaction.keys.confirm_estop()
        self.interaction.step(events, self.state.trial.fresh(now_s), now_s)

    def draw(self, now_s: float) -> None:
        self._frames_s.append(now_s)
        pygame.display.update(self._screen.draw(self._window.canvas(), self.state, now_s))

    def frame_rate_hz(self) -> float:
        frames_s = self._frames_s
        return (len(frames_s) - 1) / (frames_s[-1] - frames_s[0]) if len(frames_s) > 1 else 0.0

    def close(self) -> None:
        self._window.close()
