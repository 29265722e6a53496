"""The engagement node alone, listening to `physiology/*`."""

import math
from dataclasses import replace

import pytest

from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.readers.read import read_recording
from affect_teleop.sources.replay import ReplaySource
from support.live import (
    BASELINE_S,
    EngagementAlone,
    Publisher,
    as_text,
    open_played,
    predicted,
    s01,
)


@pytest.fixture(scope="module")
def recording(data):
    return read_recording(s01(data))


@pytest.fixture
def alone():
    """It hears the synthetic operator of a physiology node, and its estimates are known."""
    alone = EngagementAlone(EngagementSettings(), open_played(speed=5.0))
    alone.run_until_known(6)
    return alone


def test_a_replay_in_another_process_gives_the_estimates_of_predict_and_ends(data, recording):
    replay = open_played(recording=str(s01(data)), baseline="371:618", speed=300.0)
    alone = EngagementAlone(EngagementSettings(), replay)
    alone.run(10)
    assert as_text(alone.details) == as_text(predicted("starter", recording, BASELINE_S).values())
    assert (alone.ends, math.isnan(alone.latest)) == (1, True)


def test_a_physiology_node_that_dies_is_unknown_within_two_seconds(alone):
    alone.physiology = None
    alone.run(2)
    assert math.isnan(alone.latest)


def test_a_fault_that_the_physiology_node_reports_is_believed(alone):
    read = alone.physiology.read
    faults = dict.fromkeys(alone.physiology.channels, "samples arrive late")
    alone.physiology.read = lambda now_s: replace(read(now_s), faults=faults)
    alone.run(0.1)
    assert math.isnan(alone.latest)
    assert "late" in alone.live.reason(alone.now_s)


def test_no_window_spans_a_jump_that_the_physiology_node_reports(alone):
    read, jump_s = alone.physiology.read, alone.details[-1].time_s + 1
    alone.physiology.read = lambda now_s: replace(read(now_s), unbroken_from_s=jump_s)
    alone.run(0.1)
    alone.numbers["engagement"].clear()
    alone.run(1)
    assert not alone.known
    alone.run_until_known(10)


def test_the_synthetic_model_is_dropped_when_real_signals_take_over(alone, recording):
    assert alone.live.models["engagement"].is_synthetic
    alone.physiology = None
    alone.run(2)
    alone.numbers["engagement"].clear()
    Publisher(recording, speed=10).to_engagement(alone).run(8)
    assert not alone.live.models["engagement"].is_synthetic
    assert "with the model starter" in alone.notes[-1]
    assert not alone.known
    assert "Sit still" in alone.live.baseline.prompt


def test_a_physiology_node_that_starts_afresh_gets_a_new_baseline(alone):
    alone.physiology = open_played(speed=5.0, seed=1)
    alone.details.clear()
    alone.run(0.2)
    assert math.isnan(alone.latest)
    alone.run_until_known(6)
    assert alone.details[0].time_s == 1
    assert alone.notes.count("the baseline is taken") == 2


def test_a_listener_that_has_missed_a_replays_baseline_says_so_and_stays_unknown():
    replay = open_played(speed=5.0)
    while replay.read(1000.0).is_behind:
        pass
    alone = EngagementAlone(EngagementSettings(), replay)
    alone.run(8)
    assert not alone.known
    assert any("before this node began to listen" in note for note in alone.notes)


def join_a_live_node_after_100_s(recording, baseline_s, *, gets_history):
    """The engagement node, just started beside a physiology node that reads live sensors."""
    sensors = ReplaySource(recording, speed=10)
    sensors.is_live, sensors.baseline_s = True, baseline_s
    sensors.read(990.0)
    while sensors.read(1000.0).is_behind:
        pass
    alone = EngagementAlone(EngagementSettings(rest_s=60.0), sensors)
    for channel, signal in recording.signals.items() if gets_history else ():
        alone.kept_transport.add_stamped(channel, *signal.between(0, 100))
    return alone


def test_a_guided_rest_never_begins_before_the_operator_was_asked(recording):
    alone = join_a_live_node_after_100_s(recording, None, gets_history=True)
    alone.run(2)
    assert alone.live.baseline.span_s[0] >= 100


def test_a_live_baseline_that_was_missed_is_replaced_by_a_guided_one(recording):
    alone = join_a_live_node_after_100_s(recording, (0.0, 60.0), gets_history=False)
    alone.run(3)
    assert "Sit still" in alone.live.baseline.prompt
