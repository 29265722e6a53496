"""The SVM methods exactly as published, which only hindsight allows.

An episode is a whole epoch. Range and lability come from all of a person's signal, and the class
prior from their true shares. Nothing here can drive a robot: it serves `evaluate --offline`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from affect_teleop.features.api import play
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.models.learner import Predictor
from affect_teleop.models.svm.classes import upper_share
from affect_teleop.models.svm.episodes import (
    COLUMNS,
    GATE_FEATURE,
    SkinReader,
    SkinSeconds,
    Traits,
    describe,
)
from affect_teleop.models.svm.predictor import SvmPredictor
from affect_teleop.models.svm.training import fit_to_episodes
from affect_teleop.models.training.data import LabelledRecording, TrainingData
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import Epoch
from affect_teleop.signals.recording import Floats


class WholeEpisodes:
    def __init__(self, sittings: Sequence[LabelledRecording]) -> None:
        self._rows: dict[tuple[str, int], Floats] = {}
        for person in {sitting.person for sitting in sittings}:
            self._describe([sitting for sitting in sittings if sitting.person == person])

    def fit(self, data: TrainingData, options: TrainingOptions) -> Predictor:
        if "ccp" in options.method and options.prior is None and options.person not in data.people:
            options = replace(options, prior=upper_share(data.target, data.held_out))
        return fit_to_episodes(data, options, self._known_rows, self._known_rows)

    def rate(self, predictor: Predictor, epoch: Epoch) -> float:
        assert isinstance(predictor, SvmPredictor)
        return float(predictor.values(self._rows[epoch.person, epoch.row])[0])

    def _known_rows(self, epoch: Epoch) -> Floats:
        rows = self._rows[epoch.person, epoch.row]
        return rows[np.isfinite(rows).all(axis=1)]

    def _describe(self, sittings: list[LabelledRecording]) -> None:
        """The epochs of one person."""
        signals = [_read_skin(sitting) for sitting in sittings]
        ranges_us, lability = Traits().update(SkinSeconds.joined(*(skin for _, skin in signals)))
        for sitting, (seconds, skin) in zip(sittings, signals, strict=True):
            for epoch in sitting.epochs:
                part = skin[
                    slice(*np.searchsorted(seconds, [epoch.start_s, math.floor(epoch.end_s)]))
                ]
                levels_us = part.levels_us.reshape(1, -1)
                needed = max(FeatureSettings.min_coverage * levels_us.size, 1)
                self._rows[epoch.person, epoch.row] = (
                    describe(levels_us, part.peaks_us[None], ranges_us[-1:], lability[-1:])
                    if np.isfinite(levels_us).sum() >= needed
                    else np.full((1, len(COLUMNS)), np.nan)
                )


def _read_skin(sitting: LabelledRecording) -> tuple[Floats, SkinSeconds]:
    """The start of each second, and the signal in it."""
    engine, reader, parts = FeatureEngine([1], features=[GATE_FEATURE]), SkinReader(), []
    engine.on_tick = lambda tick, pipeline: parts.append(reader.read(tick, pipeline))
    ends_s = np.concatenate([table.times_s for table in play(sitting.recording, engine)])
    return ends_s - 1, SkinSeconds.joined(*parts)
