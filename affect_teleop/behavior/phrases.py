"""Everything that the robot says."""

from dataclasses import dataclass

from affect_teleop.errors import require

MAX_PHRASE_CHARACTERS = 300
ANNOUNCEMENTS = (
    *("forward", "backward", "left", "right", "halt"),
    *("open", "close", "raise_gripper", "lower_gripper"),
)


@dataclass(frozen=True)
class Phrases:
    """Announcements, which empty text silences, and then warnings."""

    forward: str = "Moving forward."
    backward: str = "Backing up."
    left: str = "Turning left."
    right: str = "Turning right."
    halt: str = "Standing still."
    open: str = "Opening the gripper."
    close: str = "Closing the gripper."
    raise_gripper: str = "Raising the gripper."
    lower_gripper: str = "Lowering the gripper."

    slow_low: str = "Warning. Your engagement is low. I am slowing down."
    slow_unknown: str = "Warning. I cannot read your signals. I will go slowly, and then stop."
    caution_unknown: str = "I cannot read your signals. I am limiting my speed."
    caution_stress: str = "Your stress is high. I am limiting my speed."
    stop_start: str = "I am stopped. Centre the stick and press acknowledge to drive."
    stop_low: str = (
        "I stopped because your engagement is low. Centre the stick and press acknowledge."
    )
    stop_unknown: str = (
        "I stopped because I cannot read your signals. Centre the stick and press acknowledge."
    )
    stop_ended: str = (
        "I stopped because the recording has ended. Centre the stick and press acknowledge."
    )
    stop_emergency: str = "Emergency stop. Release it, then hold acknowledge to reset."

    def __post_init__(self) -> None:
        for name, text in vars(self).items():
            require(
                len(text) <= MAX_PHRASE_CHARACTERS,
                f"phrases.{name} is over {MAX_PHRASE_CHARACTERS} characters: shorten it",
            )
            require(
                name in ANNOUNCEMENTS or bool(text.strip()),
                f"phrases.{name} is a warning, so it cannot be empty",
            )

    def is_warning(self, text: str) -> bool:
        return any(text == each for name, each in vars(self).items() if name not in ANNOUNCEMENTS)
