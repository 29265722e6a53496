"""Scoring a method on people, days or epochs that it never saw, beside the baselines.

Fitting and scoring folds side by side.

Scores against the number of training epochs, on a fixed test set.
"""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from affect_teleop.errors import UserError, require
from affect_teleop.models import methods
from affect_teleop.models.concordance import CHANCE, skill
from affect_teleop.models.evaluation import metrics as intervals
from affect_teleop.models.evaluation.classes import Classes
from affect_teleop.models.evaluation.folds import Fold, leave_one_out, own_epochs, transfer
from affect_teleop.models.evaluation.metrics import Scorecard, Truth
from affect_teleop.models.evaluation.protocols import TRANSFER
from affect_teleop.models.evaluation.references import BASELINES, baseline_traces
from affect_teleop.models.evaluation.traces import (
    WINDOW_S,
    HeldOutEstimates,
    live_traces,
    offline_traces,
)
from affect_teleop.models.svm.classes import personal_cuts
from affect_teleop.models.svm.offline import WholeEpisodes
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import Labels


@contextmanager
def _without_filter_race() -> Iterator[None]:
    """scikit-learn empties and refills the warning filters for each tree. Among threads they can
    stay empty, and it then warns about that for each tree, with no filter left to stop it."""
    show = warnings.showwarning

    def show_others(message: Warning | str, *rest: Any, **named: Any) -> None:
        if "sklearn.utils.parallel.delayed" not in str(message):
            show(message, *rest, **named)

    with warnings.catch_warnings():
        warnings.showwarning = show_others
        yield


@dataclass(frozen=True)
class Outcome:
    traces: dict[str, list[HeldOutEstimates]]  # the method's, then each baseline's
    refusal: str  # why the fold could not be trained, which leaves its estimates unknown


@dataclass(frozen=True)
class Runner:
    options: TrainingOptions
    jobs: int | None = None  # None is one for each core
    progress_title: str = ""  # no bar without one
    whole_episodes: WholeEpisodes | None = None  # for the SVM methods offline
    baselines: tuple[str, ...] = tuple(BASELINES)

    def run(self, folds: Sequence[Fold]) -> list[Outcome]:
        # Threads share the recordings and their features; processes would copy them for each fold.
        parallel = Parallel(self.jobs or -1, prefer="threads", return_as="generator")
        title = self.progress_title
        with threadpool_limits(1), _without_filter_race():
            outcomes = parallel(delayed(self._run_fold)(fold) for fold in folds)
            return list(tqdm(outcomes, title, len(folds), False, unit="fold", disable=not title))

    def _run_fold(self, fold: Fold) -> Outcome:
        options = replace(self.options, person=fold.person)
        offline = self.whole_episodes
        fit = offline.fit if offline else methods.fit
        predictor, refusal = None, ""
        try:
            predictor = fit(fold.training, options)
        except UserError as error:
            refusal = str(error)
        own = (
            offline_traces(fold, predictor, offline)
            if offline
            else live_traces(fold, predictor, options)
        )
        beside = {name: baseline_traces(name, fold, like=own) for name in self.baselines}
        return Outcome({options.method: own} | beside, refusal)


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


def _truth(testing: TrainingData, own_means: Sequence[HeldOutEstimates], runner: Runner) -> Truth:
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


def _gaps(outcomes: Sequence[Outcome], traces: Sequence[HeldOutEstimates]) -> list[str]:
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


_SHARES_OF_ALL = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
_SHARES_OF_OWN = (0.2, 0.4, 0.6, 0.8, 1)
_TESTED_EPOCHS = 30  # about; each costs a fit per point when epochs are left out singly
_FEWEST_FOLDS = 6


@dataclass(frozen=True)
class LearningCurve:
    is_personal: bool  # only the person's own epochs are thinned and counted; the others' all stay
    tested_epochs: int
    points: dict[float, Evaluation]  # by the mean number of training epochs


def learning_curve(evaluation: Evaluation) -> LearningCurve:
    """Some of the folds again, each with nested random parts of its training epochs."""
    is_personal = evaluation.protocol in ("day", "epoch")
    folds = _spread(evaluation.folds)
    points = {}
    for share in _SHARES_OF_OWN if is_personal else _SHARES_OF_ALL:
        thinned, counts = zip(*(_thinned(fold, share, is_personal) for fold in folds), strict=True)
        title = evaluation.runner.progress_title and f"learning curve at {share:.0%}"
        runner = replace(evaluation.runner, baselines=("own_mean",), progress_title=title)
        with suppress(UserError):  # too few epochs to train on give no point
            scored = score_folds(evaluation.protocol, evaluation.training, list(thinned), runner)
            points[float(np.mean(counts))] = scored
    return LearningCurve(is_personal, sum(len(fold.epochs) for fold in folds), points)


def _spread(folds: list[Fold]) -> list[Fold]:
    wanted = max(_FEWEST_FOLDS, round(_TESTED_EPOCHS / len(folds[0].epochs)))
    places = np.linspace(0, len(folds) - 1, min(wanted, len(folds))).round().astype(int)
    return [folds[place] for place in places]


def _thinned(fold: Fold, share: float, is_personal: bool) -> tuple[Fold, int]:
    """The fold with this share of its epochs, and how many that is."""
    data = fold.training
    places = [
        at for at, each in enumerate(data.epochs) if each.person == fold.person or not is_personal
    ]
    count = max(1, round(share * len(places)))
    dropped = set(np.random.default_rng(0).permutation(places)[count:])
    kept = tuple(epoch for place, epoch in enumerate(data.epochs) if place not in dropped)
    return replace(fold, training=replace(data, epochs=kept)), count
