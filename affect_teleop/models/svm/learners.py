"""The four SVM methods as learner plug-ins. Listing them must not import NumPy."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from affect_teleop.errors import require
from affect_teleop.models.learner import OfflineForm, SplitLearner, TrainingOptions
from affect_teleop.settings import Settings, setting, spell


@dataclass(frozen=True)
class PriorSettings(Settings):
    """Where class-prior correction gets the person's share of the higher-rated class.

    Without either setting, it is that of all their training ratings, or else one half.
    """

    prior: float | None = setting(
        None,
        "the share of the person's epochs in the higher-rated class (default: as rated, or 0.5)",
        metavar="SHARE",
    )
    prior_day: int | None = setting(
        None, "take that share from the person's ratings of this day", metavar="DAY"
    )

    def check(self) -> None:
        require(self.prior is None or 0 < self.prior < 1, "the prior must be a share, such as 0.3")
        require(
            self.prior is None or self.prior_day is None,
            f"give either {spell('prior')} or {spell('prior_day')}, not both",
        )


class Svm(SplitLearner):
    """An RBF machine that tells a person's best rating from their others by skin conductance.

    It learns from the person alone once they have rated both classes, and otherwise from others.
    The adapted methods below learn from the other people whenever they can.
    """

    summary = "Hernandez, Morris and Picard's support vector machine"
    channels = ("eda",)
    has_personal_classes = True
    training_module = "affect_teleop.models.svm.training"
    predictor_module = "affect_teleop.models.svm.predictor"
    corrects_prior = False
    selects_samples = False

    def offline_form(self, data: Any) -> OfflineForm:
        # Like the two modules above, this one is loaded only when it is needed.
        form: OfflineForm = import_module("affect_teleop.models.svm.offline").WholeEpisodes(data)
        return form


class SvmCcp(Svm):
    """Class-prior correction weights the two classes to match the new person's shares of them."""

    summary = "the svm with class-prior correction"
    Settings = PriorSettings
    corrects_prior = True

    def day_seen(self, options: TrainingOptions) -> int | None:
        day: int | None = options.settings.prior_day
        return day


class SvmSts(Svm):
    """Training-sample selection learns from the people whose skin responds most like the new one's.

    It needs no ratings from the new person. Below 4 Hz no responses are found, and it does nothing.
    """

    summary = "the svm with training-sample selection"
    selects_samples = True


class SvmCcpSts(SvmCcp):
    """Class-prior correction and training-sample selection together."""

    summary = "the svm with class-prior correction and training-sample selection"
    selects_samples = True
