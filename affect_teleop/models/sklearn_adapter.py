"""Makes a learner of a scikit-learn estimator, without pickle.

The estimator's fitted attributes are stored as JSON arrays. Loading asks the learner for a new
estimator and sets those attributes on it, so the file names no class, module or attribute.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from affect_teleop.errors import UserError, require
from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.eda import FAINT_NOISE_FEATURES
from affect_teleop.models.confidence import Calibration
from affect_teleop.models.learner import Learner, TrainingOptions
from affect_teleop.models.predictor import Inputs, Predictions, Predictor, name_drivers
from affect_teleop.models.stored import expect, feature_name, finite_array, rounded, shares
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.held_out import example_weights, fit_calibration, fold_numbers
from affect_teleop.models.training_range import TrainingRange
from affect_teleop.models.withholding import Unknown, is_skin_noise
from affect_teleop.settings import flatten, updated
from affect_teleop.signals.recording import Floats

_FOLDS = 5
_LEAST_COMPLETE_SHARE = 0.9
# BLAS rounds differently for one row and for many, and a live run must equal `predict`.
_DECIMALS = 6


class SklearnLearner(Learner):
    """A learner made of a scikit-learn regressor, classifier or pipeline.

    A subclass writes `estimator` and lists `fitted_attributes`. The estimator is given each
    feature's change from the day's rest, divided by its standard deviation in training. A regressor
    learns the ratings. A classifier learns their classes, and its estimate is the mean rating of
    each class weighted by the class's probability.

    No missing value is ever filled in. Examples with a gap are left out of training, and a second
    in which a feature is missing is unknown. So that this stays rare, features are used only as
    far as nine in ten of the examples have all of them. Confidence comes from five-fold
    cross-validation over people, or over epochs where there are fewer than five people.

    Attributes
    ----------
    fitted_attributes : tuple of str
        The attributes that `fit` sets and `predict` needs. Each is a number, an array of numbers,
        or a list of those. In a pipeline, write ``step.attribute``. Training checks that they are
        enough to give the same estimates.
    features : tuple of str
        The features to choose from. By default they are those that the method `tree` reads.
    window_s : float
        The window over which the features are computed.

    Examples
    --------
    >>> class RidgeLearner(SklearnLearner):
    ...     fitted_attributes = ("coef_", "intercept_")
    ...
    ...     def estimator(self, settings):
    ...         return Ridge(alpha=10.0)
    """

    fitted_attributes: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    window_s: float = 60.0

    @abstractmethod
    def estimator(self, settings: Any) -> Any:
        """A new, unfitted estimator for an instance of this learner's `Settings`."""

    def inputs(self, data: TrainingData, options: TrainingOptions) -> Inputs:
        return self._inputs_for(self._candidates(data))

    def fit(self, data: TrainingData, options: TrainingOptions) -> "SklearnPredictor":
        offered = self.inputs(data, options)
        examples = data.examples(offered)
        changes = (examples.rows - examples.baselines)[:, 0]
        # The candidates are the first of the inputs.
        used, is_complete = _choose_features(changes[:, : len(self._candidates(data))])
        epoch_indices = examples.epoch_indices[is_complete]
        data.check_usable(epoch_indices, offered)

        changes = changes[is_complete][:, used]
        spreads = changes.std(axis=0)
        spreads = rounded(np.where(spreads > 1e-12, spreads, 1.0))
        columns = changes / spreads
        ratings = examples.ratings[is_complete]
        classes = data.classes.of(ratings)
        weights = example_weights(data, epoch_indices)
        needs_classes = is_classifier(self.estimator(options.settings))
        require(
            len(set(classes)) > 1 or not needs_classes,
            f"all ratings of {data.target.name} have one level, so {options.method} has no classes "
            "to tell apart: add epochs with other ratings, or choose another method",
        )

        def fit_to(rows: NDArray[np.bool_]) -> _Fitted:
            # Without its held-out fold, the data may have only one class left.
            has_one_class = needs_classes and len(set(classes[rows])) == 1
            estimator = DummyRegressor() if has_one_class else self.estimator(options.settings)
            return _Fitted.fit(
                estimator, columns[rows], ratings[rows], classes[rows], weights[rows]
            )

        fitted = self._as_stored(fit_to(np.ones(len(ratings), dtype=bool)), options, columns)
        people = examples.people[is_complete]
        folds = fold_numbers(people, epoch_indices, ratings, _FOLDS, options.person)
        held_out = np.empty(len(ratings))
        for fold in np.unique(folds):
            held_out[folds == fold] = fit_to(folds != fold).values(columns[folds == fold])

        inputs = self._inputs_for(tuple(offered.features[index] for index in used))
        importance = np.zeros(len(inputs.features))
        importance[: len(used)] = np.abs(fitted.contributions(columns)).mean(axis=0) + 1e-12
        return SklearnPredictor(
            inputs,
            spreads,
            fitted,
            self.fitted_attributes,
            options.settings,
            TrainingRange.of_values(data.all_changes(offered).swapaxes(1, 2)[:, used]),
            rounded(importance / importance.sum()),
            fit_calibration(data, epoch_indices, held_out, weights),
        )

    def load(self, state: dict[str, Any]) -> "SklearnPredictor":
        features = tuple(map(feature_name, state["features"]))
        spreads = finite_array(state["spreads"], -1)
        column_count = len(spreads)
        expect(0 < column_count <= len(features), "its columns are not its features")
        expect((spreads > 0).all(), "a spread is not positive")
        settings = updated(self.Settings(), state["settings"])
        fitted = self._rebuild(state["estimator"], settings, column_count)
        expect(np.isfinite(fitted.values(np.zeros((1, column_count)))).all(), "it gives no number")
        return SklearnPredictor(
            Inputs(features, (float(finite_array(state["window_s"])),)),
            spreads,
            fitted,
            self.fitted_attributes,
            settings,
            TrainingRange.from_json(state["training_range"], column_count, 1),
            shares(state["importance"], len(features)),
            Calibration.from_json(state["calibration"]),
        )

    def _candidates(self, data: TrainingData) -> tuple[str, ...]:
        return data.features_among(self.features) if self.features else data.trustworthy_features()

    def _inputs_for(self, names: tuple[str, ...]) -> Inputs:
        """These features, followed by any others that are needed to notice noisy skin."""
        if any("eda" in FEATURES[name].channels for name in names):
            names = tuple(dict.fromkeys([*names, *FAINT_NOISE_FEATURES]))
        return Inputs(names, (float(self.window_s),))

    def _rebuild(self, state: dict[str, Any], settings: Any, column_count: int) -> "_Fitted":
        estimator = self.estimator(settings)
        class_ratings = finite_array(state["class_ratings"], -1)
        expect(is_classifier(estimator) == (len(class_ratings) > 1), "its classes do not fit")
        first_step, last_step = _end_steps(estimator)
        # An estimator that derives one of these two from other attributes has it as a property.
        if not hasattr(type(first_step), "n_features_in_"):
            first_step.n_features_in_ = column_count
        if is_classifier(estimator) and not hasattr(type(last_step), "classes_"):
            last_step.classes_ = np.arange(len(class_ratings))
        for path in self.fitted_attributes:
            owner, name = _locate(estimator, path)
            setattr(owner, name, _decode(state["attributes"][path]))
        lowest, highest = finite_array(state["rating_range"], 2).tolist()
        expect(lowest <= highest, "its range of ratings is reversed")
        return _Fitted(estimator, class_ratings, (lowest, highest))

    def _as_stored(self, fitted: "_Fitted", options: TrainingOptions, columns: Floats) -> "_Fitted":
        """The estimator as a model file will give it back, which must estimate the same."""
        problem = f"the method {options.method} cannot be stored"
        remedy = "list every attribute that its estimator needs in fitted_attributes"
        try:
            state = fitted.to_json(self.fitted_attributes)
            rebuilt = self._rebuild(state, options.settings, columns.shape[1])
            is_same = np.allclose(rebuilt.values(columns), fitted.values(columns), atol=1e-5)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UserError(f"{problem} ({error!s:.200}): {remedy}") from error
        require(is_same, f"{problem} (it would give other estimates): {remedy}")
        return rebuilt


