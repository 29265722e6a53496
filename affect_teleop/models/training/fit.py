"""From labels to a model."""

from collections.abc import Sequence
from typing import Any

from affect_teleop.errors import require, suggest
from affect_teleop.models import methods
from affect_teleop.models.cart.method import TreePredictor
from affect_teleop.models.forest.predictor import Forest
from affect_teleop.models.model import Model, Provenance
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.signals.labels import Labels, Scale


def train(
    labels: Labels,
    target: str,
    *,
    pool: Sequence[Labels] = (),
    higher_is: str | None = None,
    scale: Scale | None = None,
    pool_scale: Scale | None = None,
    **options: Any,
) -> Model:
    """`options` are the fields of TrainingOptions, such as `person` and `method`."""
    data = load_training_data(
        labels, target, pool=pool, higher_is=higher_is, scale=scale, pool_scale=pool_scale
    )
    return fit_model(data, TrainingOptions(**options))


def fit_model(data: TrainingData, options: TrainingOptions) -> Model:
    people = {sitting.person for sitting in data.sittings if not sitting.is_pooled}
    require(
        options.person is None or options.person in people,
        f"no recording of {options.person} is labelled with {data.target.name}: "
        f"{suggest(options.person or '', people)}",
    )
    predictor = methods.fit(data, options)
    has_starter = isinstance(predictor, Forest) and len(predictor.ensembles) > 1
    sources = (*data.sources, "the bundled starter") if has_starter else data.sources
    if isinstance(predictor, TreePredictor) and options.person in data.people:
        data = data.only(options.person)  # all that a personal tree has learnt from
    # The person counts even without a rating, so that `forget` can take one to mean them alone.
    count = len({*data.people, options.person} - {None})
    origin = Provenance(sources, count, len(data.epochs), options.person, data.is_synthetic)
    return Model(data.target, options.method, predictor, origin, options.cadence_s)
