"""The two commands, on a small synthetic study."""

import csv
import io
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.models.estimator import Estimator
from affect_teleop.models.learner import TrainingOptions
from affect_teleop.models.model_file import load_model, save_model
from affect_teleop.models.training.fit import fit_model, train
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.labels import read_labels, write_labels
from affect_teleop.signals.synthetic.study import write_synthetic_study
from support.models import changed, estimates, values_between


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    study = write_synthetic_study(folder, 4, 10, ("eda", "hr"), epoch_s=120, baseline_s=120)
    return read_labels(study)


@pytest.fixture(scope="module")
def rated(labels):
    return load_training_data(labels, "engagement")


@pytest.fixture(scope="module")
def fitted(rated):
    """Gives a method's model of the whole study, which is fitted only once."""
    return cache(lambda method: fit_model(rated, TrainingOptions(method)))


@pytest.fixture
def written(tmp_path):
    def write(epochs, name="labels.csv"):
        write_labels(tmp_path / name, epochs)
        return tmp_path / name

    return write


def of(labels, *people):
    return [epoch for epoch in labels.epochs if epoch.person in people]


def rerated(epochs, rate):
    return [replace(each, ratings=rate(each.ratings)) if each.ratings else each for each in epochs]


def faint_noise(times_s, values):
    """Too faint for the feature engine to refuse."""
    return np.random.default_rng(0).normal(0.15, 0.015, len(values))


def means_by_condition(rows, epochs, column):
    means = {}
    for epoch in epochs[1:]:
        settled = rows[int(epoch.end_s) - 40 : int(epoch.end_s)]
        means.setdefault(epoch.condition, []).extend(float(row[column]) for row in settled)
    return {condition: np.mean(values) for condition, values in means.items()}


def predicted(cli, model, epochs):
    status, output, _ = cli("predict", model, epochs[0].recording)
    assert status == 0
    assert output.startswith("time_s,value,index,level,confidence\n1,,,unknown,\n")
    return list(csv.DictReader(io.StringIO(output)))


@pytest.mark.parametrize("method", ["forest", "tree"])
def test_a_stranger_is_followed_over_the_whole_scale(cli, labels, written, tmp_path, method):
    others, model = written(of(labels, "S01", "S02", "S03")), tmp_path / "model.json"
    assert cli("train", others, "--target", "Engagement", "--method", method, "-o", model)[0] == 0
    stranger = of(labels, "S04")
    means = means_by_condition(predicted(cli, model, stranger), stranger, "index")
    assert means["dull"] < 3.5 < means["moderate"] < 6.5 < means["absorbing"]


def test_the_bored_get_a_low_index_and_a_high_value(cli, labels, tmp_path):
    model, epochs = tmp_path / "model.json", of(labels, "S01")
    cli("train", labels.path, "--target", "boredom", "--higher-is", "disengaged", "-o", model)
    rows = predicted(cli, model, epochs)
    assert means_by_condition(rows, epochs, "index")["dull"] < 3.5
    assert means_by_condition(rows, epochs, "value")["dull"] > 6.5


def test_a_model_without_a_direction_may_not_drive(labels):
    anxiety = train(labels, "anxiety", method="tree")
    anxiety.check_role("stress")
    with pytest.raises(UserError, match="--higher-is"):
        anxiety.check_role("engagement")
    with pytest.raises(UserError, match="not stress"):
        load_model("synthetic").check_role("stress")


def test_a_tree_prints_as_rules(cli, labels, tmp_path):
    options = "--target", "engagement", "--method", "tree", "--person", "S02", "--rules"
    _, rules, _ = cli("train", labels.path, *options, "-o", tmp_path / "model.json")
    assert rules.count("estimate ") == rules.count("else:") + 1 >= 3
    assert load_model(tmp_path / "model.json").trained_on.person == "S02"


@pytest.mark.parametrize("method", ["forest", "tree"])
def test_evaluation_scores_the_very_numbers_that_predict_gives(rated, fitted, method):
    model, labelled = replace(fitted(method), cadence_s=30), rated.recordings[0]
    live = estimates(model, labelled.recording, labelled.baseline_s)
    scored = labelled.predict(model.predictor, cadence_s=30)
    np.testing.assert_array_equal(scored.values, [each.value for each in live])


