"""The SVM methods as published, for `evaluate --offline`. They need hindsight, which no robot has.

An episode is a whole epoch. The range and the lability come from all of a person's signal, and a
stranger's prior is their true share of the upper class. No estimate is withheld for being out of
range.
"""

import math
from collections.abc import Sequence

import numpy as np

from affect_teleop.features.api import play
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.features.processor import Tick
from affect_teleop.models.classes import upper_share
from affect_teleop.models.learner import TrainingOptions
from affect_teleop.models.predictor import Predictor
from affect_teleop.models.svm.episodes import (
    COLUMNS,
    EDA_FEATURE,
    EdaSeconds,
    EdaSmoother,
    RangeAndLability,
    describe,
)
from affect_teleop.models.svm.learners import SvmCcp
from affect_teleop.models.svm.predictor import SvmPredictor
from affect_teleop.models.svm.training import fit_to_episodes, inputs
from affect_teleop.models.training.data import LabelledRecording, TrainingData
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats


class WholeEpisodes:
    """Describes each epoch as one episode, and trains and runs machines on those."""

    caveat = (
        "An epoch's length is one of the features, and may give its rating away, "
        "and CCP is told a stranger's share of classes."
    )

    def __init__(self, data: TrainingData) -> None:
        # By person and row of the labels: one episode, or none if there is too little signal.
        self._episodes: dict[tuple[str, int], Floats] = {}
        for person in {labelled.person for labelled in data.recordings}:
            self._describe_person([each for each in data.recordings if each.person == person])

    def fit(self, data: TrainingData, options: TrainingOptions) -> SvmPredictor:
        """Train on the whole epochs of one fold."""
        inputs(data, options)
        is_stranger = options.person not in data.people
        if isinstance(options.learner, SvmCcp) and is_stranger and options.settings.prior is None:
            true_share = upper_share(data.target, data.held_out)
            options = options.with_settings(prior=true_share)
        return fit_to_episodes(data, options, self._episodes_of, self._episodes_of)

    def rate(self, predictor: Predictor, epoch: Epoch) -> float:
        """The predictor's value for the whole epoch, or NaN if it has too little signal."""
        assert isinstance(predictor, SvmPredictor)
        values = predictor.values(self._episodes_of(epoch))
        return float(values[0]) if len(values) else math.nan

    def _episodes_of(self, epoch: Epoch) -> Floats:
        return self._episodes[epoch.person, epoch.row]

    def _describe_person(self, recordings: Sequence[LabelledRecording]) -> None:
        signals = [_smoothed_eda(labelled) for labelled in recordings]
        everything = EdaSeconds.joined(*(eda for _, eda in signals))
        ranges_us, lability = RangeAndLability().update(everything)
        for labelled, (seconds, eda) in zip(recordings, signals, strict=True):
            for epoch in labelled.epochs:
                first, stop = np.searchsorted(seconds, [epoch.start_s, math.floor(epoch.end_s)])
                levels_us = eda.levels_us[first:stop].reshape(1, -1)
                peaks_us = eda.peaks_us[first:stop].reshape(1, -1)
                needed = max(labelled.feature_settings.min_coverage * levels_us.size, 1)
                episodes = np.empty((0, len(COLUMNS)))
                if np.isfinite(levels_us).sum() >= needed:
                    episodes = describe(levels_us, peaks_us, ranges_us[-1:], lability[-1:])
                self._episodes[epoch.person, epoch.row] = episodes[
                    np.isfinite(episodes).all(axis=1)
                ]


def _smoothed_eda(labelled: LabelledRecording) -> tuple[list[int], EdaSeconds]:
    """Play the recording through the feature engine, and give each second's start and signal."""
    smoother = EdaSmoother()
    seconds: list[int] = []
    parts: list[EdaSeconds] = []

    def keep(tick: Tick) -> None:
        seconds.extend(range(tick.first, tick.stop))
        parts.append(smoother.update(tick))

    engine = FeatureEngine([1], None, [EDA_FEATURE], labelled.feature_settings)
    engine.add_observer(keep)
    for _ in play(labelled.recording, engine):
        pass
    return seconds, EdaSeconds.joined(*parts)
