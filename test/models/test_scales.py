"""A rating's scale is stated or known, and never taken from the ratings that were given."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.models.model_file import load_model
from affect_teleop.models.training.fit import train
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.labels import read_labels, write_labels
from affect_teleop.signals.synthetic.study import write_synthetic_study
from support.models import estimates


@pytest.fixture(scope="module")
def epochs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    labels = write_synthetic_study(folder, 3, 0, ("eda", "hr"), epoch_s=90, baseline_s=120)
    return read_labels(labels).epochs


@pytest.fixture
def labelled(epochs, tmp_path):
    """Writes one person's labels, with these ratings in turn under this heading."""

    def write(heading, ratings, person="S01"):
        given, path = cycle(ratings), tmp_path / person / "labels.csv"
        own = [each for each in epochs if each.person == person]
        write_labels(path, [own[0], *(replace(e, ratings={heading: next(given)}) for e in own[1:])])
        return read_labels(path)

    return write


@pytest.mark.parametrize(
    ("name", "ratings"),
    [
        ("focus", (1, 5, 9)),
        ("stress", (0, 1)),
        ("demand", (1, 2)),
        ("demand", (0, 5, 20)),
    ],
)
def test_a_scale_that_nothing_states_is_asked_for(cli, labelled, tmp_path, name, ratings):
    path, model = labelled(name, ratings).path, tmp_path / "model.json"
    for words in (["train", "-o", model], ["evaluate", "--protocol", "epoch"]):
        status, _, error = cli(*words, path, "--target", name)
        assert (status, error.count("\n"), model.exists()) == (2, 1, False)
        assert "--scale LOW:HIGH" in error and f"{name} (0 to 10)" in error


@pytest.mark.parametrize(
    ("heading", "ratings", "scale"),
    [
        ("Engagement (1-7)", (3, 4, 5), (1, 7)),
        ("engagement (1 to 10)", (3, 8), (1, 10)),
        ("Mental Load [0:100]", (20, 45), (0, 100)),
        ("stress(0–10)", (2, 3), (0, 10)),
        ("stress\uff080-4\uff09", (2, 3), (0, 4)),
        ("valence (-4 - +4)", (-1, 2), (-4, 4)),
        ("valence (−1,5..1,5)", (-1, 1), (-1.5, 1.5)),
        ("engagement", (3, 8), (1, 9)),
        ("engagement", (3, 4, 5), (1, 9)),
        ("demand", (0, 1), (0, 1)),
        ("demand", (0, 1, 2), (0, 2)),
    ],
)
def test_a_heading_states_the_scale_or_the_name_has_one(labelled, heading, ratings, scale):
    labels = labelled(heading, ratings)
    (name,) = labels.columns
    assert name.replace("_", "").isalpha()
    assert load_training_data(labels, name).target.scale == scale


@pytest.mark.parametrize(
    ("heading", "ratings", "scale", "message"),
    [
        ("engagement", (3, 10), None, "row 4: engagement is 10, outside the scale 1:9"),
        ("engagement (1-5)", (3, 6), None, "outside the scale 1:5"),
        ("engagement (1-5)", (3, 4), (1, 9), "heading gives engagement the scale 1:5, but scale"),
        ("engagement (9-1)", (3, 4), None, "lower end first"),
    ],
)
def test_a_contradiction_is_refused(labelled, heading, ratings, scale, message):
    with pytest.raises(UserError, match=message):
        load_training_data(labelled(heading, ratings), "engagement", scale=scale)


@pytest.mark.parametrize("method", ["forest", "tree", "svm"])
def test_ratings_of_3_4_and_5_out_of_9_give_no_other_index(epochs, tmp_path, method):
    ratings = {"dull": 3, "moderate": 4, "absorbing": 5}
    rows = [
        replace(each, ratings={"engagement (1-9)": ratings.get(each.condition, np.nan)})
        for each in epochs
    ]
    write_labels(tmp_path / "labels.csv", rows)
    model = train(read_labels(tmp_path), "engagement", method=method)
    indices = [e.index for e in estimates(model, read_recording(epochs[0].recording), (0, 120))]
    assert [np.nanmin(indices), np.nanmax(indices)] == pytest.approx([3, 5], abs=0.4)


def test_each_pool_keeps_its_place_on_the_scale(labelled):
    own = labelled("stress (0-10)", (1, 9))
    pool = labelled("stress", (2, 3, 4), "S02"), labelled("stress (1-5)", (2, 3), "S03")
    with pytest.raises(UserError, match=r"S02.*pool_scale=LOW:HIGH"):
        load_training_data(own, "stress", pool=pool, scale=(0, 10))
    data = load_training_data(own, "stress", pool=pool, pool_scale=(0, 10))
    assert [set(data.only(name).ratings) for name in data.people] == [{1, 9}, {2, 3, 4}, {2.5, 5}]


def test_another_file_never_inherits_the_scale_of_the_first(cli, labelled, tmp_path):
    own, other = labelled("stress", (1, 9)).path, labelled("stress", (2, 4), "S02").path
    words, model = (own, "--target", "stress", "--scale", "0:10"), tmp_path / "model.json"
    assert "--test-scale LOW:HIGH" in cli("evaluate", *words, "--test", other)[2]
    assert cli("train", *words, "--pool", other, "-o", model)[0] == 2
    assert cli("train", *words, "--pool", other, "--pool-scale", "1:5", "-o", model)[0] == 0
    assert load_model(model).scale == (0, 10)
