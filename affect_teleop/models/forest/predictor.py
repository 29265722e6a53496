"""A fitted forest, and its state during a run.

The evidence for each state: randomised trees and a logistic regression, averaged.

A sensor that drops out or comes back is never good news.

The averages around a gap rest on few samples, and can move an estimate across the whole scale.

A hidden Markov filter over the states, which looks only backwards.
"""

import math
from collections import deque
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from affect_teleop.models.confidence import Calibration
from affect_teleop.models.forest.inputs import LEARNED, WATCHED, Context, InputFeature, inputs_of
from affect_teleop.models.importance import name_drivers
from affect_teleop.models.learner import Inputs, Readings, is_starved
from affect_teleop.models.stored import expect, finite_array, rounded, shares
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.models.trees import Tree
from affect_teleop.signals.recording import Floats

Opinion = tuple[Floats, Floats]  # each state's probability, and each cue's pull to the highest

_LIMIT_SD = 3.0
_TREES_PER_FOLD = 24
_MOST_LEAVES = 130
_FEWEST_IN_LEAF = 5
_COLUMN_SHARE = 0.3
_PENALTY = 0.05  # on the linear weights, against the mean loss
_LINEAR_SHARE = 0.5
_DIGITS = 3
_FLOOR = 1e-3


@dataclass(frozen=True)
class Ensemble:
    """It reads as many of the leading cues as it was fitted to. A missing one counts as typical."""

    centres: Floats  # cues × views
    spreads: Floats
    trees: Tree
    slopes: Floats  # states × columns
    intercepts: Floats

    @classmethod
    def fit(
        cls, views: Floats, states: NDArray[np.intp], weights: Floats, folds: NDArray[np.intp]
    ) -> tuple["Ensemble", Opinion]:
        """A part is fitted without each fold; also gives that part's opinion of the fold."""
        known = np.ma.masked_invalid(views[..., :LEARNED])
        centres, spreads = rounded(known.mean(axis=0).filled(0)), known.std(axis=0).filled(0)
        spreads = rounded(np.where(spreads > 1e-9, spreads, 1.0))
        columns = _standardised(views, centres, spreads)
        targets = np.eye(states.max() + 1)[states]
        parts, evidence, pulls = [], np.empty(targets.shape), np.empty(views.shape[:2])
        for fold in np.unique(folds):
            examples = columns[folds != fold], targets[folds != fold], weights[folds != fold]
            parts.append(cls(centres, spreads, _grow(*examples, fold), *_regress(*examples)))
            evidence[folds == fold], pulls[folds == fold] = parts[-1].read(views[folds == fold])
        whole = cls(
            centres,
            spreads,
            Tree.joined([part.trees for part in parts]),
            rounded(np.mean([part.slopes for part in parts], axis=0)),
            rounded(np.mean([part.intercepts for part in parts], axis=0)),
        )
        return whole, (evidence, pulls)

    def read(self, views: Floats) -> Opinion:
        count = len(self.centres)
        columns = _standardised(views[:, :count], self.centres, self.spreads)
        leaves = self.trees.leaves(columns)
        # Products are summed by hand: BLAS rounds differently for one row and for many.
        terms = columns[:, None] * self.slopes
        logits = terms.reshape(len(views), -1, count, LEARNED).sum(axis=3)
        linear = softmax(logits.sum(axis=2) + self.intercepts, axis=1)
        leanings = linear * (self._heights - (linear * self._heights).sum(axis=1, keepdims=True))
        pulls = np.zeros(views.shape[:2])
        pulls[:, :count] = _blend(
            (logits * leanings[..., None]).sum(axis=1), self._credits[leaves].mean(axis=1)
        )
        pulls[np.isnan(views[..., 0])] = 0
        return _blend(linear, self.trees.value[leaves].mean(axis=1)), pulls

    def spanning(self, count: int, sign: int) -> "Ensemble":
        """Its lowest and highest states as the ends of so many; a negative sign swaps them."""
        upper = np.linspace(0, 1, count)[::sign]
        mixing = np.zeros((count, len(self.intercepts)))
        mixing[:, 0], mixing[:, -1] = 1 - upper, upper
        values = softmax(np.log(self.trees.value + _FLOOR) @ mixing.T, axis=1)
        return replace(
            self,
            trees=replace(self.trees, value=values.round(_DIGITS)),
            slopes=rounded(mixing @ self.slopes),
            intercepts=rounded(mixing @ self.intercepts),
        )

    def to_json(self) -> dict[str, Any]:
        names = ("centres", "spreads", "slopes", "intercepts")
        return {name: getattr(self, name).tolist() for name in names} | {
            "trees": self.trees.to_json()
        }

    @classmethod
    def from_json(cls, state: dict[str, Any], cue_count: int, state_count: int) -> "Ensemble":
        centres = finite_array(state["centres"], -1, LEARNED)
        ensemble = cls(
            centres,
            finite_array(state["spreads"], *centres.shape),
            Tree.from_json(state["trees"], centres.size, state_count),
            finite_array(state["slopes"], state_count, centres.size),
            finite_array(state["intercepts"], state_count),
        )
        expect(len(centres) <= cue_count, "it reads more cues than it names")
        expect((ensemble.spreads > 0).all(), "a spread is not positive")
        expect((ensemble.trees.value >= 0).all(), "a probability is negative")
        return ensemble

    @cached_property
    def _heights(self) -> Floats:
        return np.linspace(0, 1, len(self.intercepts))

    @cached_property
    def _credits(self) -> Floats:
        owners = np.arange(self.centres.size) // LEARNED
        heights = (self.trees.value * self._heights).sum(axis=1)
        return self.trees.credits(heights, owners, len(self.centres))


