"""The console node's parameters."""

from dataclasses import dataclass

from affect_teleop.errors import require, suggest

VIEWS = ("experimenter", "participant")


@dataclass(frozen=True)
class ConsoleSettings:
    view: str = "experimenter"  # `participant` hides the estimate, the signals and the condition
    width: int = 1280  # of the window when it opens, in pixels
    height: int = 800
    timeline_s: float = 120.0  # how far back the timeline reaches
    joystick: str = "gamepad"  # as launched; with any other value the keys drive nothing
    participant_window: bool = False  # as launched; the two windows then share the desktop
    source: str = ""  # as launched; it decides which topics carry the samples

    def __post_init__(self) -> None:
        require(self.view in VIEWS, f"there is no view {self.view}: {suggest(self.view, VIEWS)}")
        is_sized = 320 <= self.width <= 8192 and 200 <= self.height <= 8192
        require(is_sized, "the console's width and height must be from 320 × 200 to 8192 pixels")
        require(10 <= self.timeline_s <= 3600, "timeline_s must be from 10 to 3600")
