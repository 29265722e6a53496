"""Learners from an outside package, made of real scikit-learn estimators."""

import csv
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from affect_teleop import plugins
from affect_teleop.errors import UserError
from affect_teleop.models.estimator import predict
from affect_teleop.models.learner import TrainingOptions
from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.models.model_file import load_model, save_model
from affect_teleop.models.training.fit import fit_model
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.signals.labels import read_labels
from affect_teleop.signals.synthetic.study import write_synthetic_study
from support.live import SharedProcess, as_text
from support.models import changed, values_between

PACKAGE = """
from dataclasses import dataclass

from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from affect_teleop import Settings, SklearnLearner, setting


@dataclass(frozen=True)
class RidgeSettings(Settings):
    alpha: float = setting(10.0, "strength of the penalty", bounds=(0, 1e9))


class RidgeLearner(SklearnLearner):
    Settings = RidgeSettings
    fitted_attributes = ("coef_", "intercept_")

    def estimator(self, settings):
        return Ridge(alpha=settings.alpha)


class Logistic(RidgeLearner):
    def estimator(self, settings):
        return LogisticRegression(C=1 / settings.alpha)


class Piped(SklearnLearner):
    fitted_attributes = (
        "standardscaler.mean_", "standardscaler.scale_", "linearsvc.coef_", "linearsvc.intercept_"
    )

    def estimator(self, settings):
        return make_pipeline(StandardScaler(), LinearSVC(random_state=0, dual=False))


class Level(RidgeLearner):
    features = ("eda_tonic_mean_us",)


class Forgetful(RidgeLearner):
    fitted_attributes = ("coef_",)


class Unstorable(SklearnLearner):
    fitted_attributes = ("estimators_",)

    def estimator(self, settings):
        return RandomForestRegressor(2)


class Unfinished(SklearnLearner):
    pass
"""
ENTRY_POINTS = """
[affect_teleop.learners]
ridge = outside_learners:RidgeLearner
logistic = outside_learners:Logistic
piped = outside_learners:Piped
level = outside_learners:Level
forgetful = outside_learners:Forgetful
unstorable = outside_learners:Unstorable
unfinished = outside_learners:Unfinished
nonsense = outside_learners:RidgeSettings
"""


def forget_plugins():
    plugins._all_entry_points.cache_clear()
    plugins.load.cache_clear()


