"""The one ordered list of reasons to withhold an estimate."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from affect_teleop.models.estimator import predict
from affect_teleop.models.model_file import load_model
from affect_teleop.models.predictor import Predictions, Predictor
from affect_teleop.models.withholding import Unknown, first_reason
from affect_teleop.signals.synthetic import synthetic_recording


def test_the_first_reason_that_applies_is_told_in_its_own_words_or_the_finders():
    findings = {Unknown.CATCHING_UP: True, Unknown.REPLAY_ENDED: False, Unknown.SENSOR_FAULT: ""}
    assert first_reason(findings) == "catching up with the signal"
    assert first_reason(findings | {Unknown.SENSOR_FAULT: "eda: unplugged"}) == "eda: unplugged"
    assert first_reason({Unknown.NO_SIGNAL: False}) == ""


def test_the_order_of_the_checks_does_not_matter():
    checks = [(Unknown.STUCK, np.array([True, True, False])), (Unknown.SKIN_NOISE, {0: "noise"})]
    for order in itertools.permutations(checks):
        given = predictions = Predictions.known(np.ones(3), np.ones(3), np.ones(3), [("a",)] * 3)
        for reason, where in order:
            predictions = predictions.withheld(reason, where)
        assert predictions.reasons == ["noise", Unknown.STUCK.value, ""]
        assert predictions.drivers == [(), (), ("a",)]
        for numbers in (predictions.values, predictions.confidences, predictions.probabilities):
            assert np.isnan(numbers).tolist() == [True, True, False]
        assert (given.values.tolist(), given.reasons) == ([1] * 3, [""] * 3)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_predictor_that_gives_no_number_is_unknown_with_a_reason(value):
    model = load_model("synthetic")

    class Broken(Predictor):
        inputs, importance = model.predictor.inputs, model.predictor.importance

        def start(self):
            return self

        def predict(self, rows, baseline):
            return Predictions.calibrated(np.full(len(rows), value), model.predictor.calibration)

        def to_json(self):
            return {}

    last = predict(replace(model, predictor=Broken()), synthetic_recording(200))[-1]
    assert (last.level, last.reason) == ("unknown", "the model gave no value")
