"""Rounded stamps, and stamps of arrival, give the times at which samples were taken."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affect_teleop.readers.read import read_recording
from affect_teleop.readers.timestamps import BREAK_AFTER_JUMP_S, sampled_timing
from affect_teleop.sources.clocks import SampleClock


def stamped_on_arrival(true_s, size, seed=0, stall_share=0.0):
    """A stalled packet comes up to a second late, along with those that queued behind it."""
    chance = np.random.default_rng(seed)
    sent_s = true_s[size - 1 :: size]
    delays_s = chance.uniform(0.01, 0.05, len(sent_s))
    delays_s[:-20] += (chance.random(len(sent_s)) < stall_share)[:-20] * chance.random()
    arrived_s = np.maximum.accumulate(sent_s + delays_s).repeat(size)
    return np.maximum.accumulate(arrived_s + np.tile(np.arange(size) * 1e-5, len(sent_s)))


def file_times_s(stamps_s):
    timing = sampled_timing(stamps_s.copy(), [])
    even_s = np.arange(len(stamps_s)) / timing.rate_hz
    return timing.start_s + (even_s if timing.stamps_s is None else timing.stamps_s)


def test_a_real_programs_bursts_are_neither_gaps_nor_a_higher_rate(data):
    signal = read_recording(data / "field/brainflow_bursts/ppg.csv").signals["ppg"]
    assert (signal.rate_hz, signal.stamps_s) == (100, None)


@settings(max_examples=20)
@given(
    st.sampled_from([25, 64, 130.4, 500]),
    st.floats(0.1, 2),
    st.sampled_from([0, 0.05]),
    st.sampled_from([3, 6]),
    st.integers(0, 1000),
)
def test_bursts_of_any_length_with_stalls_lose_nothing(rate_hz, burst_s, stalls, decimals, seed):
    size = round(rate_hz * burst_s) + 1
    true_s = np.arange(size * round(120 / burst_s)) / rate_hz
    times_s = file_times_s(stamped_on_arrival(true_s, size, seed, stalls).round(decimals))
    assert np.abs(times_s - true_s - 0.03).max() < 0.1
    assert np.abs(np.diff(times_s) * rate_hz - 1).max() < 0.005


def test_a_file_and_a_live_stream_get_the_same_times_and_gaps():
    true_s = np.arange(73 * 200) / 130
    kept = ~np.isin(np.arange(len(true_s)) // 73, [40, 90, 91, 92, *range(140, 160)])
    stamps_s = stamped_on_arrival(true_s, 73)[kept]
    clock = SampleClock(130)
    live_s = np.concatenate([clock.time(burst, burst)[0] for burst in stamps_s.reshape(-1, 73)])
    times_s = file_times_s(stamps_s)
    assert np.abs(times_s - live_s).max() < 0.03
    assert np.abs(times_s - true_s[kept] - 0.03).max() < 0.02
    assert np.count_nonzero(np.diff(times_s) > 0.01) == 3


def test_a_rate_that_wanders_is_followed():
    even_s = np.arange(73 * 3000) / 130
    true_s = even_s + 0.4 * np.sin(even_s / 300)
    assert np.abs(file_times_s(stamped_on_arrival(true_s, 73)) - true_s - 0.03).max() < 0.05


def test_a_reset_among_bursts_starts_a_new_stretch():
    stamps_s = np.tile(stamped_on_arrival(np.arange(7300) / 130, 73), 2)
    steps_s = np.diff(file_times_s(stamps_s))
    assert steps_s[7299] == pytest.approx(BREAK_AFTER_JUMP_S, abs=1)
    np.testing.assert_allclose(np.delete(steps_s, 7299), 1 / 130, rtol=1e-3)


@pytest.mark.parametrize(("on_s", "period_s"), [(10, 60), (2, 4)])
def test_a_logger_that_pauses_keeps_its_own_stamps(on_s, period_s):
    stamps_s = np.flatnonzero(np.arange(60_000) % (100 * period_s) < 100 * on_s) / 100
    np.testing.assert_allclose(file_times_s(stamps_s), stamps_s)


@pytest.mark.parametrize(
    ("rate_hz", "on_s", "every_s"), [(250, 1, 5), (256, 0.5, 3), (1000, 0.2, 2)]
)
def test_a_sensor_that_samples_in_spells_keeps_its_rate_and_its_gaps(rate_hz, on_s, every_s):
    times_s = np.arange(60 * rate_hz) / rate_hz
    times_s = times_s[times_s % every_s < on_s].round(6)
    timing = sampled_timing(times_s, [])
    assert timing.rate_hz == pytest.approx(rate_hz, rel=1e-3)
    np.testing.assert_allclose(timing.stamps_s, times_s, atol=1e-3)


@settings(max_examples=30)
@given(st.sampled_from([4, 15.5, 51.2, 125, 512]), st.integers(1, 3), st.floats(0, 1.7e9))
def test_rounded_stamps_give_the_true_rate_and_rising_times(rate_hz, decimals, start_s):
    true_s = np.arange(int(200 * rate_hz)) / rate_hz
    timing = sampled_timing(np.round(start_s + true_s, decimals), [])
    assert timing.rate_hz == pytest.approx(rate_hz, rel=2e-3)
    if timing.stamps_s is not None:
        assert (np.diff(timing.stamps_s) > 0).all()
        assert np.abs(timing.stamps_s - true_s).max() <= 2 * 10.0**-decimals


@pytest.mark.parametrize("rate_hz", [64, 100])
def test_a_short_loss_among_exact_stamps_stays_a_gap(rate_hz):
    stamps_s = np.flatnonzero(np.arange(6000) % 60 < 54) / rate_hz
    timing = sampled_timing(stamps_s.copy(), [])
    assert timing.rate_hz == rate_hz
    np.testing.assert_allclose(timing.stamps_s, stamps_s)


def test_chunks_that_are_stamped_on_sending_are_evened_out():
    delays_s = np.random.default_rng(0).uniform(0, 0.03, 100).repeat(73)
    timing = sampled_timing(np.arange(7300) / 130 + delays_s, [])
    assert (timing.rate_hz, timing.stamps_s) == (130, None)


def test_dates_without_seconds_give_the_true_rate():
    timing = sampled_timing((17 + np.arange(2400) / 4) // 60 * 60, [])
    assert (timing.rate_hz, timing.start_s, timing.stamps_s) == (4, 17, None)
