"""A drive in a few lines of text, for the terminal."""

from affect_teleop.status import BehaviorStatus, OperatorStatus, RobotStatus


class Story:
    """Each method gives the line to print, or empty text when there is nothing new."""

    def __init__(self) -> None:
        self._told: dict[str, str] = {}
        self._has_stopped = self._has_driven = self._has_connected = False

    def source(self, label: str, *, is_synthetic: bool, target: str, caveat: str) -> str:
        kind = "SYNTHETIC signals" if is_synthetic else "signals"
        return self._if_new("source", f"{kind}: {label}. The model estimates {target}. {caveat}")

    def prompt(self, text: str) -> str:
        # A countdown is told once, not at every number.
        gist = "".join(letter for letter in text if not letter.isdigit())
        return text if self._if_new("prompt", gist) else ""

    def behavior(self, status: BehaviorStatus) -> str:
        line = self._if_new("behavior", f"{status.behavior}: {status.reason}")
        is_stopped = status.behavior == "stop"
        is_resumed = self._has_stopped and not is_stopped
        self._has_stopped = is_stopped and self._has_driven
        self._has_driven |= not is_stopped
        return f"{line} (resuming)" if is_resumed else line

    def operator(self, status: OperatorStatus) -> str:
        driver = f"driver: {status.device}" if status.device else ""
        return self._if_new("operator", status.note or driver)

    def robot(self, status: RobotStatus) -> str:
        self._has_connected |= status.is_connected
        if not self._has_connected:
            return ""  # the bridge logs a port that it cannot open
        return self._if_new("robot", f"robot: {status.note or f'{status.name} is connected'}")

    def load(self, status: RobotStatus) -> str:
        return self._if_new(
            "load", "the gripper has picked something up" if status.has_load else ""
        )

    def _if_new(self, subject: str, line: str) -> str:
        is_new = self._told.get(subject) != line
        self._told[subject] = line
        return line.strip() if is_new else ""
