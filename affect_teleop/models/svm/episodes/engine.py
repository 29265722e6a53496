"""The episode features of the trailing minute, once a second, from the past alone."""

from dataclasses import dataclass

import numpy as np

from affect_teleop.features.engine import FeatureEngine
from affect_teleop.features.pipeline import Pipeline
from affect_teleop.features.processor import Tick
from affect_teleop.features.table import FeatureTable
from affect_teleop.models.learner import Inputs
from affect_teleop.models.parts.novelty import SKIN_NOISE_FEATURES
from affect_teleop.models.svm.episodes.features import COLUMNS, RATE_HZ, describe
from affect_teleop.models.svm.episodes.skin import GATE_FEATURE, SkinReader, SkinSeconds, Traits
from affect_teleop.signals.recording import Floats

EPISODE_S = 60
_JUDGING = (GATE_FEATURE, *SKIN_NOISE_FEATURES)


class EpisodeEngine(FeatureEngine):
    """Its rows are COLUMNS and then the judging features, which carry the reason for a NaN."""

    def __init__(self) -> None:
        super().__init__([EPISODE_S], features=_JUDGING)
        self.on_tick = self._describe_seconds
        self._reader, self._traits = SkinReader(), Traits()
        self._recent, self._next_second = SkinSeconds.blank(EPISODE_S - 1), 0
        self._described: list[Floats] = []

    def advance(self, until_s: float) -> FeatureTable:
        gate = super().advance(until_s)
        rows = np.vstack([np.empty((0, len(COLUMNS))), *self._described])[:, None]
        self._described = []
        values = np.dstack([np.where(np.isnan(gate.values[..., :1]), np.nan, rows), gate.values])
        reasons = np.dstack([np.zeros(rows.shape, gate.reasons.dtype), gate.reasons])
        return FeatureTable(gate.times_s, INPUTS.features, gate.windows_s, values, reasons)

    def _describe_seconds(self, tick: Tick, pipeline: Pipeline) -> None:
        if tick.first != self._next_second:  # the clock jumped
            self._recent = SkinSeconds.blank(EPISODE_S - 1)
        new = self._reader.read(tick, pipeline)
        skin = SkinSeconds.joined(self._recent, new)
        self._recent, self._next_second = skin[1 - EPISODE_S :], tick.stop

        levels_us, peaks_us = skin.windows(EPISODE_S)
        levels_us = levels_us.reshape(len(levels_us), -1)
        parts = levels_us, peaks_us, *self._traits.update(new)
        has_signal = np.isfinite(levels_us[:, ::RATE_HZ]).any(axis=1)
        rows = np.full((len(levels_us), len(COLUMNS)), np.nan)
        rows[has_signal] = describe(*(part[has_signal] for part in parts))
        self._described.append(rows)


@dataclass(frozen=True)
class EpisodeInputs(Inputs):
    def channels_of(self, feature: str) -> tuple[str, ...]:
        return ("eda",)

    def open_engine(self) -> FeatureEngine:
        return EpisodeEngine()


INPUTS = EpisodeInputs((*COLUMNS, *_JUDGING), (float(EPISODE_S),))
