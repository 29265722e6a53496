import json
import math
import stat
from dataclasses import replace

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.models.live.baselines import stored_baselines
from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.synthetic import synthetic_recording
from affect_teleop.signals.synthetic.study import write_synthetic_study
from affect_teleop.sources.source import SLICE_SAMPLES
from support.live import BASELINE_S, Publisher, as_text, predicted, s01

SETTINGS = EngagementSettings("synthetic", source="topics", rest_s=60.0)


@pytest.fixture(scope="module")
def operator():
    return synthetic_recording(700)


@pytest.fixture
def driving(operator, tmp_path):
    """A publisher at ten times real speed, whose estimates have just become known."""
    publisher = Publisher(operator, replace(SETTINGS, state_dir=str(tmp_path)), speed=10)
    publisher.pair.run_until_known(10)
    return publisher


@pytest.mark.parametrize(("origin_s", "speed"), [(0.0, 200), (1.8e9 + 0.37, 40)])
def test_topics_give_the_estimates_of_predict_from_any_origin(data, origin_s, speed):
    recording = read_recording(s01(data))
    settings = EngagementSettings("starter", source="topics")
    publisher = Publisher(
        recording, settings, baseline_s=BASELINE_S, speed=speed, origin_s=origin_s
    )
    publisher.pair.run(1000 / speed)
    expected = predicted("starter", recording, BASELINE_S)
    details = publisher.pair.details
    assert sum(each.level != "unknown" for each in details) > 300
    assert as_text(details) == as_text(expected.values())[: len(details)]


def test_a_backlog_is_sent_in_slices_that_a_socket_takes(operator):
    pair = Publisher(operator, SETTINGS, speed=300).pair
    pair.run(2)
    spans = [status.marks["ppg"] for status in pair.statuses if "ppg" in status.marks]
    counts = np.diff(spans) * operator.signals["ppg"].rate_hz
    assert counts.max() < 1.5 * SLICE_SAMPLES < counts.sum() / 3


def test_a_silent_sender_is_unknown_within_two_seconds_and_comes_back(driving, operator):
    driving.muted = set(operator.signals)
    driving.pair.run(2)
    assert math.isnan(driving.pair.latest)
    assert "silent" in driving.pair.live.health(driving.pair.now_s)[1]["eda"]
    driving.muted = set()
    driving.pair.run_until_known(10)


@pytest.mark.parametrize(("cause", "factor"), [("has no values", math.nan), ("stuck", 1)])
def test_a_sender_that_goes_on_without_its_device_is_soon_unknown(operator, cause, factor):
    publisher = Publisher(operator, SETTINGS, speed=10)
    pair = publisher.pair
    pair.run_until_known(10)
    last = {c: s.between(0, publisher.position_s)[1][-1] for c, s in operator.signals.items()}
    publisher.speed = 1
    publisher.spoil = lambda channel, values: np.full(len(values), factor * last[channel])
    pair.run(3)
    assert math.isnan(pair.latest)
    assert cause in pair.live.health(pair.now_s)[1]["eda"]
    publisher.speed, publisher.spoil = 10, lambda channel, values: values
    pair.run_until_known(10)


def test_a_sensor_that_the_model_can_spare_does_not_hold_up_the_others(driving):
    driving.muted = {"temp"}
    driving.pair.run(5)
    assert driving.pair.details[-1].time_s == pytest.approx(driving.position_s, abs=3)
    assert math.isfinite(driving.pair.latest)


@pytest.mark.parametrize("jump_s", [-30, -1e6, 3 * 86400])
def test_no_window_spans_a_jump_of_the_clock(driving, jump_s):
    pair = driving.pair
    count = len(pair.details)
    driving.origin_s += jump_s
    pair.run(0.7)
    assert math.isnan(pair.latest)
    assert sum("jumped" in note for note in pair.notes) == 1
    pair.run_until_known(10)
    steps_s = np.diff([each.time_s for each in pair.details[count - 1 :]])
    assert 1 <= steps_s.min() <= steps_s.max() <= 2


@pytest.mark.parametrize("node", ["physiology", "engagement"])
def test_a_restart_keeps_the_guided_baseline(driving, node):
    pair = driving.pair
    getattr(pair, f"restart_{node}")()
    pair.statuses.clear()
    pair.run(2.5 if node == "physiology" else 0.5)
    pair.run_until_known(10)
    assert not any(status.prompt for status in pair.statuses)
    assert pair.statuses[-1].baseline_s == [0, 60]


