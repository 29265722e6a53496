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
    is_live: bool = False  # there is an operator, who can be asked to rest
    is_guided: bool = False  # the source has no baseline, so `baseline_s` is the listener's
    until_s: float = 0.0  # all samples before this time have been sent
    marks: dict[str, list[float]] = field(default_factory=dict)  # each message's first, last time
    is_behind: bool = False  # the next batch waits for an answer to this one
    current_from_s: float = 0.0  # what lies before it is being caught up with
    unbroken_from_s: float = 0.0
    faults: dict[str, str] = field(default_factory=dict)
    sent_s: float = 0.0  # on the monotonic clock, which the two nodes share
    listener_id: str = ""  # the engagement node that the batch is meant for


@dataclass(frozen=True)
class ListenerStatus(Status):
    """The engagement node's answer, which paces a burst and brings the guided baseline's prompt."""

    TOPIC = "engagement/progress"

    id: str = ""  # tells a restarted node from the one before
    until_s: float | None = 0.0  # how far it has taken samples in; None when any start will do
    baseline_s: list[float] | None = None
    prompt: str = ""
    lead_s: float = 0.0  # from the baseline's end to the first estimate that can be known
