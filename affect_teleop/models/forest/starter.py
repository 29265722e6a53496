"""When and how a personal forest builds on the bundled starter model."""

from functools import cache

from affect_teleop.errors import require
from affect_teleop.models.forest.predictor import Forest
from affect_teleop.models.model_file import load_model
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.options import TrainingOptions

_RISING_WITH_DEMAND = ("stress", "anxiety", "mental_load")
_EPOCHS_WORTH_THE_STARTER = 12  # few, as it knows only task against rest


def share_beside_starter(epoch_count: int) -> float:
    """The say of a model fitted to so many ratings."""
    return epoch_count / (epoch_count + _EPOCHS_WORTH_THE_STARTER)


def starter_sign(data: TrainingData) -> int:
    """1 where the target rises with demand, -1 where it falls, and 0 where that is not known."""
    target = data.target
    return 1 if target.name in _RISING_WITH_DEMAND else target.direction


def starter_for(data: TrainingData, options: TrainingOptions) -> Forest | None:
    """Unless told, it is used for a real person who is alone in the data and shares a channel."""
    is_alone = len({sitting.person for sitting in data.sittings}) == 1
    if not (is_alone and not data.is_synthetic if options.starter is None else options.starter):
        return None
    channels = _starter().inputs.channels
    has_channel = not data.channels.isdisjoint(channels)
    if options.starter:
        require(has_channel, f"the starter needs one of {', '.join(channels)}: train without it")
        require(
            starter_sign(data) != 0,
            f"the starter cannot tell which way {data.target.name} points: add --higher-is",
        )
    return _starter() if has_channel and starter_sign(data) else None


@cache
def _starter() -> Forest:
    predictor = load_model("starter").predictor
    assert isinstance(predictor, Forest)
    return predictor