def _choose_features(changes: Floats) -> tuple[list[int], NDArray[np.bool_]]:
    """The indices of the features to use, and whether each example has all of those.

    The features that are present most often are taken first, while enough examples stay complete.
    """
    is_present = np.isfinite(changes)
    counts = is_present.sum(axis=0)
    needed = max(_LEAST_COMPLETE_SHARE * counts.max(), 1)
    is_complete = np.ones(len(changes), dtype=bool)
    used = []
    for feature in np.argsort(-counts, kind="stable").tolist():
        if (is_complete & is_present[:, feature]).sum() >= needed:
            is_complete &= is_present[:, feature]
            used.append(feature)
    return sorted(used), is_complete & bool(used)


@dataclass(frozen=True)
class _Fitted:
    """A fitted regressor or classifier that answers on the target's scale."""

    estimator: Any
    class_ratings: Floats  # the mean rating of each class; empty for a regressor
    rating_range: tuple[float, float]  # of the ratings that it learned from

    @classmethod
    def fit(
        cls,
        estimator: Any,
        columns: Floats,
        ratings: Floats,
        classes: NDArray[np.intp],
        weights: Floats,
    ) -> "_Fitted":
        answers: NDArray[Any] = ratings
        class_ratings: Floats = np.empty(0)
        if is_classifier(estimator):
            answers = np.unique(classes, return_inverse=True)[1]
            class_ratings = np.bincount(answers, weights * ratings) / np.bincount(answers, weights)
        keywords = {}
        if has_fit_parameter(_end_steps(estimator)[1], "sample_weight"):
            step = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
            keywords[f"{step}sample_weight"] = weights
        estimator.fit(columns, answers, **keywords)
        return cls(estimator, class_ratings, (float(ratings.min()), float(ratings.max())))

    def values(self, columns: Floats) -> Floats:
        """The estimates for rows without gaps. They never leave the range of the ratings."""
        if not len(self.class_ratings):
            values = self.estimator.predict(columns)
        elif hasattr(self.estimator, "predict_proba"):
            values = self.estimator.predict_proba(columns) @ self.class_ratings
        else:
            values = self.class_ratings[self.estimator.predict(columns)]
        values = np.reshape(values, len(columns))
        limited = np.where(np.isfinite(values), values.clip(*self.rating_range), np.nan)
        return np.asarray(limited.round(_DECIMALS))

    def contributions(self, columns: Floats) -> Floats:
        """For each row and column, how far the estimate is from that with the column at rest."""
        row_count, column_count = columns.shape
        one_at_rest = columns[:, None, :] * (1 - np.eye(column_count))
        others = self.values(one_at_rest.reshape(-1, column_count))
        return np.nan_to_num(self.values(columns)[:, None] - others.reshape(row_count, -1))

    def to_json(self, paths: tuple[str, ...]) -> dict[str, Any]:
        attributes = {path: _encode(getattr(*_locate(self.estimator, path))) for path in paths}
        return {
            "attributes": attributes,
            "class_ratings": self.class_ratings.tolist(),
            "rating_range": self.rating_range,
        }