def test_feature_settings_go_from_train_into_every_run_of_the_model(cli, labels, written, tmp_path):
    """No skin conductance lies in this range, so the model must do without."""
    epochs, path = of(labels, "S01"), tmp_path / "model.json"
    words = written(epochs), "--target", "engagement", "--set", "eda_range_us=50,60"
    assert cli("train", *words, "--cadence", 30, "-o", path)[0] == 0
    model = load_model(path)
    assert (model.feature_settings.eda_range_us, model.cadence_s) == ((50, 60), 30)
    assert not model.can_estimate_from(["eda"])
    estimator = Estimator(model)
    list(estimator.play(read_recording(epochs[0].recording)))
    assert estimator.quality()["eda"] != ""
    status, _, error = cli("evaluate", *words, "--protocol", "epoch", "--method", "svm")
    assert (status, "only 0 epochs" in error) == (2, True)


def test_predict_can_change_a_feature_setting_and_says_so(cli, labels):
    words = "--set", "eda_range_us=50,60"
    status, _, notes = cli("predict", "starter", labels.epochs[0].recording, *words)
    assert status == 0
    assert "trained with another eda_range_us" in notes


def test_python_trains_from_a_path_with_the_methods_settings(labels, written):
    path = str(written(of(labels, "S01")))
    model = train(path, "engagement", starter=True)
    assert model.trained_on.sources[-1] == "the bundled starter"
    with pytest.raises(UserError, match="tree has no setting starter"):
        train(path, "engagement", method="tree", starter=True)


def test_a_pool_starts_the_model_and_own_ratings_make_it_personal(labels, written):
    modest = rerated(of(labels, "S01"), lambda given: {"boredom": given["boredom"] / 2 + 0.5})
    pool = read_labels(written(of(labels, "S02", "S03", "S04"), "pool.csv"))
    own = read_labels(written(modest[:4]))
    data = load_training_data(own, "boredom", pool=[pool], scale=(1, 9), pool_scale=(1, 9))
    labelled, errors = data.recordings[0], {}
    for person in (None, "S01"):
        model = fit_model(data, TrainingOptions(person=person))
        estimated = estimates(model, labelled.recording, labelled.baseline_s)
        errors[person] = sum(
            abs(values_between(estimated, each.end_s - 40, each.end_s).mean() - data.rating(each))
            for each in modest[4:]
        )
    assert errors["S01"] < 0.6 * errors[None]


def test_a_costlier_missed_alarm_lowers_the_index_whichever_way_the_target_points(labels):
    data = load_training_data(labels, "boredom", higher_is="disengaged")
    labelled, means = data.recordings[0], []
    for cost in (1, 10):
        model = fit_model(data, TrainingOptions().with_settings(missed_alarm_cost=cost))
        estimated = estimates(model, labelled.recording, labelled.baseline_s)
        means.append(np.nanmean([each.index for each in estimated]))
    assert means[1] < means[0] - 0.1


def test_no_window_of_a_held_out_epoch_is_learned_from(rated, fitted):
    data = rated.only("S01")
    held, inputs = data.epochs[2], fitted("tree").predictor.inputs
    ends_s = data.without([held]).examples(inputs).times_s
    assert len(ends_s) > 20
    assert not ((ends_s > held.start_s) & (ends_s - max(inputs.windows_s) < held.end_s)).any()


def test_a_baseline_in_another_recording_of_the_day_is_used(labels, written, tmp_path):
    rest, *tasks = of(labels, "S01")
    copy = shutil.copytree(rest.recording, tmp_path / "tasks", ignore=lambda *_: ["recording.json"])
    epochs = [rest, *(replace(each, recording=copy) for each in tasks)]
    data = load_training_data(read_labels(written(epochs)), "engagement")
    inputs = fit_model(data, TrainingOptions()).predictor.inputs
    resting, working = data.recordings
    assert working.baseline_from is resting
    np.testing.assert_array_equal(working.baseline(inputs), resting.baseline(inputs))


MISTAKES = {
    "every usable epoch of S01 has mood 4": lambda e: rerated(e, lambda _: {"mood": 4}),
    "only 3 epochs of S01.*with pool": lambda e: e[:4],
    "row 4: the epoch ends at 9000 s, but": lambda e: [*e[:2], replace(e[2], end_s=9000), *e[3:]],
    "row 2: the baseline 0:5 is too short": lambda e: [replace(e[0], end_s=5), *e[1:]],
    "row 3: .*gone": lambda e: [e[0], replace(e[1], recording=e[1].recording / "gone"), *e[2:]],
    "no rating column mood: did you mean moods": lambda e: rerated(e, lambda _: {"moods": 4}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_labels_that_cannot_train_name_the_row_or_the_remedy(labels, written, message):
    epochs = rerated(of(labels, "S01"), lambda given: {"mood": given["engagement"]})
    with pytest.raises(UserError, match=message):
        train(read_labels(written(MISTAKES[message](epochs))), "mood", scale=(1, 9))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--person", "s1"], "no recording of s1"),
        (["--method", "forrest"], "did you mean forest?"),
        (["--scale", "3:9"], "outside the scale 3:9"),
        (["--cadence", "0"], "cadence"),
        (
            ["--method", "tree", "--missed-alarm-cost", "5"],
            "--missed-alarm-cost is only for forest",
        ),
        (["--missed-alarm-cost", "0"], "must be from 0.01 to 100"),
        (["--method", "tree", "--pool", "starter"], "tree cannot build on the starter"),
        (["--prior", "0.3"], "--prior is only for svm-ccp"),
        (["--set", "mains=50"], "did you mean mains_hz?"),
    ],
)
def test_mistaken_options_get_one_line_and_no_file(cli, labels, tmp_path, words, message):
    model = tmp_path / "model.json"
    status, _, error = cli("train", labels.path, "--target", "engagement", "-o", model, *words)
    assert (status, error.count("\n"), model.exists()) == (2, 1, False)
    assert message in error


