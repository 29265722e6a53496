import math
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.models.live.check import check
from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.models.model_file import load_model, save_model
from affect_teleop.readers.read import read_recording
from affect_teleop.settings import updated
from affect_teleop.sources.opening import open_source
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import StatusThrottle
from affect_teleop.status import SourceStatus
from support.live import BASELINE_S, SharedProcess, as_text, open_played, predicted, s01
from support.models import starter_as


@pytest.fixture(scope="module")
def expected(data):
    return predicted("starter", read_recording(s01(data)), BASELINE_S)


@pytest.fixture
def replay(data, tmp_path):
    def start(speed, **engagement):
        settings = EngagementSettings(model="starter", state_dir=str(tmp_path), **engagement)
        return SharedProcess.playing(
            settings, recording=str(s01(data)), baseline="371:618", speed=speed
        )

    return start


def known(numbers):
    return [number for _, number in numbers if math.isfinite(number)]


def test_a_whole_replay_gives_the_estimates_of_predict_and_then_ends(replay, expected, tmp_path):
    nodes = replay(40, stress_model=starter_as(tmp_path, "stress"))
    nodes.run(45)
    assert as_text(nodes.details) == as_text(expected.values())
    indices = [each.index for each in expected.values() if each.level != "unknown"]
    assert len(indices) > 1000
    assert known(nodes.numbers["engagement"]) == indices
    assert known(nodes.numbers["stress"]) == [
        each.probability for each in expected.values() if each.level != "unknown"
    ]
    assert nodes.ends == 1
    assert math.isnan(nodes.latest)


def test_the_first_estimate_of_the_synthetic_operator_waits_for_no_warm_up():
    nodes = SharedProcess.playing(EngagementSettings(model="synthetic"))
    nodes.run(0.3)
    assert math.isfinite(nodes.latest)


@pytest.mark.parametrize("speed", [0.25, 1, 7.3, 1000])
def test_the_baseline_comes_at_once_and_the_rest_without_drift(speed):
    source = open_source(SourceSettings(speed=speed, baseline="0:30"))
    while source.read(50.0).is_behind:
        pass
    random = np.random.default_rng(0)
    for now_s in 50 + np.cumsum(random.uniform(0.001, 0.1, 200) / max(speed / 10, 1)):
        assert source.read(now_s).until_s == pytest.approx(41 + (now_s - 50) * speed, abs=1e-9)


@pytest.mark.parametrize("speed", [0.25, 1])
def test_engagement_comes_at_least_once_a_second(replay, speed):
    nodes = replay(speed)
    nodes.run(20 / speed)
    times_s, numbers = zip(*nodes.numbers["engagement"], strict=True)
    assert max(np.diff(times_s)) < 1
    assert np.isfinite(numbers[np.argmax(np.isfinite(numbers)) :]).all()


def test_the_fastest_replay_loses_nothing_and_keeps_publishing(replay, expected):
    nodes = replay(1000)
    nodes.run(3)
    assert as_text(nodes.details) == as_text(expected.values())
    assert max(np.diff([now_s for now_s, _ in nodes.numbers["engagement"]])) < 1


def test_a_frozen_process_catches_up_but_passes_on_only_the_present(replay, expected):
    nodes = replay(10)
    nodes.run_until_known(3)
    nodes.is_frozen = True
    nodes.run(20)
    nodes.is_frozen = False
    nodes.numbers["engagement"].clear()
    nodes.run(0.2)
    assert nodes.details[-1].time_s > 820
    assert as_text(nodes.details) == as_text(expected.values())[: len(nodes.details)]
    assert 0 < len(nodes.known) <= 13


def test_estimates_that_a_stall_holds_up_before_they_are_sent_are_withdrawn():
    nodes = SharedProcess.playing(EngagementSettings(model="synthetic"))
    nodes.run_until_known(2)
    nodes.live.take(nodes.source.read(nodes.now_s + 1), nodes.now_s + 1)
    [(_, number)] = nodes.live.output(nodes.now_s + 5).numbers
    assert math.isnan(number)


def test_a_restart_that_finds_no_baseline_plays_it_again(replay, expected, tmp_path):
    nodes = replay(10)
    nodes.run_until_known(3)
    nodes.live.close()
    (tmp_path / "baseline.json").write_text("{")
    nodes.restart()
    nodes.details.clear()
    nodes.run_until_known(3)
    assert as_text(nodes.details) == as_text(expected.values())[: len(nodes.details)]


def test_a_replay_has_nobody_to_retake_the_baseline(replay):
    nodes = replay(10)
    nodes.run_until_known(3)
    with pytest.raises(UserError, match=r"replay of S01\.zip is played"):
        nodes.live.retake_baseline()
    nodes.run(0.1)
    assert math.isfinite(nodes.latest)


