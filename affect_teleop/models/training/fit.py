"""Trains a model from labels, with any method."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from affect_teleop.errors import require, suggest
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.models.learner import DEFAULT_METHOD, TrainingOptions
from affect_teleop.models.model import Model, Provenance
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.readers.options import ReadOptions
from affect_teleop.signals.labels import Labels, Scale


def train(
    labels: Labels | str | Path,
    target: str,
    *,
    method: str = DEFAULT_METHOD,
    person: str | None = None,
    pool: Sequence[Labels | str | Path] = (),
    higher_is: str | None = None,
    scale: Scale | None = None,
    pool_scale: Scale | None = None,
    cadence_s: int = 1,
    read_options: ReadOptions = ReadOptions(),
    feature_settings: FeatureSettings | None = None,
    **settings: Any,
) -> Model:
    """Fit a model to rated recordings, as the command `train` does.

    Parameters
    ----------
    labels : Labels, str or Path
        A `labels.csv`, its folder, or the result of `read_labels`.
    target : str
        The rating column to learn.
    method : str, optional
        The name of an installed learner.
    person : str, optional
        Whom the model is for. By default it is for anybody.
    pool : sequence of Labels, str or Path, optional
        More people to learn from. The ends of their scale are mapped onto those of `labels`.
    higher_is : {'engaged', 'disengaged'}, optional
        Which way the target points. All but `engagement` and `demand` need this to drive a robot.
    scale : (float, float), optional
        The ends of the rating scale, unless the column's heading or name gives them.
    pool_scale : (float, float), optional
        The same, for each pool whose labels state none.
    cadence_s : int, optional
        The seconds between fresh estimates. An unknown still shows at once.
    read_options : ReadOptions, optional
        What the recordings of `labels` do not say themselves. It does not apply to a pool.
    feature_settings : FeatureSettings, optional
        The limits of the feature engine. They are stored in the model.
    **settings
        The method's own settings, such as ``missed_alarm_cost=2``.

    Returns
    -------
    Model
        If its `knows_nothing` is true, it did no better than chance and may not drive.

    Raises
    ------
    UserError
        If the labels or a recording cannot be used, or unless four epochs have usable signal and
        two of those have different ratings.
    """
    options = TrainingOptions(method, person, cadence_s).with_settings(**settings)
    data = load_training_data(
        labels,
        target,
        pool=pool,
        higher_is=higher_is,
        scale=scale,
        pool_scale=pool_scale,
        read_options=read_options,
        feature_settings=feature_settings,
    )
    return fit_model(data, options)


def fit_model(data: TrainingData, options: TrainingOptions) -> Model:
    """Fit a model to data that are already loaded."""
    own_people = {each.person for each in data.recordings if not each.is_pooled}
    require(
        options.person is None or options.person in own_people,
        f"no recording of {options.person} is labelled with {data.target.name}: "
        f"{suggest(options.person or '', own_people)}",
    )
    learner = options.learner
    predictor = learner.fit(data, options)

    used = learner.learns_from(data, options)
    people = set(used.people)
    if options.person is not None:
        # They count even without a rating, so that `forget` can take a count of 1 to mean them.
        people.add(options.person)
    sources = (*data.sources, *predictor.other_sources)
    trained_on = Provenance(
        sources, len(people), len(used.epochs), options.person, data.is_synthetic
    )
    return Model(
        data.target, options.method, predictor, trained_on, options.cadence_s, data.feature_settings
    )