@pytest.mark.parametrize("name", ["labels.csv", "study.json"])
def test_a_studys_files_are_never_overwritten_by_a_model(cli, labels, name):
    path = labels.path.with_name(name)
    before = path.read_bytes()
    assert cli("train", labels.path, "--target", "engagement", "-o", path)[0] == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(("span", "message"), [("0:5", "too short"), ("0:9000", "ends after")])
def test_predict_refuses_an_impossible_baseline(cli, labels, span, message):
    status, output, error = cli(
        "predict", "starter", labels.epochs[0].recording, "--baseline", span
    )
    assert (status, output) == (2, "")
    assert message in error


@pytest.mark.parametrize("method", ["forest", "tree", "gini-tree", "svm"])
def test_a_model_that_knows_nothing_may_not_drive(rated, fitted, tmp_path, method):
    """Half of the people rate the other way round."""

    def saved_as_if_real(model):
        real = replace(model, trained_on=replace(model.trained_on, is_synthetic=False))
        save_model(real, tmp_path / "model.json")
        return load_model(tmp_path / "model.json")

    contrary = rerated(of(rated, "S02", "S04"), lambda r: {"engagement": 10 - r["engagement"]})
    muddled = replace(rated, epochs=(*of(rated, "S01", "S03"), *contrary))
    useless = saved_as_if_real(fit_model(muddled, TrainingOptions(method)))
    assert "no better than chance" in useless.summary
    with pytest.raises(UserError, match="no better than chance"):
        useless.check_role("engagement")
    saved_as_if_real(fitted(method)).check_role("engagement")


@pytest.mark.parametrize(
    ("method", "channel", "spoil", "reason"),
    [
        *((method, "eda", faint_noise, "noise") for method in ("forest", "tree", "svm")),
        *((method, "hr", lambda t, v: v + 70, "unlike") for method in ("forest", "tree")),
        ("svm", "eda", lambda t, v: v.min() + 0.1 * np.sin(4 * t), "unlike"),
    ],
)
def test_unfamiliar_signals_are_unknown(rated, fitted, method, channel, spoil, reason):
    model, labelled = fitted(method), rated.recordings[0]
    odd = changed(labelled.recording, [channel], lambda t, v: np.where(t < 400, v, spoil(t, v)))
    estimated = estimates(model, odd, labelled.baseline_s)
    assert np.mean([each.level == "unknown" for each in estimated[130:400]]) < 0.1
    assert np.mean([reason in each.reason for each in estimated[540:]]) > 0.9


def test_a_change_of_state_is_no_unfamiliar_signal(rated):
    own, labelled = rated.only("S01"), rated.recordings[0]
    estimated = estimates(
        fit_model(own, TrainingOptions()), labelled.recording, labelled.baseline_s
    )
    assert np.mean([each.level == "unknown" for each in estimated[120:]]) < 0.01


def test_a_constant_may_not_be_the_stress_model(labels, written):
    draws = iter(np.random.default_rng(0).integers(1, 9, 99).tolist())
    shuffled = rerated(labels.epochs, lambda _: {"anxiety": next(draws)})
    with pytest.raises(UserError, match="says the same whatever"):
        train(read_labels(written(shuffled)), "anxiety", method="tree").check_role("stress")


def test_a_device_that_repeats_its_last_heart_rate_gives_unknown(rated, fitted):
    model, labelled = fitted("forest"), rated.recordings[0]
    alone = changed(labelled.recording, ["eda"], lambda t, v: np.where(t < 300, v, np.nan))
    frozen = changed(alone, ["hr"], lambda t, v: np.interp(t.clip(0, 300), t, v))
    late = estimates(model, frozen, labelled.baseline_s)[350:]
    assert {each.level for each in late} == {"unknown"}
    assert "stuck" in late[0].reason