_ROWS_AT_ONCE = 256  # the contributions take a copy of the rows for each feature


@dataclass(frozen=True)
class SklearnPredictor(Predictor):
    """What an `SklearnLearner` fits. Its estimator reads the first of the inputs' features."""

    inputs: Inputs
    spreads: Floats  # one for each feature that the estimator reads
    fitted: _Fitted
    fitted_attributes: tuple[str, ...]
    settings: Any
    training_range: TrainingRange
    importance: Floats
    calibration: Calibration

    def lacks_signal(self, is_present: Any) -> Any:
        """The estimator needs every feature that it learned from."""
        return ~np.asarray(is_present)[..., : len(self.spreads)].all(axis=-1)

    def start(self) -> "SklearnPredictor":
        return self

    def predict(self, rows: Floats, baseline: Floats) -> Predictions:
        """Estimate each second from its own row alone. A row with a gap gets no value."""
        features = self.inputs.features[: len(self.spreads)]
        changes = (rows - baseline)[:, 0, : len(features)]
        columns = changes / self.spreads
        values = np.full(len(rows), np.nan)
        contributions = np.zeros(columns.shape)
        complete = np.flatnonzero(np.isfinite(columns).all(axis=1))
        for start in range(0, len(complete), _ROWS_AT_ONCE):
            part = complete[start : start + _ROWS_AT_ONCE]
            values[part] = self.fitted.values(columns[part])
            contributions[part] = self.fitted.contributions(columns[part])

        # An estimator may extrapolate, so even its least important feature can decide the estimate
        # when it is far out of range. Every feature therefore counts in full.
        in_full = np.ones(len(features))
        out_of_range = self.training_range.out_of_range(changes[..., None], features, in_full)
        return (
            Predictions.calibrated(values, self.calibration, name_drivers(contributions, features))
            .withheld(Unknown.SKIN_NOISE, is_skin_noise(rows[:, 0], self.inputs.features))
            .withheld(Unknown.OUT_OF_RANGE, out_of_range)
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "features": self.inputs.features,
            "window_s": self.inputs.windows_s[0],
            "spreads": self.spreads.tolist(),
            "settings": flatten(self.settings),
            "estimator": self.fitted.to_json(self.fitted_attributes),
            "training_range": self.training_range.to_json(),
            "importance": self.importance.tolist(),
            "calibration": self.calibration.to_json(),
        }


def _end_steps(estimator: Any) -> tuple[Any, Any]:
    """The first and last step of a pipeline. A plain estimator is both."""
    return (estimator[0], estimator[-1]) if isinstance(estimator, Pipeline) else (estimator,) * 2


def _locate(estimator: Any, path: str) -> tuple[Any, str]:
    """The object that holds an attribute such as `coef_` or `step.coef_`, and its last name."""
    *steps, name = path.split(".")
    for step in steps:
        estimator = estimator[step] if isinstance(estimator, Pipeline) else getattr(estimator, step)
    return estimator, name


_DTYPES = {
    name: np.dtype(name) for name in ("bool", "int32", "int64", "uint8", "float32", "float64")
}


def _encode(value: Any) -> Any:
    """Numbers, arrays and lists of them as JSON data. An array keeps its type and its shape."""
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    array = np.asarray(value)
    is_numeric = array.dtype.name in _DTYPES and np.isfinite(array).all()
    expect(is_numeric, f"a {type(value).__name__} is no array of finite numbers")
    if not isinstance(value, np.ndarray):
        return array.item()
    return {"dtype": array.dtype.name, "shape": array.shape, "values": array.ravel().tolist()}


def _decode(stored: Any) -> Any:
    """The reverse of `_encode`. Nothing but numbers comes out of it."""
    if isinstance(stored, list):
        return [_decode(item) for item in stored]
    if isinstance(stored, dict):
        expect(stored["dtype"] in _DTYPES, "an array has an unknown type")
        return finite_array(stored["values"], *stored["shape"]).astype(_DTYPES[stored["dtype"]])
    expect(isinstance(stored, int | float) and np.isfinite(stored), "an attribute is no number")
    return stored