def test_a_restarted_process_keeps_the_baseline_and_waits_for_signal(replay, expected):
    nodes = replay(20)
    nodes.run(5)
    nodes.restart()
    nodes.details.clear()
    nodes.run(15)
    assert nodes.details[0].time_s > 700
    assert {each.level for each in nodes.details[:7]} == {"unknown"}
    assert all(b.time_s - a.time_s == 1 for a, b in pairwise(nodes.details))
    errors = [abs(each.index - expected[each.time_s].index) for each in nodes.details[-50:]]
    assert np.median(errors) < 0.2


def test_a_restarted_process_remembers_that_the_operator_was_engaged(tmp_path):
    nodes = SharedProcess.playing(
        EngagementSettings(model="synthetic", state_dir=str(tmp_path)), speed=10
    )
    nodes.run(11.5)  # into the long stretch of high engagement
    with (tmp_path / "engagement.rows").open("ab") as journal:
        journal.write(b"cut short")
    nodes.restart()
    nodes.details.clear()
    nodes.run(1.8)  # near this stretch's end the index sinks, restarted or not
    assert [level for level, _ in groupby(e.level for e in nodes.details)] == ["unknown", "high"]


def test_estimates_go_on_when_nothing_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    settings = EngagementSettings(model="synthetic", state_dir=str(tmp_path / "file" / "state"))
    nodes = SharedProcess.playing(settings, speed=10)
    nodes.run(3)
    assert math.isfinite(nodes.latest)


def test_synthetic_signals_are_labelled_from_the_first_status():
    nodes = SharedProcess.playing(EngagementSettings(model="synthetic"))
    nodes.run_until_known(20)
    assert {(each.synthetic, each.label) for each in nodes.statuses} == {
        (True, "synthetic operator")
    }


@pytest.mark.parametrize(
    ("engagement", "source", "cause"),
    [
        ({"model": "absent.json"}, {}, "no model file"),
        ({"stress_model": "synthetic"}, {}, "not stress"),
        ({"stress_model": "starter"}, {}, "not stress"),
        ({}, {"baseline": "371:9000"}, "ends after"),
        ({}, {"baseline": "371:375"}, "too short"),
        ({}, {"baseline": "soon"}, "no span"),
        (
            {},
            {"channels": tuple(f"{name}=none" for name in ("eda", "ppg", "hr", "ibi", "temp"))},
            "needs .*eda.* channels:=",
        ),
        ({}, {"recording": "absent.zip"}, "absent.zip"),
        ({}, {"recording": "", "sensor": "polar"}, "polar_h10"),
        ({}, {"recording": "", "sensor": "emotibit", "source": "serial"}, "with source lsl"),
        ({}, {"recording": "", "source": "serial"}, "sensor_port:="),
        ({}, {"recording": "", "sensor": "arduino", "sensor_port": "/absent"}, "plug it in"),
        ({}, {"recording": "", "source": "topics", "speed": 2.0}, "its own pace"),
        ({}, {"recording": "", "source": "topics", "units": ("eda=furlong",)}, "units:=eda"),
        ({}, {"recording": "", "source": "topics", "channels": ("eeg=1",)}, "no channel"),
        ({"rest_s": 5.0}, {"recording": "", "source": "topics"}, "too short"),
    ],
)
def test_mistakes_are_refused_before_launch(data, engagement, source, cause):
    with pytest.raises(UserError, match=cause):
        check(
            EngagementSettings(**{"model": "starter"} | engagement),
            SourceSettings(**{"recording": str(s01(data))} | source),
        )


def test_only_a_channel_that_a_model_uses_can_stop_a_replay(tmp_path):
    path, rows = tmp_path / "recording.csv", "".join(f"{i / 4},5,33,33\n" for i in range(800))
    settings = SourceSettings(recording=str(path))
    path.write_text(f"time,eda,temp,temp\n{rows}")
    check(EngagementSettings(model="starter"), settings)
    source = open_played(recording=str(path))
    assert source.channels == ("eda",)
    assert source.read(0.0).notes[0].startswith("temp could be")
    path.write_text(f"time,eda,eda,temp\n{rows}")
    with pytest.raises(UserError, match="eda could be"):
        check(EngagementSettings(model="starter"), settings)


def test_a_models_feature_settings_and_the_limits_of_the_levels_reach_a_live_run(tmp_path):
    model, path = load_model("synthetic"), tmp_path / "model.json"
    strict = updated(FeatureSettings(), {"eda_range_us": [0.05, 1.0]})
    save_model(replace(model, feature_settings=strict), path)
    settings = EngagementSettings(model=str(path), low_below=8.8, high_from=8.9)
    nodes = SharedProcess.playing(settings, speed=10)
    nodes.run(2)
    assert nodes.live.quality(nodes.now_s)["eda"]
    assert {each.level for each in nodes.details} == {"unknown", "low"}


def test_the_status_is_sent_twice_a_second_and_at_once_when_it_has_news():
    throttle = StatusThrottle()
    statuses = [SourceStatus(until_s=step / 10, prompt="Rest." * (step > 16)) for step in range(21)]
    sent_s = [each.until_s for each in statuses if throttle.is_due(each, now_s=each.until_s)]
    assert sent_s == [0, 0.5, 1, 1.5, 1.7, 2]