@pytest.fixture(scope="module", autouse=True)
def package(tmp_path_factory):
    """Installs the outside package, and gives its folder."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "outside_learners.py").write_text(PACKAGE)
    metadata = folder / "outside_learners-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: outside_learners\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        forget_plugins()
        yield folder
    forget_plugins()


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return write_synthetic_study(folder, 4, 10, ("eda", "hr"), epoch_s=120, baseline_s=120)


@pytest.fixture(scope="module")
def study(labels):
    return load_training_data(read_labels(labels), "engagement")


@pytest.fixture(scope="module")
def stranger(study):
    return study.recordings[-1]


@pytest.fixture(scope="module")
def fitted(study, stranger):
    others = study.without(stranger.epochs)
    return cache(lambda method: fit_model(others, TrainingOptions(method)))


@pytest.mark.parametrize("method", ["ridge", "logistic", "piped"])
def test_a_stranger_is_followed_alike_before_and_after_saving(fitted, stranger, tmp_path, method):
    save_model(fitted(method), tmp_path / "model.json")
    estimated = predict(load_model(tmp_path / "model.json"), stranger.recording)
    assert repr(estimated) == repr(predict(fitted(method), stranger.recording))
    means = {
        epoch.condition: np.nanmean(values_between(estimated, epoch.end_s - 40, epoch.end_s))
        for epoch in stranger.epochs[1:]
    }
    assert means["dull"] < 4 < 6 < means["absorbing"]
    known = [each for each in estimated if each.level != "unknown"]
    assert all(1 <= each.index <= 9 and 0 < each.confidence < 1 for each in known)
    assert any(each.drivers for each in known)
    assert fitted(method).concordance > 0.8


def test_a_live_run_gives_what_predict_gives(fitted, stranger, tmp_path):
    path = str(tmp_path / "model.json")
    save_model(fitted("logistic"), path)
    settings = EngagementSettings(model=path, state_dir=str(tmp_path))
    run = SharedProcess.playing(
        settings, source="replay", recording=str(stranger.epochs[0].recording)
    )
    run.run(20)
    expected = {each.time_s: each for each in predict(fitted("logistic"), stranger.recording)}
    assert as_text(run.details) == as_text(expected[each.time_s] for each in run.details)
    assert len(run.known) > 10


def test_one_missing_sensor_is_unknown_and_never_filled_in(fitted, stranger):
    model = fitted("ridge")
    lost = changed(stranger.recording, ["hr"], lambda t, v: np.where(t < 300, v, np.nan))
    late = predict(model, lost)[330:]
    assert all(each.level == "unknown" and "signal (hr:" in each.reason for each in late)
    with pytest.raises(UserError, match="needs hr"):
        model.check_channels(["eda"], "a band")


def test_a_feature_far_out_of_range_is_unknown_and_not_extrapolated(fitted, stranger):
    model = fitted("ridge")
    racing = changed(stranger.recording, ["hr"], lambda t, v: np.where(t < 300, v, v + 90))
    assert all("unlike" in each.reason for each in predict(model, racing)[370:])


def test_noisy_skin_is_noticed_whichever_features_the_author_chose(fitted, stranger):
    noise = np.random.default_rng(0).normal
    noisy = changed(
        stranger.recording, ["eda"], lambda t, v: np.where(t < 300, v, noise(0.15, 0.015, len(v)))
    )
    model = fitted("level")
    assert model.features[np.argmax(model.predictor.importance)] == "eda_tonic_mean_us"
    assert np.mean(["noise" in each.reason for each in predict(model, noisy)[440:]]) > 0.9


def test_a_classifier_copes_with_a_class_of_one_epoch_and_refuses_a_single_class(study):
    def rated(*ratings):
        pairs = zip(study.epochs, ratings, strict=False)
        epochs = (replace(epoch, ratings={"engagement": rating}) for epoch, rating in pairs)
        return replace(study, epochs=tuple(epochs))

    assert fit_model(rated(2, 5, 5, 5, 5), TrainingOptions("logistic")).trained_on.epochs == 5
    with pytest.raises(UserError, match="no classes to tell apart"):
        fit_model(rated(4, 5, 6, 5, 5), TrainingOptions("logistic"))


def test_its_settings_reach_train_predict_and_evaluate(cli, labels, stranger, tmp_path):
    words, path = (labels, "--target", "engagement", "--method", "ridge"), tmp_path / "model.json"
    assert cli("train", *words, "--set", "alpha=1e9", "-o", path)[0] == 0
    table = cli("predict", path, stranger.epochs[0].recording)[1]
    values = [float(row["value"]) for row in csv.DictReader(io.StringIO(table)) if row["value"]]
    assert np.ptp(values) < 0.01
    scoring = "evaluate", *words, "--protocol", "person", "--person", "S04", "--json"
    assert json.loads(cli(*scoring)[1])["mae"] < 1.5
    assert json.loads(cli(*scoring, "--set", "alpha=1e9")[1])["mae"] > 2


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("forgetful", "cannot be stored .*intercept_.*fitted_attributes"),
        ("unstorable", "cannot be stored .*no array of finite numbers"),
        ("unfinished", "does not define estimator"),
        ("nonsense", "no subclass of Learner"),
    ],
)
def test_an_authors_mistake_is_named_before_a_model_is_written(fitted, method, message):
    with pytest.raises(UserError, match=message):
        fitted(method)


DAMAGE = {
    "text": lambda stored: stored.update(intercept_="os.system"),
    "objects": lambda stored: stored["coef_"].update(dtype="object"),
    "another shape": lambda stored: stored["coef_"].update(shape=[2], values=[1, 2]),
    "no number": lambda stored: stored.update(intercept_=float("nan")),
    "no attribute": lambda stored: stored.pop("coef_"),
}


def edited(model, folder, edit):
    save_model(model, folder / "model.json")
    document = json.loads((folder / "model.json").read_text())
    edit(document["fitted"]["estimator"]["attributes"])
    (folder / "model.json").write_text(json.dumps(document))
    return folder / "model.json"


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_attributes_are_refused(fitted, tmp_path, damage):
    with pytest.raises(UserError, match="is damaged"):
        load_model(edited(fitted("ridge"), tmp_path, DAMAGE[damage]))


def test_the_file_cannot_name_attributes_of_its_own(fitted, tmp_path):
    path = edited(fitted("ridge"), tmp_path, lambda stored: stored.update(alpha=0))
    assert load_model(path).predictor.fitted.estimator.alpha == 10


def test_help_lists_an_outside_learner_without_loading_it(package):
    code = (
        "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules));"
        "from affect_teleop.cli import main; main(['train', '--help'])"
    )
    path = os.pathsep.join([str(package), *sys.path])
    words = subprocess.check_output(
        [sys.executable, "-c", code], text=True, env=os.environ | {"PYTHONPATH": path}
    ).split()
    assert {"ridge;", "--missed-alarm-cost", "--prior"} <= set(words)
    assert words[-1] == "False"
