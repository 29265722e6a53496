"""Rani and Sarkar's first analysis: which features follow which ratings, person by person."""

import numpy as np
import pandas as pd

from affect_teleop.features.api import epoch_features
from affect_teleop.features.catalog import features_of
from affect_teleop.models.training.data import LabelledRecording, TrainingData
from affect_teleop.signals.recording import Floats

USEFUL = 0.3  # the magnitude from which the paper calls a feature useful
FEWEST_EPOCHS = 4


class Correlations:
    """Pearson's r over each person's epochs, of features less their resting values."""

    def __init__(self, data: TrainingData, people: tuple[str, ...]) -> None:
        sittings = [each for each in data.sittings if each.person in people]
        epochs = [epoch for sitting in sittings for epoch in sitting.epochs]
        names, persons = features_of(data.channels), [epoch.person for epoch in epochs]
        rows = np.vstack([_less_rest(sitting, names) for sitting in sittings])
        self._features = pd.DataFrame(rows, persons, names)
        self._ratings = pd.DataFrame([epoch.ratings for epoch in epochs], persons)
        self._people = people
        self.states = sorted(self._ratings.columns, key=lambda name: name != data.target.name)

    def of_features(self, state: str) -> pd.DataFrame:
        """Features × people, without the features that nobody has."""
        return self._per_person(self._features, state).dropna(how="all")

    def between_states(self) -> pd.DataFrame:
        """States × states, as the mean over people."""
        ratings = self._ratings[self.states]
        return pd.DataFrame(
            {each: self._per_person(ratings, each).mean(axis=1) for each in ratings}
        )

    def _per_person(self, columns: pd.DataFrame, state: str) -> pd.DataFrame:
        paired = columns.assign(**{"rated state": self._ratings[state].to_numpy()})
        by_person = {
            person: paired.loc[[person]].corr(min_periods=FEWEST_EPOCHS).iloc[:-1, -1]
            for person in self._people
        }
        return pd.DataFrame(by_person)


def _less_rest(sitting: LabelledRecording, names: tuple[str, ...]) -> Floats:
    """A row per epoch. Without a labelled rest the features stay as they are."""
    spans = [(epoch.start_s, epoch.end_s) for epoch in sitting.epochs]
    rows = epoch_features(sitting.recording, spans, names)[1]
    rest = sitting.rested_in or sitting
    return (
        rows - epoch_features(rest.recording, [rest.baseline_s], names)[1]
        if rest.has_rest
        else rows
    )
