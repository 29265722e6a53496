"""Where the baseline is, when it has enough signal, and what is subtracted."""

import io

import numpy as np
import pandas as pd
import pytest

from affect_teleop.models.baseline import has_enough_signal
from affect_teleop.models.estimator import Estimator
from affect_teleop.models.model_file import load_model
from affect_teleop.signals.synthetic import BASELINE_S, synthetic_recording
from support.models import changed


@pytest.mark.parametrize(
    ("is_good", "is_enough"),
    [
        (lambda time_s: time_s < 70, True),
        (lambda time_s: time_s < 30, False),
        (lambda time_s: time_s % 6 < 4, False),
    ],
    ids=["a long stretch", "a short stretch", "two thirds, in scraps"],
)
def test_a_rest_without_a_model_is_judged_as_a_model_would_judge_it(is_good, is_enough):
    recording = synthetic_recording(190, channels=("eda",))
    spoilt = changed(recording, ["eda"], lambda t, v: np.where(is_good(t), v, np.nan))
    estimator, good_seconds = Estimator(load_model("starter"), BASELINE_S), []
    for second in range(180):
        estimator.push("eda", *spoilt.signals["eda"].between(second, second + 1))
        estimator.advance(second + 1)
        good_seconds.append(estimator.quality().get("eda") == "")
    assert has_enough_signal(good_seconds) == (not estimator.baseline_reason) == is_enough


def test_scattered_good_seconds_are_no_rest_however_many():
    assert not has_enough_signal([True, True, True, False, True, True, False] * 30)
    assert not has_enough_signal([True] * 5)


def test_features_subtracts_the_mean_of_the_baseline_and_not_its_median(cli, tmp_path):
    times_s = np.arange(300.0)
    rates_bpm = 60 + np.sin(times_s) + 30 * np.exp(-(((times_s - 90) / 15) ** 2))
    path = tmp_path / "heart.csv"
    pd.DataFrame({"time_s": times_s, "hr": rates_bpm}).to_csv(path, index=False)

    def rates(*words):
        table = pd.read_csv(io.StringIO(cli("features", path, "--window", 20, *words)[1]))
        return table.set_index("time_s").hr_mean_bpm

    plain = rates()
    resting = plain.loc[:180]
    assert resting.mean() > resting.median() + 3
    subtracted = plain - rates("--baseline", "0:180")
    assert subtracted.to_numpy() == pytest.approx(resting.mean(), abs=0.01)
