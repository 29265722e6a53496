"""The probability of stress, the limits of its alarm, and which models may publish it."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.models.confidence import Alarm
from affect_teleop.models.model_file import load_model, save_model
from affect_teleop.models.target import Target
from affect_teleop.models.training.data import TrainingData
from affect_teleop.models.training.held_out import fit_calibration
from affect_teleop.signals.labels import Epoch
from support.models import starter_as

STORED_TREE = Path(__file__).parents[1] / "fixtures/v1/models/tree.json"


def calibrated(shares, upper_share=0.5):
    """For estimates of 0, 0.5 and 1, after which these shares of 200 epochs were stressed."""
    ratings = np.concatenate([np.arange(200) < round(200 * share) for share in shares])
    epochs = tuple(Epoch("a", 1, Path(), 0, 1, "", {"stress": float(each)}) for each in ratings)
    data = TrainingData(Target("stress", (0, 1)), (), epochs)
    values = np.repeat([0, 0.5, 1], 200)
    return fit_calibration(data, np.arange(600), values, np.ones(600), upper_share=upper_share)


@pytest.mark.parametrize("shares", [(0.48, 0.5, 0.52), (0.3, 0.5, 0.7), (0.05, 0.5, 0.95)])
def test_the_probability_is_the_share_of_held_out_epochs_that_were_stressed(shares):
    published = calibrated(shares).probability(np.array([0, 0.5, 1]))
    assert published == pytest.approx(shares, abs=0.002)


@pytest.mark.parametrize("upper_share", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("shares", [(0.4, 0.5, 0.6), (0.2, 0.5, 0.8), (0.01, 0.5, 0.99)])
def test_the_clearest_estimates_raise_the_alarm_and_ordinary_ones_end_it(shares, upper_share):
    calibration = calibrated(shares, upper_share)
    ordinary, clearest = calibration.probability(np.array([0.5, 1]))
    assert ordinary < calibration.alarm.below < calibration.alarm.above < clearest


def test_a_sure_model_has_the_usual_limits_and_a_constant_has_none():
    assert calibrated((0.05, 0.5, 0.95)).alarm == Alarm(0.8, 0.7)
    assert calibrated((0.5, 0.5, 0.5), upper_share=0.2).alarm is None


def test_the_limits_are_stored_in_the_model(tmp_path):
    assert load_model(starter_as(tmp_path, "stress", Alarm(0.66, 0.6))).alarm == Alarm(0.66, 0.6)
    with pytest.raises(UserError, match="is damaged"):
        load_model(starter_as(tmp_path, "stress", Alarm(0.6, 0.66)))


@pytest.mark.parametrize(
    "target", ["demand", "engagement", "boredom", "mental_load", "awake", "stress_relief"]
)
def test_a_model_of_anything_else_may_not_publish_stress(tmp_path, target):
    with pytest.raises(UserError, match=f"estimates {target}, which is not stress"):
        load_model(starter_as(tmp_path, target)).check_role("stress")


@pytest.mark.parametrize("target", ["stress", "anxiety", "perceived_stress", "stress_0_10"])
def test_a_model_of_stress_may_publish_it_only_if_it_beat_chance(tmp_path, target):
    model = load_model(starter_as(tmp_path, target))
    model.check_role("stress")
    lucky = replace(model.predictor.calibration, concordance=0.5)
    with pytest.raises(UserError, match="no better than chance"):
        replace(model, predictor=replace(model.predictor, calibration=lucky)).check_role("stress")


def stored_by_first_release(tmp_path, chances, concordance):
    parts = json.loads(STORED_TREE.read_text())
    curve = {"knots": [2, 5, 8], "chances": chances}
    parts["fitted"]["calibration"].update(probability=curve, skill=concordance)
    (tmp_path / "old.json").write_text(json.dumps(parts | {"target": "stress"}))
    save_model(load_model(tmp_path / "old.json"), tmp_path / "new.json")
    return load_model(tmp_path / "new.json")


def test_a_stress_model_of_the_first_release_raises_the_alarms_that_it_did(tmp_path):
    model = stored_by_first_release(tmp_path, [0.1, 0.5, 0.9], concordance=0.7)
    model.check_role("stress")
    assert model.predictor.calibration.probability.chances.tolist() == [0.1, 0.5, 0.9]
    assert model.alarm == Alarm(0.8, 0.7)


def test_the_top_that_the_first_release_raised_without_evidence_is_lowered(tmp_path):
    model = stored_by_first_release(tmp_path, [0.48, 0.5, 0.9], concordance=0.5)
    assert model.predictor.calibration.probability.chances.tolist() == [0.48, 0.5, 0.5]