def _blend(linear: Floats, trees: Floats) -> Floats:
    return _LINEAR_SHARE * linear + (1 - _LINEAR_SHARE) * trees


def _standardised(views: Floats, centres: Floats, spreads: Floats) -> Floats:
    scores = ((views[..., :LEARNED] - centres) / spreads).reshape(len(views), centres.size)
    return np.where(np.isnan(scores), 0.0, scores.clip(-_LIMIT_SD, _LIMIT_SD))


def _grow(columns: Floats, targets: Floats, weights: Floats, seed: int) -> Tree:
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(
        _TREES_PER_FOLD,
        min_samples_leaf=int(np.clip(len(columns) // 30, 1, _FEWEST_IN_LEAF)),
        max_features=_COLUMN_SHARE,
        max_leaf_nodes=_MOST_LEAVES,
        max_depth=16,
        random_state=seed,
    ).fit(columns, targets, weights)
    grown = [each.tree_ for each in forest.estimators_]
    return Tree.joined([Tree.of(each, each.value[..., 0], _DIGITS) for each in grown])


def _regress(columns: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    from sklearn.linear_model import LogisticRegression

    # A faint, typical example of every state, as a fold may lack one.
    count = targets.shape[1]
    # The penalty goes into the weights, as its argument's name differs between versions.
    fitted = LogisticRegression(tol=1e-4, max_iter=500).fit(
        np.vstack([columns, np.zeros((count, columns.shape[1]))]),
        np.concatenate([targets.argmax(axis=1), np.arange(count)]),
        np.concatenate([weights / weights.sum(), np.full(count, _FLOOR)]) / _PENALTY,
    )
    if count == 2:
        halves = np.array([-0.5, 0.5])
        return halves[:, None] * fitted.coef_, halves * fitted.intercept_
    return fitted.coef_, fitted.intercept_


_BREAK_RELIANCE = 0.25  # of the cues that go or come in one second
_DOUBT_S = 45  # three time constants of the shortest average
_LONGEST_WAIT_S = 15  # one of them
_LOW_SHARE = 0.25  # of the way from the lowest state to the highest
_TOO_SOON = "the signal has only just come back"


class GapGuard:
    """For a while after each such second, the index stays at or under what it was before.

    When all signal was lost, the averages still tell of the time before, and would hide a fall. So
    for as long again as the gap lasted, only a low estimate is given.
    """

    def __init__(self, reliance: Floats, direction: int, state_values: Floats) -> None:
        self._reliance, self._direction = reliance, direction
        heights = direction * state_values
        self._low_height = heights.min() + _LOW_SHARE * np.ptp(heights)
        self._was_present: NDArray[np.bool_] | None = None
        self._height, self._now_s, self._owed_s = math.inf, 0, 0
        self._ceilings: deque[tuple[int, float]] = deque()  # each with the second it ends

    def guarded(self, values: Floats, is_present: Any) -> tuple[Floats, dict[int, str]]:
        """The values under their ceilings, and the rows to withhold. Presence is rows × cues."""
        first = is_present[:1] if self._was_present is None else self._was_present
        has_changed = is_present != np.concatenate([first, is_present[:-1]])
        self._was_present = is_present[-1:]
        if self._direction:
            is_break = (has_changed * self._reliance).sum(axis=1) >= _BREAK_RELIANCE
            heights = map(self._limited, (self._direction * values).tolist(), is_break)
            values = self._direction * np.array(list(heights))
        is_waiting = list(map(self._waits, is_starved(is_present, self._reliance)))
        rows = np.flatnonzero(is_waiting & (self._direction * values >= self._low_height))
        return values, dict.fromkeys(rows.tolist(), _TOO_SOON)

    def _limited(self, height: float, is_break: bool) -> float:
        self._now_s += 1
        if is_break:
            self._ceilings.append((self._now_s + _DOUBT_S, self._height))
        if self._ceilings and self._ceilings[0][0] <= self._now_s:
            self._ceilings.popleft()
        self._height = height
        return min([height, *(ceiling for _, ceiling in self._ceilings)])

    def _waits(self, is_gap: bool) -> bool:
        was_owed_s = self._owed_s
        self._owed_s = min(was_owed_s + 1, _LONGEST_WAIT_S) if is_gap else max(was_owed_s - 1, 0)
        return was_owed_s > 0


_MARKOV_FLOOR = 0.01  # no single second rules a state out
_SETTLING_S = 30


@dataclass(frozen=True)
class MarkovFilter:
    change_per_s: float = 0.1  # the chance that the state is drawn anew
    evidence_per_s: float = 0.9  # neighbouring seconds share their windows, so each counts for less

    def run(self, belief: Floats, evidence: Floats) -> Floats:
        """The belief after each of these seconds."""
        beliefs = np.empty(evidence.shape)
        for row, likelihood in enumerate(self._likelihoods(evidence)):
            belief = beliefs[row] = self._step(belief, likelihood)
        return beliefs

    def settled(self, evidence: Floats) -> Floats:
        """For each row alone, the belief that it leads to when it lasts."""
        beliefs, likelihoods = evidence, self._likelihoods(evidence)
        for _ in range(_SETTLING_S):
            beliefs = self._step(beliefs, likelihoods)
        return beliefs

    def _likelihoods(self, evidence: Floats) -> Floats:
        return np.asarray((evidence + _MARKOV_FLOOR) ** self.evidence_per_s)

    def _step(self, belief: Floats, likelihood: Floats) -> Floats:
        expected = belief * (1 - self.change_per_s) + self.change_per_s / belief.shape[-1]
        weighed = expected * likelihood
        return np.asarray(weighed / weighed.sum(axis=-1, keepdims=True))


_ROWS_AT_ONCE = 256  # keeps the trees' working arrays in the processor's cache


@dataclass(frozen=True)
class Forest:
    cues: tuple[InputFeature, ...]
    ensembles: tuple[Ensemble, ...]  # its own, then the starter's if it builds on that
    votes: Floats  # ensembles × states: each one's share, tilted by the cost of a missed alarm
    markov: MarkovFilter
    state_values: Floats  # on the target's scale
    direction: int  # as the target's
    familiar: TrainingRange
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
        cues = tuple(map(InputFeature.from_json, state["cues"]))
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
            TrainingRange.from_json(state["familiar"], len(cues), len(WATCHED)),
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
