"""The console's settings. They are apart from the rest so that the launcher needs no pygame."""

from dataclasses import dataclass

from affect_teleop.settings import Settings, setting

VIEWS = ("experimenter", "participant")


@dataclass(frozen=True)
class ConsoleSettings(Settings):
    """The console's parameters. The last three only tell it how the other nodes were started."""

    view: str = setting(
        "experimenter",
        "whose window it is; the participant's hides the estimate, the signals and the condition",
        choices=VIEWS,
    )
    width: int = setting(1280, "the window's width when it opens, in pixels", bounds=(320, 8192))
    height: int = setting(800, "the window's height when it opens, in pixels", bounds=(200, 8192))
    timeline_s: float = setting(120.0, "how far back the timeline reaches", bounds=(10, 3600))
    joystick: str = setting(
        "gamepad",
        "where commands come from; the keys drive only with gamepad",
        is_launch_argument=True,
    )
    participant_window: bool = setting(
        False, "open a second window, which hides the estimate", is_launch_argument=True
    )
    source: str = setting(
        "",
        "where physiology comes from, which decides the topics that carry its samples",
        is_launch_argument=True,
    )

    @property
    def is_experimenter(self) -> bool:
        return self.view == "experimenter"
