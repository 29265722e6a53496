"""The SVM methods: their classes, their grid search, and the two ways of adapting them."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from affect_teleop.errors import UserError
from affect_teleop.models.classes import is_in_upper_class
from affect_teleop.models.estimator import Estimator
from affect_teleop.models.learner import TrainingOptions
from affect_teleop.models.model_file import load_model, save_model
from affect_teleop.models.svm.episodes import LABILITY_COLUMNS
from affect_teleop.models.svm.training import GRID, fit_machine, mean_f_score, prior_weights
from affect_teleop.models.target import Target
from affect_teleop.models.training.fit import fit_model
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.signals.labels import Epoch, read_labels


@pytest.fixture(scope="module")
def noneeg(data):
    labels = read_labels(data / "affect" / "noneeg")
    people = sorted({epoch.person for epoch in labels.epochs})[:6]
    epochs = [epoch for epoch in labels.epochs if epoch.person in people]
    return load_training_data(replace(labels, epochs=epochs), "demand")


@pytest.fixture(scope="module")
def model(noneeg):
    return fit_model(noneeg, TrainingOptions("svm-ccp-sts"))


def fit_ccp(data, person=None, **settings):
    options = TrainingOptions("svm-ccp", person).with_settings(**settings)
    return options.learner.fit(data, options)


@pytest.mark.parametrize(
    ("higher_is", "expected"), [(None, [0, 1, 1, 0, 1, 1]), ("engaged", [0, 0, 1, 0, 1, 1])]
)
def test_each_persons_best_rating_is_one_class(higher_is, expected):
    ratings = zip("aaabbc", (1, 2, 5, 4, 7, 6), strict=True)
    epochs = [Epoch(person, 1, Path(), 0, 1, "", {"x": rating}) for person, rating in ratings]
    assert is_in_upper_class(Target("x", (1, 7), higher_is), epochs).tolist() == expected


def test_the_criterion_and_the_prior_weights_are_the_papers():
    is_upper = np.array([True, True, True, False])
    assert mean_f_score(is_upper, np.array([True, True, False, False])) == 1 / 3 + 2 / 5
    assert prior_weights(is_upper, 0.25) == pytest.approx({0: 3, 1: 1 / 3})


def test_a_stored_machine_is_scikit_learns_and_the_search_finds_a_ring():
    rows = np.random.default_rng(0).normal(size=(180, 2)) * [1, 100]
    is_upper = np.hypot(*(rows / [1, 100]).T) > 1.2
    machine, _ = fit_machine(rows[:120], is_upper[:120], np.arange(120) % 3, upper_share=0.4)
    reference = SVC(C=machine.cost, gamma=machine.gamma)
    reference.set_params(class_weight=prior_weights(is_upper[:120], 0.4))
    reference.fit(machine.standardise(rows[:120]), is_upper[:120].astype(int))
    margins = reference.decision_function(machine.standardise(rows[120:]))
    said = machine.probabilities(rows[120:])
    assert said == pytest.approx(1 / (1 + np.exp(-machine.sharpness * margins)), abs=0.01)
    assert np.mean((said > 0.5) == is_upper[120:]) > 0.9


def test_the_search_chooses_what_a_plain_scikit_learn_pipeline_would():
    generator = np.random.default_rng(1)
    rows = generator.normal(size=(60, 2)) * [1, 100]
    is_upper = np.hypot(*(rows / [1, 100]).T) + generator.normal(0, 0.2, 60) > 1.2
    groups = np.arange(60) % 2

    def score(setting):
        pipeline = make_pipeline(StandardScaler(), SVC(**setting))
        said = cross_val_predict(pipeline, rows, is_upper, groups=groups, cv=LeaveOneGroupOut())
        return f1_score(is_upper, said, average="macro")

    machine, _ = fit_machine(rows, is_upper, groups)
    assert {"gamma": machine.gamma, "C": machine.cost} == max(GRID, key=score)


def test_the_search_survives_a_group_that_holds_all_of_one_class():
    rows = np.arange(12.0)[:, None]
    _, held_out = fit_machine(rows, is_upper=rows[:, 0] >= 8, groups=np.arange(12) // 4)
    assert (held_out[8:] < 0.5).all()  # the other groups know only the lower class


def test_running_a_stored_machine_loads_no_training_code(model, tmp_path):
    save_model(model, tmp_path / "svm.json")
    script = (
        "import sys; from affect_teleop import Estimator, load_model;"
        "Estimator(load_model(sys.argv[1]), None).advance(1); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "svm.json"]).split()
    assert b"affect_teleop.models.svm.predictor" in loaded
    assert not {b"sklearn", b"affect_teleop.models.training"} & set(loaded)


def test_a_higher_prior_gives_more_of_the_upper_class(noneeg):
    shares = []
    for prior in (0.2, 0.8):
        predictor = fit_ccp(noneeg, "s01", prior=prior)
        said = noneeg.recordings[0].predict(predictor)
        shares.append(np.mean([said.values > 0.5, said.probabilities > 0.5], axis=1))
    assert (shares[1] > shares[0] + 0.05).all()


def test_a_labelled_day_gives_the_prior_and_nothing_else(noneeg):
    by_day = fit_ccp(noneeg, "s01", prior_day=1)
    others = noneeg.without(noneeg.only("s01").epochs)
    by_number = fit_ccp(others, prior=3 / 7)
    assert by_day.to_json() == by_number.to_json()
    with pytest.raises(UserError, match="ratings of day 2"):
        fit_ccp(noneeg, "s01", prior_day=2)


def test_sample_selection_sends_labile_and_stable_people_to_different_machines(model, noneeg):
    predictor = model.predictor
    tables = [labelled.table(predictor.inputs) for labelled in noneeg.recordings]
    lability = np.array([table.values[-30, 0, LABILITY_COLUMNS] for table in tables])
    nearest = predictor.clusters.nearest(lability)
    assert nearest[lability.prod(axis=1).argmax()] != nearest[lability.prod(axis=1).argmin()]
    first, second = predictor.machines
    assert not np.allclose(first.standardise.means, second.standardise.means)


def test_a_personal_machine_keeps_its_persons_range(noneeg, tmp_path):
    save_model(fit_model(noneeg, TrainingOptions("svm", "s01")), tmp_path / "own.json")
    predictor = load_model(tmp_path / "own.json").predictor
    eda_us = noneeg.recordings[0].recording.signals["eda"].values
    assert predictor.own_range_us[1] == pytest.approx(eda_us.max(), rel=0.05)


def test_a_saved_model_runs_live_with_the_numbers_that_were_evaluated(model, noneeg, tmp_path):
    save_model(model, tmp_path / "svm.json")
    estimator = Estimator(load_model(tmp_path / "svm.json"), None)
    labelled = noneeg.recordings[0]
    live = []
    for second in range(400):
        estimator.push("eda", *labelled.recording.signals["eda"].between(second, second + 1))
        live += estimator.advance(second + 1)
    evaluated = labelled.predict(model.predictor).probabilities[:400]
    np.testing.assert_array_equal([each.probability for each in live], evaluated)
    assert live[0].level == "unknown" and "eda" in live[0].reason
    assert np.isfinite(evaluated[60:]).all()
    assert not any("stuck" in each.reason for each in live)


@pytest.mark.parametrize(("part", "value"), [("gamma", -1), ("weights", [1]), ("intercept", "x")])
def test_a_damaged_machine_is_refused(model, tmp_path, part, value):
    save_model(model, path := tmp_path / "svm.json")
    stored = json.loads(path.read_text())
    stored["fitted"]["machines"][0][part] = value
    path.write_text(json.dumps(stored))
    with pytest.raises(UserError, match="is damaged"):
        load_model(path)


def test_a_weak_machine_still_passes_its_own_limit_for_stress(data):
    labels = read_labels(data / "affect" / "wearable_stress")
    rated = load_training_data(replace(labels, epochs=labels.epochs[:96]), "stress", scale=(0, 10))
    strangers = rated.recordings[1::3]
    held_out = [epoch for labelled in strangers for epoch in labelled.epochs]
    model = fit_model(rated.without(held_out), TrainingOptions("svm-ccp"))
    is_over = np.concatenate(
        [each.predict(model.predictor).probabilities > model.alarm.above for each in strangers]
    )
    assert np.convolve(is_over, np.ones(10)).max() == 10
    assert is_over.mean() < 0.4


def test_the_gini_tree_answers_only_with_ratings_that_were_given(noneeg):
    predictor = fit_model(noneeg, TrainingOptions("gini-tree")).predictor
    assert set(predictor.tree.value[predictor.tree.left == 0, 0]) == {0, 1}
    assert "if " in predictor.rules()
