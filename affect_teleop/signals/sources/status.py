"""What the physiology and engagement nodes tell each other."""

from dataclasses import dataclass, field

from affect_teleop.status import Status


def sample_topic(channel: str, source: str = "") -> str:
    """Where samples travel on the clock that estimates and baselines are timed by.

    With the source `topics`, `physiology/<channel>` belongs to other publishers and their clocks.
    """
    return f"physiology/aligned/{channel}" if source == "topics" else f"physiology/{channel}"


@dataclass(frozen=True)
class SourceStatus(Status):
    """Follows each batch of samples. DDS orders nothing between topics, hence `marks`."""

    TOPIC = "physiology/status"

    label: str = ""
    synthetic: bool = False
    phase: str = "waiting"  # waiting, baseline, running or ended
    baseline_s: list[float] | None = None
    prompt: str = ""  # what the operator should do now, or empty
    is_guided: bool = False  # the source has no baseline, so the engagement node takes one
    until_s: float = 0.0  # all samples before this time have been sent
    marks: dict[str, float] = field(default_factory=dict)  # the batch's last time, per channel
    current_from_s: float | None = None  # None while all of it is being caught up with
    unbroken_from_s: float = 0.0
    faults: dict[str, str] = field(default_factory=dict)
    sent_s: float = 0.0  # on the monotonic clock, which the two nodes share


@dataclass(frozen=True)
class ListenerStatus(Status):
    """The engagement node's answer, which paces a burst and brings the guided baseline's prompt."""

    TOPIC = "engagement/progress"

    started_s: float = 0.0  # tells a restarted node from the one before
    until_s: float = 0.0  # how far it has taken the samples in
    has_baseline: bool = False
    baseline_s: list[float] | None = None
    prompt: str = ""
