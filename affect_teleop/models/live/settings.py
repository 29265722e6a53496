"""The engagement node's parameters."""

from dataclasses import dataclass

from affect_teleop.errors import require

ENGAGEMENT, STRESS = "engagement", "stress"  # the roles of models, and their topics


@dataclass(frozen=True)
class EngagementSettings:
    model: str = ""  # a model file, or the bundled starter or synthetic
    stress_model: str = ""  # optional
    source: str = ""  # the physiology node's; with `topics` the samples come by other topics
    person: str = ""  # whose guided baseline it is; without a name it is not stored
    study: str = ""  # the folder that keeps it; without one, this computer does
    reuse_baseline: bool = True  # take this person's baseline of today, if there is one
    rest_s: float = 0.0  # length of the guided baseline; 0 is what the models need
    stale_after_s: float = 1.7  # without new signal for this long, the estimate is unknown
    state_dir: str = ""  # what must survive a restart of the node

    def __post_init__(self) -> None:
        require(0 <= self.rest_s <= 3600, "rest_s must be from 0 to 3600")
        require(0.2 <= self.stale_after_s <= 10, "stale_after_s must be from 0.2 to 10")
