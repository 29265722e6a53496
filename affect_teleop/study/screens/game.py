"""What the screens of both games share."""

from affect_teleop.study.monitor import Monitor
from affect_teleop.study.screens.screen import Screen


class GameScreen(Screen):
    """It shows no clock and no name of the condition, since either would colour the ratings."""

    title: str
    instructions: str

    def __init__(self, monitor: Monitor, duration_s: float) -> None:
        self._monitor, self._duration_s = monitor, duration_s

    def step(self, elapsed_s: float) -> None:
        super().step(elapsed_s)
        self.is_done = self.shown_s >= self._duration_s or self._monitor.is_lost
