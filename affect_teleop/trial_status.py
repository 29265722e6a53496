"""What the console and the trial logic tell each other. The console keeps no trial state."""

from dataclasses import dataclass, field

from affect_teleop.status import Status


@dataclass(frozen=True)
class TrialStatus(Status):
    """Sent on each change, and at least twice a second."""

    TOPIC = "trial/status"

    person: str = ""
    condition: str = ""  # never shown to the participant
    trial: int = 0  # the one running, or else the last one; 0 before this drive's first
    trial_count: int | None = None  # where the study plans a number of them
    is_running: bool = False
    left_s: float | None = None  # until the time limit
    note: str = ""  # for the experimenter: the last marker, or what comes next
    prompt: int = 0  # counts the rating prompts
    questions: list[str] = field(default_factory=list)  # still unanswered; empty with no prompt up


@dataclass(frozen=True)
class TrialCommand(Status):
    """One key press of the experimenter."""

    TOPIC = "trial/command"

    action: str = ""  # start, end, marker, or rate (ask for ratings now)
    text: str = ""  # a marker's note, as typed


@dataclass(frozen=True)
class RatingAnswer(Status):
    """Sent as each answer is given. Two windows that hear one gamepad both send it."""

    TOPIC = "trial/answer"

    prompt: int = 0
    question: str = ""
    value: int | None = None  # 1 to 9; null when skipped
