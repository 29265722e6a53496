"""Fitting and scoring folds side by side."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from affect_teleop.errors import UserError
from affect_teleop.models import methods
from affect_teleop.models.evaluation.baselines import BASELINES, baseline_traces
from affect_teleop.models.evaluation.folds import Fold
from affect_teleop.models.evaluation.traces import Trace, live_traces, offline_traces
from affect_teleop.models.svm.offline import WholeEpisodes
from affect_teleop.models.training.options import TrainingOptions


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
    traces: dict[str, list[Trace]]  # the method's, then each baseline's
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
