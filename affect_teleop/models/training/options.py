"""The choices that shape a fit. Light, so that the command line can list them at once."""

from dataclasses import dataclass

from affect_teleop.errors import require, suggest
from affect_teleop.models.methods import DEFAULT_METHOD, METHODS

DIRECTIONS = ("engaged", "disengaged")
LONGEST_CADENCE_S = 600


@dataclass(frozen=True)
class TrainingOptions:
    method: str = DEFAULT_METHOD
    person: str | None = None  # whom the model is for; the data may hold no rating of theirs
    cadence_s: int = 1  # Rani and Sarkar estimate every 30 s
    missed_alarm_cost: float = 1.1  # against a false alarm's 1
    starter: bool | None = None  # None builds on the bundled starter when nobody else is rated
    prior: float | None = None  # for CCP: the person's share of epochs in the upper class
    prior_day: int | None = None  # for CCP: the day whose ratings give that share

    def __post_init__(self) -> None:
        require(
            self.method in METHODS,
            f"there is no method {self.method}: {suggest(self.method, METHODS)}",
        )
        require(
            not self.starter or self.method == "forest",
            f"only forest can build on the starter, not {self.method}: drop --pool starter",
        )
        require(
            1 <= self.cadence_s <= LONGEST_CADENCE_S,
            f"the cadence must be from 1 to {LONGEST_CADENCE_S} s",
        )
        require(
            0.01 <= self.missed_alarm_cost <= 100, "the missed-alarm cost must be from 0.01 to 100"
        )
        require(
            self.method == "forest" or self.missed_alarm_cost == TrainingOptions.missed_alarm_cost,
            f"only forest weighs missed alarms, not {self.method}: drop --missed-alarm-cost",
        )
        require(self.prior is None or 0 < self.prior < 1, "the prior must be a share, such as 0.3")
        priors = (self.prior is not None) + (self.prior_day is not None)
        require(priors < 2, "give either --prior or --prior-day, not both")
        require(not priors or "ccp" in self.method, "a prior needs --method svm-ccp or svm-ccp-sts")
