"""Scoring a method on people, days or epochs that it never saw, beside the baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.models import methods
from affect_teleop.models.evaluation import intervals
from affect_teleop.models.evaluation.classes import Classes
from affect_teleop.models.evaluation.folds import Fold, leave_one_out, own_epochs, transfer
from affect_teleop.models.evaluation.protocols import TRANSFER
from affect_teleop.models.evaluation.runner import Outcome, Runner
from affect_teleop.models.evaluation.scorecard import Scorecard, Truth
from affect_teleop.models.evaluation.traces import WINDOW_S, Trace
from affect_teleop.models.parts.skill import CHANCE, skill
from affect_teleop.models.svm.classes import personal_cuts
from affect_teleop.models.svm.offline import WholeEpisodes
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.settings import require
from affect_teleop.signals.labels import Labels

_MOST_CAUSES_TOLD = 3


@dataclass(frozen=True)
class Evaluation:
    protocol: str
    training: TrainingData
    testing: TrainingData
    folds: list[Fold]
    runner: Runner
    truth: Truth
    cards: dict[str, Scorecard]  # the method's, then each baseline's
    notes: list[str]

    @property
    def method(self) -> str:
        return self.runner.options.method

    @property
    def is_synthetic(self) -> bool:
        return self.training.is_synthetic or self.testing.is_synthetic

    @property
    def card(self) -> Scorecard:
        return self.cards[self.method]

    def metric(self, name: str, method: str | None = None) -> float:
        """Such as `metric("mae")` beside `metric("mae", "own_mean")`."""
        return self.cards[method or self.method].metrics(np.ones(len(self.truth.people)))[name]

    @cached_property
    def scores(self) -> dict[str, dict[str, intervals.Score]]:
        """By method, then by metric."""
        people = len(self.truth.people)
        return {name: intervals.scores(card, people) for name, card in self.cards.items()}

    @cached_property
    def skill(self) -> float:
        """Of whole epochs. Baselines are left out, as a model is told where they are."""
        traces = [each for each in self.card.traces if each.epoch.condition != "baseline"]
        known = [each for each in traces if not np.isnan(each.value)]
        if len({each.rating for each in known}) < 2:
            return CHANCE
        values, ratings = np.array([(each.value, each.rating) for each in known]).T
        return skill(values.round(6), ratings, np.array([each.epoch.person for each in known]))

    def per_person(self, method: str) -> dict[str, dict[str, float]]:
        alone = zip(self.truth.people, np.eye(len(self.truth.people)), strict=True)
        return {person: self.cards[method].metrics(weights) for person, weights in alone}


def evaluate(
    labels: Labels,
    target: str,
    protocol: str,
    method: str = methods.DEFAULT_METHOD,
    *,
    person: str | None = None,
    **loading: Any,
) -> Evaluation:
    """With a person, only their folds are scored. Further keywords go to `load_training_data`."""
    data = load_training_data(labels, target, **loading)
    return evaluate_data(data, protocol, TrainingOptions(method, person))


def evaluate_data(
    data: TrainingData,
    held_out: str | TrainingData,
    options: TrainingOptions,
    *,
    offline: bool = False,
    jobs: int | None = None,
    shows_progress: bool = False,
) -> Evaluation:
    """`held_out` is what to leave out in turn (person, day or epoch), or another set to test on."""
    if isinstance(held_out, str):
        protocol, folds = held_out, leave_one_out(data, held_out, options)
    else:
        protocol, folds = TRANSFER, transfer(data, held_out, options)
    runner = Runner(options, jobs, progress_title=options.method if shows_progress else "")
    if offline:
        require(
            "svm" in options.method, "only the svm methods have an --offline form: leave it out"
        )
        require(protocol != TRANSFER, "--offline scores within one labels file: leave out --test")
        runner = replace(runner, whole_episodes=WholeEpisodes(data.sittings))
        folds = [fold.without_overlap() for fold in folds]
    else:
        methods.prepare(data, options)
    return score_folds(protocol, data, folds, runner)


def score_folds(protocol: str, data: TrainingData, folds: list[Fold], runner: Runner) -> Evaluation:
    outcomes = runner.run(folds)
    if all(outcome.refusal for outcome in outcomes):
        raise UserError(outcomes[0].refusal)
    traces = {
        name: [each for fold in outcomes for each in fold.traces[name]]
        for name in outcomes[0].traces
    }
    notes = _gaps(outcomes, traces[runner.options.method])
    if not any(trace.is_scored.any() for trace in traces["own_mean"]):
        traces = {name: [trace.at_its_end() for trace in each] for name, each in traces.items()}
        notes.append(f"no scored epoch lasts {WINDOW_S} s, so each is scored once, at its end")
    testing = folds[0].testing
    truth = _truth(testing, traces["own_mean"], runner)
    cards = {name: Scorecard(each, truth) for name, each in traces.items()}
    return Evaluation(protocol, data, testing, folds, runner, truth, cards, notes)


def has_personal_classes(method: str) -> bool:
    """The SVM methods learn each person's best rating against their others, and are scored so."""
    return "svm" in method


def _truth(testing: TrainingData, own_means: Sequence[Trace], runner: Runner) -> Truth:
    """For the epochs of these traces. Classes come from all the labels, scored or not."""
    epochs = own_epochs(testing)
    classes = Classes(testing.target, map(testing.rating, epochs))
    cuts = dict.fromkeys(testing.people, classes.middle_cut)
    if has_personal_classes(runner.options.method):
        cuts = personal_cuts(testing.target, epochs)
    return Truth(
        classes,
        tuple(dict.fromkeys(trace.epoch.person for trace in own_means)),
        np.array([cuts[trace.epoch.person] for trace in own_means]),
        np.array([trace.value for trace in own_means]),
        is_live=runner.whole_episodes is None,
    )


def _gaps(outcomes: Sequence[Outcome], traces: Sequence[Trace]) -> list[str]:
    notes = []
    if refusals := [outcome.refusal for outcome in outcomes if outcome.refusal]:
        notes.append(
            f"{len(refusals)} of {len(outcomes)} folds could not be trained, "
            f"and count as unknown ({refusals[0]})"
        )
    values = [trace.value for trace in traces]
    if unrated := np.count_nonzero(np.isnan(values)):
        notes.append(
            f"{unrated} of {len(values)} epochs got no estimate, "
            "and the own mean stands in for them in the mean absolute error"
        )
    causes = Counter((each.epoch.person, each.why_unknown) for each in traces if each.why_unknown)
    for (person, why), count in causes.most_common(_MOST_CAUSES_TOLD):
        notes.append(f"{count} of those, of {person}: {why}")
    return notes
