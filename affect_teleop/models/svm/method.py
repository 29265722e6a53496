"""Hernandez, Morris and Picard's machines, in the form that runs live.

Departures, so that an estimate needs the past alone: an episode is the trailing minute, and a
person's range and lability are those of the signal so far. `offline` has neither departure.
"""

import numpy as np

from affect_teleop.errors import require
from affect_teleop.models.learner import Inputs
from affect_teleop.models.svm.episodes import EPISODE_S, INPUTS
from affect_teleop.models.svm.predictor import SvmPredictor
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats

# A fit costs the square of its episodes, and the minutes of one epoch are much alike.
_MOST_PER_EPOCH = 4
_ENOUGH_EPISODES = 1000

load = SvmPredictor.from_json


def inputs(data: TrainingData, options: TrainingOptions) -> Inputs:
    require(
        "eda" in data.channels,
        f"{options.method} reads skin conductance, which these recordings lack: "
        "name it with --channel eda=SOURCE, or choose another --method",
    )
    return INPUTS


def fit(data: TrainingData, options: TrainingOptions) -> SvmPredictor:
    from affect_teleop.models.svm.training import fit_to_episodes

    inputs(data, options)
    most = int(np.clip(_ENOUGH_EPISODES // max(len(data.epochs), 1), 1, _MOST_PER_EPOCH))
    return fit_to_episodes(
        data,
        options,
        lambda epoch: _minutes(data, epoch, most),
        lambda epoch: data.met_in(INPUTS, epoch)[:, 0],
    )


def _minutes(data: TrainingData, epoch: Epoch, most: int) -> Floats:
    """Episodes that do not overlap, spread over the epoch."""
    rows = data.example_rows(INPUTS, epoch, step_s=1)[::-EPISODE_S][::-1]
    spread = [part[len(part) // 2] for part in np.array_split(rows, most) if len(part)]
    return data.sitting_of(epoch).table(INPUTS).values[spread, 0]