def test_the_guided_baseline_waits_counts_down_and_is_repeated_when_poor(operator):
    publisher = Publisher(operator, SETTINGS, speed=10)
    pair = publisher.pair
    publisher.muted = set(operator.signals)
    pair.run(1)
    assert "no sensor is sending" in pair.prompt
    publisher.muted = set()
    publisher.spoil = lambda channel, values: values * 0
    pair.run(8)
    assert "Waiting for good signal" in pair.prompt
    assert "eda: off the skin" in pair.prompt
    assert all(math.isnan(number) for _, number in pair.numbers["engagement"])
    publisher.spoil = lambda channel, values: values
    pair.run(3)
    assert "Sit still and rest: under 60 s" in pair.prompt
    start_s, end_s = pair.statuses[-1].baseline_s
    assert (start_s >= 80, end_s - start_s) == (True, 60)
    pair.run_until_known(10)
    pair.run(1)
    assert (pair.prompt, pair.statuses[-1].phase) == ("", "running")


def test_sensors_that_the_model_cannot_use_are_named_as_the_cause():
    pair = Publisher(synthetic_recording(30, channels=("resp",)), SETTINGS, speed=10).pair
    pair.run(2.5)
    assert "eda: none arrives" in pair.prompt


def test_a_poor_given_baseline_is_followed_by_a_guided_one(operator):
    publisher = Publisher(operator, SETTINGS, baseline_s=(0, 60), speed=20)
    publisher.spoil = lambda channel, values: values * (publisher.position_s > 60)
    publisher.pair.run_until_known(15)
    assert any("too poor" in status.prompt for status in publisher.pair.statuses)


def test_heart_sound_is_not_trusted_while_the_robot_speaks(tmp_path, cli):
    labels = write_synthetic_study(tmp_path, people=2, channels=("pcg",), epochs=4)
    model = tmp_path / "model.json"
    cli("train", labels, "--target", "engagement", "--method", "tree", "-o", model)
    settings = replace(SETTINGS, model=str(model))
    pair = Publisher(synthetic_recording(60, channels=("pcg",)), settings, speed=5).pair
    faults = []
    for step in range(8):
        pair.run(4 if step == 0 else 0.2)
        faults.append(pair.live.health(pair.now_s)[1])
        if step == 0:
            pair.live.hear_speech("Moving forward")
    assert faults[0] == faults[-1] == {"pcg": ""}
    assert faults[2] == {"pcg": "the robot is speaking"}


def is_asked_to_rest(operator, **settings):
    pair = Publisher(operator, replace(SETTINGS, **settings), speed=20).pair
    pair.run_until_known(8)
    return any("rest" in status.prompt for status in pair.statuses)


def test_todays_baseline_is_reused_only_in_its_study(operator, tmp_path):
    first, second = str(tmp_path / "A"), str(tmp_path / "B")
    assert is_asked_to_rest(operator, person="P01", study=first)
    assert is_asked_to_rest(operator, person="P01", study=second)
    assert not is_asked_to_rest(operator, person="P01", study=first)
    assert stored_baselines("P01") == []


def test_todays_baseline_is_reused_only_by_its_person(operator):
    assert is_asked_to_rest(operator, person="../P1")
    [file] = stored_baselines("../P1")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not is_asked_to_rest(operator, person="../P1")
    assert is_asked_to_rest(operator, person="../P1", reuse_baseline=False)
    assert is_asked_to_rest(operator, person="../P")
    assert is_asked_to_rest(operator)
    assert is_asked_to_rest(operator)
    assert len(list(file.parent.iterdir())) == 2
    assert stored_baselines("*") == stored_baselines("") == []

    stored = json.loads(file.read_text())
    for change in ({"day": "2020-01-01"}, {"person": "P2"}, {"states": 7}):
        file.write_text(json.dumps(stored | change))
        assert is_asked_to_rest(operator, person="../P1")
    file.write_text(json.dumps(stored | {"version": 2}))
    with pytest.raises(UserError, match="version 2"):
        is_asked_to_rest(operator, person="../P1")
