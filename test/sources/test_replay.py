import math
from itertools import groupby, pairwise

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.models.live.check import check, open_replay
from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.readers.read import read_recording
from affect_teleop.sources.opening import open_source
from affect_teleop.sources.settings import SourceSettings
from support.live import BASELINE_S, Pair, as_text, predicted, s01
from support.models import starter_as


@pytest.fixture(scope="module")
def expected(data):
    return predicted("starter", read_recording(s01(data)), BASELINE_S)


@pytest.fixture
def replay(data, tmp_path):
    def start(speed, **engagement):
        settings = EngagementSettings("starter", state_dir=str(tmp_path), **engagement)
        return Pair.playing(settings, recording=str(s01(data)), baseline="371:618", speed=speed)

    return start


def known(numbers):
    return [number for _, number in numbers if math.isfinite(number)]


def test_a_whole_replay_gives_the_estimates_of_predict_and_then_ends(replay, expected, tmp_path):
    pair = replay(40, stress_model=starter_as(tmp_path, "stress"))
    pair.run(45)
    assert as_text(pair.details) == as_text(expected.values())
    indices = [each.index for each in expected.values() if each.level != "unknown"]
    assert len(indices) > 1000
    assert known(pair.numbers["engagement"]) == indices
    assert known(pair.numbers["stress"]) == [
        each.probability for each in expected.values() if each.level != "unknown"
    ]
    assert pair.ends == 1
    assert math.isnan(pair.latest)


def test_the_first_estimate_of_the_synthetic_operator_waits_for_no_warm_up():
    pair = Pair.playing(EngagementSettings("synthetic"))
    pair.run(0.5)
    assert math.isfinite(pair.latest)


@pytest.mark.parametrize("speed", [0.25, 1, 7.3, 1000])
def test_the_baseline_comes_at_once_and_the_rest_without_drift(speed):
    source = open_source(SourceSettings(speed=speed, baseline="0:30"))
    while source.read(50.0).is_behind:
        pass
    random = np.random.default_rng(0)
    for now_s in 50 + np.cumsum(random.uniform(0.001, 0.1, 200) / max(speed / 10, 1)):
        assert source.read(now_s).until_s == pytest.approx(30 + (now_s - 50) * speed, abs=1e-9)


@pytest.mark.parametrize("speed", [0.25, 1])
def test_engagement_comes_at_least_once_a_second(replay, speed):
    pair = replay(speed)
    pair.run(20 / speed)
    times_s, numbers = zip(*pair.numbers["engagement"], strict=True)
    assert max(np.diff(times_s)) < 1
    assert np.isfinite(numbers[np.argmax(np.isfinite(numbers)) :]).all()


def test_nothing_is_sent_before_the_engagement_node_listens(replay):
    pair = replay(1)
    live, pair.live = pair.live, None
    pair.run(10)
    assert not any(status.marks for status in pair.statuses)
    pair.live = live
    pair.run(2)
    assert pair.details[0].time_s == 1
    assert 618 < pair.details[-1].time_s <= 620


def test_a_late_listener_catches_up_but_passes_on_only_the_present(replay, expected):
    pair = replay(10)
    live, pair.live = pair.live, None
    pair.run(40)
    pair.live = live
    pair.run(0.2)
    assert pair.details[-1].time_s > 800
    assert as_text(pair.details) == as_text(expected.values())[: len(pair.details)]
    assert 0 < len(known(pair.numbers["engagement"])) <= 13


def test_a_frozen_engagement_node_does_not_pass_its_backlog_off_as_current(replay):
    pair = replay(1)
    pair.run(2)
    live, pair.live = pair.live, None
    pair.run(10)
    pair.numbers["engagement"].clear()
    pair.live = live
    pair.run(0.1)
    assert pair.details[-1].time_s >= 629
    assert len(known(pair.numbers["engagement"])) <= 2


def test_a_dead_source_is_unknown_and_a_restarted_one_carries_on_without_loss(replay, expected):
    pair = replay(10)
    pair.run(5)
    pair.sender = None
    pair.run(2.2)
    assert math.isnan(pair.latest)
    pair.restart_physiology()
    pair.run(2)
    assert pair.details[-1].time_s == pytest.approx(618 + 92, abs=3)
    assert as_text(pair.details) == as_text(expected.values())[: len(pair.details)]
    assert pair.latest == pair.details[-1].index


def test_a_restarted_engagement_node_keeps_the_baseline_and_waits_for_signal(replay, expected):
    pair = replay(20)
    pair.run(5)
    pair.restart_engagement()
    pair.details.clear()
    pair.run(15)
    assert pair.details[0].time_s > 715
    assert {each.level for each in pair.details[:7]} == {"unknown"}
    assert all(b.time_s - a.time_s == 1 for a, b in pairwise(pair.details))
    errors = [abs(each.index - expected[each.time_s].index) for each in pair.details[-50:]]
    assert np.median(errors) < 0.2


def test_a_restarted_engagement_node_remembers_that_the_operator_was_engaged(tmp_path):
    pair = Pair.playing(EngagementSettings("synthetic", state_dir=str(tmp_path)), speed=10)
    pair.run(11.5)  # into the long stretch of high engagement
    with (tmp_path / "engagement.rows").open("ab") as journal:
        journal.write(b"cut short")
    pair.restart_engagement()
    pair.details.clear()
    pair.run(2.0)  # near this stretch's end the index sinks, restarted or not
    assert [level for level, _ in groupby(e.level for e in pair.details)] == ["unknown", "high"]


def test_estimates_go_on_when_nothing_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    settings = EngagementSettings("synthetic", state_dir=str(tmp_path / "file" / "state"))
    pair = Pair.playing(settings, speed=10)
    pair.run(3)
    assert math.isfinite(pair.latest)


def test_synthetic_signals_are_labelled_from_the_first_status():
    pair = Pair.playing(EngagementSettings("synthetic"))
    pair.run_until_known(20)
    assert {(each.synthetic, each.label) for each in pair.statuses} == {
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
    check(EngagementSettings("starter"), settings)
    tape = open_replay(settings)
    assert (list(tape.rates_hz), tape.notes[0][:13]) == (["eda"], "temp could be")
    path.write_text(f"time,eda,eda,temp\n{rows}")
    with pytest.raises(UserError, match="eda could be"):
        check(EngagementSettings("starter"), settings)
