"""Trains a person's model, and says in plain words whether it is any good."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from scipy import stats

from affect_teleop.errors import UserError
from affect_teleop.models.evaluation.evaluate import evaluate_data
from affect_teleop.models.model_file import save_model
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.fit import fit_model
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import read_labels
from affect_teleop.signals.recording import Floats
from affect_teleop.study.folder import StudyFolder
from affect_teleop.study.outputs import Origin
from affect_teleop.study.protocol import TARGET
from affect_teleop.study.session import load_sittings
from affect_teleop.ui.questions import QUESTIONS, SCALE

_CHANCE = 0.05
_ENOUGH_RATINGS, _ENOUGH_PEOPLE = 36, 5
_NARROW_SD = 1.5  # of a person's ratings
_MOSTLY_ESTIMATED = 0.8


@dataclass(frozen=True)
class Verdict:
    headline: str
    paragraphs: list[str]
    model: Path | None = None
    command: str = ""  # how to train again, where there is no model
    may_drive: bool = True

    def report(self, source_arguments: Sequence[str] = ()) -> str:
        """For the experimenter. Without its source, a drive would be on synthetic signals."""
        steps = [self.command]
        if self.model:
            words = ["run", f"model:={self.model}", *source_arguments]
            steps = [f"Model: {self.model}", *[_command("To drive", words)] * self.may_drive]
        return "\n".join([self.headline, *self.paragraphs, *steps])


@dataclass(frozen=True)
class Score:
    """Each of the person's ratings, beside guesses that were made without it."""

    ratings: Floats
    estimates: Floats  # NaN where the signal was too poor
    own_means: Floats
    unseen: str  # what was left out in turn: rounds, days, or sittings that share one date
    other_people: int


def train_and_judge(study: StudyFolder, person: str) -> Verdict:
    options, path = TrainingOptions(person=person), study.model(person)
    try:
        origin = Origin(labels=[study.labels])
        labels = read_labels(study.labels, QUESTIONS)  # columns added by hand may hold anything
        data = load_training_data(labels, TARGET, scale=(SCALE[0], SCALE[-1]))
        if person not in data.people:
            raise UserError(f"every question about {TARGET} was skipped: sit again, and answer it")
        model = fit_model(data, options)
        with origin.writing(path) as draft:
            save_model(model, draft)
    except UserError as error:
        words = ["train", study.labels, "--target", TARGET, "--person", person, "-o", path]
        paragraphs = ["Your answers and signals are saved.", f"Training stopped: {error}."]
        return Verdict("No new model yet", paragraphs, None, _command("To train again", words))

    try:
        headline, paragraphs = judge(_score(study, data, options, person))
    except UserError:
        headline = "Your model is untested"
        paragraphs = [
            "There are too few usable ratings, or too few that differ, to set any aside for a "
            "test. Do not rely on it yet: another sitting would help."
        ]
    if data.is_synthetic:
        paragraphs.append("This study is synthetic, so it says nothing about real people.")
    if model.knows_nothing:
        paragraphs.append(f"{model.caveat} Another sitting would help.")
    return Verdict(headline, paragraphs, path, may_drive=not model.knows_nothing)


def _command(purpose: str, words: Sequence[object]) -> str:
    return f"{purpose}: affect-teleop {shlex.join(map(str, words))}"


def _score(study: StudyFolder, data: TrainingData, options: TrainingOptions, person: str) -> Score:
    days = {epoch.day for epoch in data.only(person).epochs}
    sittings = load_sittings(study.recordings(person))
    dates = {sitting.day: date.fromtimestamp(sitting.started_unix_s) for sitting in sittings}
    is_one_date = len({dates.get(day, day) for day in days}) == 1
    evaluation = evaluate_data(data, "day" if len(days) > 1 else "epoch", options)
    traces, means = evaluation.card.traces, evaluation.cards["own_mean"].traces
    return Score(
        np.array([trace.rating for trace in traces]),
        np.array([trace.value for trace in traces]),
        np.array([trace.value for trace in means]),
        "rounds" if len(days) == 1 else "sittings" if is_one_date else "days",
        len(data.people) - 1,
    )


def judge(score: Score) -> tuple[str, list[str]]:
    """A headline, then the figures and what would help."""
    guesses = np.where(np.isnan(score.estimates), score.own_means, score.estimates)
    errors, mean_errors = np.abs(guesses - score.ratings), np.abs(score.own_means - score.ratings)
    paragraphs = [
        f"On {score.unseen} that it had not seen, it missed your {len(errors)} engagement ratings "
        f"by {errors.mean():.1f} points on average. Always guessing your usual rating misses by "
        f"{mean_errors.mean():.1f}."
    ]
    gains = mean_errors - errors
    if _is_beyond_chance(gains):
        if score.unseen != "days":
            paragraphs.append("A sitting on another day would show whether that lasts.")
        return "Your model beats guessing", paragraphs
    paragraphs.append(f"Do not rely on it yet. What would help: {'; '.join(_remedies(score))}.")
    if gains.mean() > 0:
        return "Your model is ahead, but it may be luck", paragraphs
    return "Your model does not beat guessing", paragraphs


def _is_beyond_chance(gains: Floats) -> bool:
    """A one-sided t-test of the mean."""
    if len(gains) < 2:
        return False
    return bool(gains.mean() > stats.t.isf(_CHANCE, len(gains) - 1) * stats.sem(gains))


def _remedies(score: Score) -> list[str]:
    remedies = []
    if np.isfinite(score.estimates).mean() < _MOSTLY_ESTIMATED:
        lost = np.isnan(score.estimates).sum()
        remedies.append(f"better sensor contact, as {lost} rounds gave no estimate")
    if score.ratings.std() < _NARROW_SD:
        remedies.append("using more of the scale where the rounds did feel different")
    if len(score.ratings) < _ENOUGH_RATINGS:
        remedies.append("another sitting on another day")
    if score.other_people < _ENOUGH_PEOPLE:
        remedies.append("more people in the study")
    return remedies or ["other sensors, as these may not follow your engagement"]
