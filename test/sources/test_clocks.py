from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affect_teleop.sources.clocks import DEVICE_CLOCK, TOPIC_CLOCK, SampleClock, Timeline

UNIX_TIME_CLOCK = replace(TOPIC_CLOCK, late_s=10.0)


def timed(clock, stamps, arrivals_s):
    """The time given to each sample, when what has arrived is read ten times a second."""
    places = np.arange(len(stamps))
    cuts = np.unique(np.searchsorted(arrivals_s, np.arange(0, arrivals_s[-1], 0.1)))
    pieces = [clock.time(stamps[part], part) for part in np.split(places, cuts) if len(part)]
    times_s, rows = map(np.concatenate, zip(*pieces, strict=True))
    return times_s, rows


def in_bursts(true_s, size):
    """Each sample is stamped as its packet is sent, after some delay on the radio."""
    last_s = true_s[size - 1 :: size]
    delays_s = np.random.default_rng(0).uniform(0.01, 0.05, len(last_s))
    sent_s = np.repeat(last_s + delays_s, size)
    return sent_s + np.tile(np.arange(size) * 1e-5, len(last_s))


def test_even_stamps_pass_untouched_with_their_gaps():
    true_s = np.delete(np.arange(1280) / 64, np.r_[100:103, 600:700])
    times_s, _ = timed(SampleClock(64), true_s, true_s)
    assert np.array_equal(times_s, true_s)


@pytest.mark.parametrize("declared_hz", [130, 0, 10_000])
@pytest.mark.parametrize("burst", [10, 73])
def test_bursts_are_evened_out_at_the_true_rate_whatever_is_declared(declared_hz, burst):
    true_s = np.arange(burst * (26_000 // burst)) / 130.4
    stamps = in_bursts(true_s, burst)
    clock = SampleClock(declared_hz)
    times_s, rows = timed(clock, stamps, stamps)
    assert len(rows) == len(true_s)
    assert np.abs(times_s - true_s - 0.03).max() < 0.08
    assert np.abs(np.diff(times_s) * 130.4 - 1).max() < 0.02
    assert clock.rate_hz == pytest.approx(130.4, rel=1e-3)


def test_a_lost_packet_stays_a_gap():
    true_s = np.arange(73 * 60) / 130
    stamps, true_s = (
        np.delete(x, np.r_[73 * 30 : 73 * 31]) for x in (in_bursts(true_s, 73), true_s)
    )
    times_s, rows = timed(SampleClock(130), stamps, stamps)
    assert np.abs(times_s - true_s[rows] - 0.03).max() < 0.05
    assert np.flatnonzero(np.diff(times_s) > 0.01).tolist() == [73 * 30 - 1]


def test_a_stream_that_turns_bursty_stays_even():
    true_s = np.arange(64 * 40) / 64
    stamps = np.concatenate([true_s[:640], in_bursts(true_s[640:], 64)])
    times_s, _ = timed(SampleClock(64), stamps, stamps)
    assert np.abs(times_s - true_s).max() < 0.06


def test_a_sender_that_falls_behind_the_wall_clock_is_late():
    timeline = Timeline(DEVICE_CLOCK, 1.5)
    timeline.set_origin(0, 0)
    for step in range(50):
        timeline.add("ppg", (step * 5 + np.arange(5)) / 100, np.ones(5), now_s=step / 10)
        assert ("late" in timeline.faults(step / 10).get("ppg", "")) == (step > 30)


def test_hours_on_time_earn_no_allowance_for_a_delay():
    timeline = Timeline(DEVICE_CLOCK, 1.5)
    timeline.set_origin(0, 0)
    for now_s in range(1, 7200, 4):
        stamps = now_s + np.arange(-4, 0, 0.25) + 0.25
        timeline.add("eda", stamps, np.ones(16), now_s)
    assert not timeline.faults(now_s)
    timeline.add("eda", stamps + 4, np.ones(16), now_s + 7)
    assert "late" in timeline.faults(now_s + 7)["eda"]


@pytest.mark.parametrize("is_unix_time", [False, True])
def test_a_slow_publisher_is_late_unless_it_may_be_a_recording(is_unix_time):
    timeline = Timeline(UNIX_TIME_CLOCK if is_unix_time else TOPIC_CLOCK, 1.5)
    timeline.set_origin(0, 0)
    for step in range(30):
        timeline.add("eda", (step * 2 + np.arange(2)) / 4, np.ones(2), now_s=step)
        assert bool(timeline.faults(step)) == (is_unix_time and step > 25)


def test_a_replay_on_unix_time_may_run_a_little_slow_and_pause():
    timeline = Timeline(UNIX_TIME_CLOCK, 1.5)
    timeline.set_origin(0, 0)
    for step in range(600):
        now_s = 1.05 * step + 30 * (step > 100)
        timeline.add("eda", step + np.arange(4) / 4, np.ones(4), now_s)
        assert not timeline.faults(now_s)


def test_a_jump_of_one_sender_leaves_it_aligned_with_the_other():
    timeline = Timeline(DEVICE_CLOCK, 1.5)
    timeline.set_origin(500, 500)
    for step in range(100):
        stamps = 500 + (step * 10 + np.arange(10)) / 100
        timeline.add("ecg", stamps, stamps, now_s=step / 10)
        timeline.add("ppg", stamps - 90 * (step >= 50), stamps, now_s=step / 10)
        samples = timeline.take(step / 10)
    assert timeline.unbroken_from_s == pytest.approx(5, abs=0.15)
    assert samples["ppg"][0] == pytest.approx(samples["ecg"][0], abs=0.15)


STEPS = st.sampled_from([0.25, 0.25, 0.25, 0.0, -0.5, -40.0, 3.0, 1e5, -1e9])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["eda", "ppg", "ibi"]), st.lists(STEPS, min_size=1))))
def test_whatever_the_stamps_times_rise_and_none_comes_before_until_s(chunks):
    timeline = Timeline(DEVICE_CLOCK, 1.5)
    timeline.set_origin(0, 0)
    stamp_s, last_s = {}, {}
    for step, (channel, steps_s) in enumerate(chunks):
        stamps = stamp_s.get(channel, 0) + np.cumsum(steps_s)
        stamp_s[channel], promised_s = stamps[-1], timeline.until_s
        timeline.add(channel, stamps, stamps, now_s=step / 2)
        for name, (times_s, _) in timeline.take(step / 2).items():
            assert (np.diff(times_s, prepend=last_s.get(name, -1)) > 0).all()
            assert (times_s >= promised_s).all()
            last_s[name] = times_s.max(initial=last_s.get(name, -1))
        assert promised_s <= timeline.until_s < 1e4
