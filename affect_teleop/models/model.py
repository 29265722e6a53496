"""A fitted predictor, with what it means and where it came from."""

from collections.abc import Iterable
from dataclasses import dataclass

from affect_teleop.errors import require
from affect_teleop.models.concordance import LEAST_SKILL
from affect_teleop.models.confidence import Alarm
from affect_teleop.models.learner import Predictor, is_starved
from affect_teleop.models.target import Target, is_stress


@dataclass(frozen=True)
class Provenance:
    sources: tuple[str, ...]  # the labels' folders by name, or the credit of public data
    people: int
    epochs: int
    person: str | None  # None for a pooled model
    is_synthetic: bool


@dataclass(frozen=True)
class Model:
    aim: Target
    method: str
    predictor: Predictor
    trained_on: Provenance
    cadence_s: int = 1

    @property
    def target(self) -> str:
        return self.aim.name

    @property
    def scale(self) -> tuple[float, float]:
        return self.aim.scale

    @property
    def higher_is(self) -> str | None:
        return self.aim.higher_is

    @property
    def features(self) -> tuple[str, ...]:
        return self.predictor.inputs.features

    @property
    def channels(self) -> tuple[str, ...]:
        return self.predictor.inputs.channels

    @property
    def windows_s(self) -> tuple[float, ...]:
        return self.predictor.inputs.windows_s

    @property
    def alarm(self) -> Alarm | None:
        return self.predictor.calibration.alarm

    @property
    def is_synthetic(self) -> bool:
        return self.trained_on.is_synthetic

    @property
    def knows_nothing(self) -> bool:
        """A synthetic model is for rehearsing, however short the rehearsal, and says so itself."""
        return self.predictor.calibration.skill < LEAST_SKILL and not self.is_synthetic

    @property
    def caveat(self) -> str:
        if self.knows_nothing:
            return "It did no better than chance on ratings that it held out, and may not drive."
        if self.is_synthetic:
            return "Trained on synthetic signals, which say nothing about real people."
        if self.target.lower() == "demand":
            return "demand is task against rest, standing in for engagement."
        if self.higher_is and self.target.lower() != "engagement":
            return f"{self.target} stands in for engagement: higher is {self.higher_is}."
        return ""

    @property
    def summary(self) -> str:
        origin, (low, high) = self.trained_on, self.scale
        return (
            f"{self.method} of {self.target} from {low:g} to {high:g} for "
            f"{origin.person or 'anybody'}, reading {', '.join(self.channels)}, "
            f"from {' and '.join(origin.sources)}. {self.caveat}"
        ).rstrip()

    def check_role(self, role: str) -> None:
        """Refuse to serve as the `engagement` or the `stress` model where that would mislead."""
        if role == "engagement":
            require(
                self.higher_is is not None,
                f"this model estimates {self.target} and does not say which way that points: "
                "train it again with --higher-is engaged or --higher-is disengaged",
            )
            require(
                not self.knows_nothing,
                f"this model of {self.target} did no better than chance on ratings that it held "
                "out, so it may not set a robot's speed: train it on more ratings or with --pool, "
                "or use the bundled starter",
            )
        else:
            require(
                is_stress(self.target),
                f"this model estimates {self.target}, which is not stress: train the stress model "
                "on a column named stress or anxiety, or leave out stress_model",
            )
            require(
                self.alarm is not None,
                f"this model of {self.target} says the same whatever the signals, so it could "
                "never report stress: train it on more ratings, or with --method forest",
            )
            require(
                not self.knows_nothing,
                f"this model of {self.target} did no better than chance on ratings that it held "
                "out, so its alarms would slow the robot at random: train it on more ratings, "
                "with --pool or with --method forest, or leave out stress_model",
            )

    def check_channels(self, available: Iterable[str], source_name: str) -> None:
        """Refuse a source that could never give an estimate. Fewer channels than all may do."""
        present, inputs = set(available), self.predictor.inputs
        is_served = [present.issuperset(inputs.channels_of(name)) for name in inputs.features]
        lacking = ", ".join(name for name in self.channels if name not in present)
        require(
            not is_starved(is_served, self.predictor.reliance),
            f"the model needs {lacking}, but {source_name} has "
            f"{', '.join(sorted(present)) or 'none of that'}: name the channel with "
            "--channel NAME=SOURCE, or train a model on these sensors",
        )
