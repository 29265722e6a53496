"""The evidence for each state: randomised trees and a logistic regression, averaged."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from affect_teleop.models.forest.context import LEARNED
from affect_teleop.models.parts.stored import expect, finite_array, rounded
from affect_teleop.models.parts.trees import Tree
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
