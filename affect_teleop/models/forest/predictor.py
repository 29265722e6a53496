"""A fitted forest, and its state during a run."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from affect_teleop.models.forest.context import WATCHED, Context
from affect_teleop.models.forest.cues import Cue, inputs_of
from affect_teleop.models.forest.ensemble import Ensemble, Opinion
from affect_teleop.models.forest.gaps import GapGuard
from affect_teleop.models.forest.markov import MarkovFilter
from affect_teleop.models.learner import Inputs, Readings
from affect_teleop.models.parts.calibration import Calibration
from affect_teleop.models.parts.drivers import name_drivers
from affect_teleop.models.parts.novelty import Familiar
from affect_teleop.models.parts.stored import expect, finite_array, shares
from affect_teleop.signals.recording import Floats

_ROWS_AT_ONCE = 256  # keeps the trees' working arrays in the processor's cache


@dataclass(frozen=True)
class Forest:
    cues: tuple[Cue, ...]
    ensembles: tuple[Ensemble, ...]  # its own, then the starter's if it builds on that
    votes: Floats  # ensembles × states: each one's share, tilted by the cost of a missed alarm
    markov: MarkovFilter
    state_values: Floats  # on the target's scale
    direction: int  # as the target's
    familiar: Familiar
    reliance: Floats
    calibration: Calibration
    needs_baseline = True

    @cached_property
    def inputs(self) -> Inputs:
        return inputs_of(self.cues)

    def start(self) -> "ForestRun":
        return ForestRun(self)

    def rules(self) -> str:
        trees = sum(len(ensemble.trees.roots) for ensemble in self.ensembles)
        values = ", ".join(f"{value:.3g}" for value in self.state_values)
        ranked = sorted(zip(self.reliance, self.inputs.features, strict=True), reverse=True)
        opening = f"{trees} trees and a linear model choose among the states {values}, relying on:"
        return "\n".join([opening, *(f"{share:5.0%}  {name}" for share, name in ranked)])

    def to_json(self) -> dict[str, Any]:
        return {
            "cues": [asdict(cue) for cue in self.cues],
            "votes": self.votes.tolist(),
            "markov": asdict(self.markov),
            "state_values": self.state_values.tolist(),
            "direction": self.direction,
            "familiar": self.familiar.to_json(),
            "reliance": self.reliance.tolist(),
            "calibration": self.calibration.to_json(),
            "ensembles": [ensemble.to_json() for ensemble in self.ensembles],
        }

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Forest":
        cues = tuple(map(Cue.from_json, state["cues"]))
        values = finite_array(state["state_values"], -1)
        parts = [Ensemble.from_json(each, len(cues), len(values)) for each in state["ensembles"]]
        expect(cues and parts and len(values) > 1, "it is empty")
        expect(state["direction"] in (-1, 0, 1), "its direction is unknown")
        return cls(
            cues,
            tuple(parts),
            shares(state["votes"], len(parts), len(values)),
            MarkovFilter(**{name: float(shares(rate)) for name, rate in state["markov"].items()}),
            values,
            int(state["direction"]),
            Familiar.from_json(state["familiar"], len(cues), len(WATCHED)),
            shares(state["reliance"], len(cues)),
            Calibration.from_json(state["calibration"]),
        )


class ForestRun:
    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        self._context = Context(forest.cues)
        self._gaps = GapGuard(forest.reliance, forest.direction, forest.state_values)
        self._belief = np.full(len(forest.state_values), 1 / len(forest.state_values))

    def read(self, rows: Floats, baseline: Floats) -> Readings:
        pieces = (
            rows[first : first + _ROWS_AT_ONCE] for first in range(0, len(rows), _ROWS_AT_ONCE)
        )
        return Readings.joined(*(self._read(each, baseline) for each in pieces))

    def _read(self, rows: Floats, baseline: Floats) -> Readings:
        forest, views = self._forest, self._context.views(rows, baseline)
        evidence, pulls = tally([each.read(views) for each in forest.ensembles], forest.votes)
        beliefs = forest.markov.run(self._belief, evidence)
        self._belief = beliefs[-1]
        states = forest.state_values
        values = (beliefs * states).sum(axis=1).clip(states.min(), states.max())
        values, too_soon = self._gaps.guarded(values, np.isfinite(rows - baseline).any(axis=1))
        features, plain = forest.inputs.features, self._context.plain(views)
        doubts = forest.familiar.doubts(views[..., WATCHED], plain, features, forest.reliance)
        readings = forest.calibration.readings(values, name_drivers(pulls, features))
        return readings.withheld(too_soon | doubts)


def tally(opinions: list[Opinion], votes: Floats) -> Opinion:
    pairs = list(zip(opinions, votes, strict=True))
    return (
        np.sum([evidence * vote for (evidence, _), vote in pairs], axis=0),
        np.sum([pulls * vote.mean() for (_, pulls), vote in pairs], axis=0),
    )
