"""Estimates that equal the ratings get the best value of every metric."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from affect_teleop.models.predictor import Predictions
from affect_teleop.models.training.data import LabelledRecording
from affect_teleop.signals.labels import read_labels, write_labels
from affect_teleop.signals.synthetic.study import write_synthetic_study

BEST = {
    **dict.fromkeys(["balanced_accuracy", "accuracy", "auc", "two_class_accuracy"], 1),
    **dict.fromkeys(["precision_at_recall", "changes_detected"], 1),
    **dict.fromkeys(["mae", "missed_alarms", "false_alarms", "unknown"], 0),
    **dict.fromkeys(["false_alarms_per_hour", "seconds_to_detect"], 0),
}
# The ratings that each of three people gives, out of 9. Their best ones differ.
HABITS = {
    "graded": [(1, 2, 4, 6), (3.5, 5, 6.5, 9), (2, 7, 8)],
    "narrow": [(3, 4), (4, 5), (3, 4, 5)],
}


@pytest.fixture(scope="module")
def epochs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    labels = write_synthetic_study(folder, 3, 0, ("hr",), days=2, epochs=4, epoch_s=75)
    return read_labels(labels).epochs


@pytest.fixture(autouse=True)
def perfect_estimates(monkeypatch):
    def predict(labelled, predictor, cadence_s):
        times_s = labelled.table(predictor.inputs).times_s
        values = np.full(len(times_s), np.nan)
        for epoch in labelled.epochs:
            is_inside = (times_s > epoch.start_s) & (times_s <= epoch.end_s)
            values[is_inside] = epoch.ratings.get("truth", np.nan)
        return Predictions.known(values, values, values)

    monkeypatch.setattr(LabelledRecording, "predict", predict)


def rated(path, epochs, habits, factor=1):
    """`truth` is on the scale from 1 to 9, and `mood` is that times the factor."""
    rows = []
    for person, habit in zip(("S01", "S02", "S03"), HABITS[habits], strict=True):
        own = [each for each in epochs if each.person == person]
        tasks = [each for each in own if each.ratings]
        rows += [each for each in own if not each.ratings]
        for epoch, rating in zip(tasks, np.resize(habit, len(tasks)).tolist(), strict=True):
            rows.append(
                replace(epoch, ratings={"truth": rating, "mood": round(rating * factor, 6)})
            )
    write_labels(path, rows)
    return path, "--target", "mood", "--scale", "1:9", "--method", "tree"


@pytest.mark.parametrize(
    ("protocol", "habits", "direction"),
    [
        ("person", "graded", ""),
        ("person", "narrow", "--higher-is disengaged"),
        ("day", "graded", "--higher-is disengaged"),
        ("day", "narrow", "--higher-is engaged"),
        ("epoch", "graded", "--higher-is engaged"),
    ],
)
def test_under_every_protocol(cli, epochs, tmp_path, habits, protocol, direction):
    words = *rated(tmp_path / "labels.csv", epochs, habits), *direction.split()
    found = json.loads(cli("evaluate", *words, "--protocol", protocol, "--json")[1])
    assert {name: found[name] for name in BEST} == BEST
    assert all(found["intervals"][name] == [best, best] for name, best in BEST.items())
    for own in found["per_person"].values():
        assert all(own[name] in (best, None) for name, best in BEST.items())


def test_on_another_set_with_another_scale(cli, epochs, tmp_path):
    words = rated(tmp_path / "a.csv", [e for e in epochs if e.day == 1], "graded")
    other, *_ = rated(tmp_path / "b.csv", [e for e in epochs if e.day == 2], "graded", factor=0.7)
    output = cli("evaluate", *words, "--test", other, "--test-scale", "0.7:6.3", "--json")[1]
    assert {name: json.loads(output)[name] for name in BEST} == BEST


def test_in_the_table_and_the_report(cli, epochs, tmp_path):
    words, page = rated(tmp_path / "labels.csv", epochs, "graded"), tmp_path / "report.html"
    table = cli("evaluate", *words, "--protocol", "person", "--report", page)[1]
    for title in ("Area under ROC", "Two-class accuracy", "Precision at 0.6 recall"):
        assert re.search(rf"{title} +1\.000", table)
        assert re.search(rf'{title}</th>\s*<td class="chief">1\.000', page.read_text())
    assert "ratings above 5.5 against those below" in table
    assert "ratings above 5.5 against those below" in page.read_text()
