"""Fitting and scoring folds side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from affect_teleop.errors import UserError
from affect_teleop.models import methods
from affect_teleop.models.evaluation.folds import Fold
from affect_teleop.models.evaluation.traces import Trace, live_traces, whole_epoch_traces
from affect_teleop.models.svm_offline import WholeEpisodes
from affect_teleop.models.training_options import TrainingOptions


@dataclass(frozen=True)
class Outcome:
    traces: list[Trace]
    refusal: str = ""  # why the fold could not be trained, which leaves its estimates unknown


@dataclass(frozen=True)
class Runner:
    options: TrainingOptions
    whole_episodes: WholeEpisodes | None = None  # for the SVM methods offline
    jobs: int | None = None  # None is one for each core
    shows_progress: bool = False

    def run(self, folds: Sequence[Fold], title: str) -> list[Outcome]:
        # Threads share the recordings and their features; processes would copy them for each fold.
        parallel = Parallel(self.jobs or -1, prefer="threads", return_as="generator")
        with threadpool_limits(1):
            outcomes = parallel(delayed(self._run_fold)(fold) for fold in folds)
            hidden = not self.shows_progress
            return list(tqdm(outcomes, title, len(folds), unit="fold", leave=False, disable=hidden))

    def _run_fold(self, fold: Fold) -> Outcome:
        options = replace(self.options, person=fold.person)
        try:
            if self.whole_episodes:
                values = self.whole_episodes.rate(fold.training, options, fold.epochs)
                return Outcome(whole_epoch_traces(fold, values))
            return Outcome(live_traces(fold, methods.fit(fold.training, options), options))
        except UserError as error:
            if self.whole_episodes:
                return Outcome(
                    whole_epoch_traces(fold, np.full(len(fold.epochs), np.nan)), str(error)
                )
            return Outcome(live_traces(fold, None, options), str(error))
