"""Skin conductance as the episode features need it: smoothed, at 8 Hz, second by second."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from affect_teleop.features.blocks import true_runs
from affect_teleop.features.pipeline import Pipeline
from affect_teleop.features.processor import Tick
from affect_teleop.models.svm.episodes.features import RATE_HZ
from affect_teleop.signals.recording import Floats

# Asking the feature engine for this one brings its quality checks and its response detector.
GATE_FEATURE = "eda_tonic_mean_us"
_ALPHA = 0.8


@dataclass(frozen=True)
class SkinSeconds:
    levels_us: Floats  # seconds × 8; NaN where the signal was bad
    peaks_us: Floats  # the height of the response found in each second, or NaN

    @classmethod
    def blank(cls, seconds: int) -> "SkinSeconds":
        return cls(np.full((seconds, RATE_HZ), np.nan), np.full(seconds, np.nan))

    @classmethod
    def joined(cls, *parts: "SkinSeconds") -> "SkinSeconds":
        return cls(
            np.concatenate([part.levels_us for part in parts]),
            np.concatenate([part.peaks_us for part in parts]),
        )

    def __getitem__(self, seconds: slice) -> "SkinSeconds":
        return SkinSeconds(self.levels_us[seconds], self.peaks_us[seconds])


class SkinReader:
    """Watches the ticks of a feature engine."""

    def __init__(self) -> None:
        self._smoothed_us = np.nan

    def read(self, tick: Tick, pipeline: Pipeline) -> SkinSeconds:
        skin = SkinSeconds.blank(tick.stop - tick.first)
        if "eda" not in tick.arrivals:
            return skin
        for run in tick.arrivals["eda"].runs:
            blocks = run.reduced(RATE_HZ)
            held = blocks.values[:, np.arange(RATE_HZ) * blocks.rate_hz // RATE_HZ]
            skin.levels_us[run.first - tick.first : run.stop - tick.first] = held
        skin.levels_us[pipeline.ledger.gates["eda"].faults != 0] = np.nan
        self._smooth(skin.levels_us.reshape(-1))
        for responses in tick.events.get("responses", []):
            np.fmax.at(skin.peaks_us, responses.known - tick.first, responses.columns["height_us"])
        return skin

    def _smooth(self, samples_us: Floats) -> None:
        """In place, beginning afresh after each bad stretch."""
        for start, stop in true_runs(np.isfinite(samples_us)):
            goes_on = start == 0 and np.isfinite(self._smoothed_us)
            state = [(1 - _ALPHA) * (self._smoothed_us if goes_on else samples_us[start])]
            stretch = samples_us[start:stop]
            stretch[:] = lfilter([_ALPHA], [1, _ALPHA - 1], stretch, zi=state)[0]
        self._smoothed_us = samples_us[-1]


class Traits:
    """A person's range and lability, from all the signal so far."""

    def __init__(self) -> None:
        self._range_us = np.full(2, np.nan)
        self._totals = np.zeros(3)  # good seconds, peaks, their heights

    def update(self, skin: SkinSeconds) -> tuple[Floats, Floats]:
        """At the end of each second: low and high; peaks per second and their mean height."""
        lows = np.fmin.accumulate(np.append(self._range_us[0], skin.levels_us.min(axis=1)))
        highs = np.fmax.accumulate(np.append(self._range_us[1], skin.levels_us.max(axis=1)))
        counted = np.isfinite(skin.levels_us[:, 0]), skin.peaks_us > 0, np.nan_to_num(skin.peaks_us)
        totals = np.vstack([self._totals, np.column_stack(counted)]).cumsum(axis=0)
        ranges_us = np.column_stack([lows, highs])
        self._range_us, self._totals = ranges_us[-1], totals[-1]
        return ranges_us[1:], totals[1:, 1:] / np.maximum(totals[1:, :2], 1)
