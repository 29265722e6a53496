"""Skin conductance as the episode features need it: smoothed, at 8 Hz, second by second."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from affect_teleop.features.blocks import Flags, true_runs
from affect_teleop.features.channels.skin_contact import SETTLE_S
from affect_teleop.features.pipeline import Pipeline
from affect_teleop.features.processor import Tick
from affect_teleop.features.reasons import is_in_the_samples
from affect_teleop.features.streaming import frames
from affect_teleop.models.svm.episodes.features import RATE_HZ
from affect_teleop.signals.recording import Floats

# Asking the feature engine for this one brings its quality checks and its response detector.
GATE_FEATURE = "eda_tonic_mean_us"
_ALPHA = 0.8


@dataclass(frozen=True)
class SkinSeconds:
    levels_us: Floats  # seconds × 8; NaN where the signal was bad
    peaks_us: Floats  # the height of the response found in each second, or NaN
    is_faulty: Flags  # by a fault of the sensor, which also spoils the seconds just before it

    @classmethod
    def blank(cls, seconds: int) -> "SkinSeconds":
        levels_us = np.full((seconds, RATE_HZ), np.nan)
        return cls(levels_us, np.full(seconds, np.nan), np.zeros(seconds, dtype=bool))

    @classmethod
    def joined(cls, *parts: "SkinSeconds") -> "SkinSeconds":
        return cls(
            np.concatenate([part.levels_us for part in parts]),
            np.concatenate([part.peaks_us for part in parts]),
            np.concatenate([part.is_faulty for part in parts]),
        )

    def __getitem__(self, seconds: slice) -> "SkinSeconds":
        return SkinSeconds(self.levels_us[seconds], self.peaks_us[seconds], self.is_faulty[seconds])

    def windows(self, span_s: int) -> tuple[Floats, Floats]:
        """Levels and peaks of every stretch this long, less what a fault inside it has spoilt."""
        seconds = np.arange(len(self.is_faulty))
        next_fault = np.minimum.accumulate(np.where(self.is_faulty, seconds, np.inf)[::-1])[::-1]
        spoilt_at = np.where(next_fault - seconds <= SETTLE_S, next_fault, np.inf)
        is_spoilt = frames(spoilt_at, span_s) <= seconds[span_s - 1 :, None]
        return (
            np.where(is_spoilt[..., None], np.nan, frames(self.levels_us, span_s)),
            np.where(is_spoilt, np.nan, frames(self.peaks_us, span_s)),
        )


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
        faults = pipeline.ledger.gates["eda"].faults
        skin.levels_us[faults != 0] = np.nan
        skin.is_faulty[:] = is_in_the_samples(faults)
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
    """A person's range and lability, from all the signal so far.

    The latest seconds count only for the present, since a fault may yet spoil them. Otherwise an
    electrode that peels off would lower the range for good, and all later levels would read higher.
    """

    def __init__(self) -> None:
        self._range_us = np.full(2, np.nan)
        self._totals = np.zeros(3)  # good seconds, peaks, their heights
        self._unsettled = SkinSeconds.blank(SETTLE_S)

    def update(self, new: SkinSeconds) -> tuple[Floats, Floats]:
        """At the end of each second: low and high; peaks per second and their mean height."""
        skin = SkinSeconds.joined(self._unsettled, new)
        self._unsettled = skin[-SETTLE_S:]
        # The first second of each window is the one that has just settled.
        levels_us, peaks_us = skin.windows(SETTLE_S + 1)
        lows, highs = levels_us.min(axis=2), levels_us.max(axis=2)
        counted = np.dstack([np.isfinite(lows), peaks_us > 0, np.nan_to_num(peaks_us)])
        lowest = np.fmin.accumulate(np.append(self._range_us[0], lows[:, 0]))
        highest = np.fmax.accumulate(np.append(self._range_us[1], highs[:, 0]))
        settled = np.vstack([self._totals, counted[:, 0]]).cumsum(axis=0)
        self._range_us, self._totals = np.array([lowest[-1], highest[-1]]), settled[-1]

        lowest = np.fmin(lowest[1:], np.fmin.reduce(lows, axis=1))
        highest = np.fmax(highest[1:], np.fmax.reduce(highs, axis=1))
        totals = settled[1:] + counted[:, 1:].sum(axis=1)
        return np.column_stack([lowest, highest]), totals[:, 1:] / np.maximum(totals[:, :2], 1)
