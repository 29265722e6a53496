"""Skin conductance: its level, its responses and its quality."""

import numpy as np
import pytest

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.features.detections import find_events
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.readers.read import read_recording
from support.features import eda_responses, last_row, noise, seconds, streamed


@pytest.mark.parametrize("rate_hz", [4, 8, 100, 1000])
@pytest.mark.parametrize("sd_us", [0.002, 0.02])
def test_flat_noise_has_no_responses_and_its_tonic_level_as_usual(rate_hz, sd_us):
    row = last_row(rate_hz, 180, eda=5 + noise(180 * rate_hz, sd_us))
    assert row["eda_phasic_rate_per_min"] == row["eda_phasic_mean_us"] == 0
    assert row["eda_tonic_mean_us"] == pytest.approx(5, abs=0.005)


@pytest.mark.parametrize("rate_hz", [4, 15.5, 1000])
@pytest.mark.parametrize("rise_s", [1.0, 3.0])
def test_responses_of_a_tenth_of_a_microsiemens_are_found(rate_hz, rise_s):
    times_s, onsets_s = seconds(300, rate_hz), np.arange(5.1, 290, 14.3)
    eda = 5 + eda_responses(times_s, onsets_s, 0.1, rise_s) + noise(len(times_s), 0.002)
    found = find_events(from_arrays(rate_hz, eda=eda), "responses")
    assert found.times_s == pytest.approx(onsets_s + rise_s, abs=0.6)
    assert found.columns["height_us"] == pytest.approx(0.09, abs=0.015)


def test_slow_responses_are_found_in_a_wristbands_noise():
    times_s, onsets_s = seconds(1500, 4), np.arange(5.1, 1490, 14.3)
    eda = 5 + eda_responses(times_s, onsets_s, 0.1, 2.5) + noise(len(times_s), 0.01)
    found_s = find_events(from_arrays(4, eda=eda), "responses").times_s
    assert np.mean(abs(found_s[:, None] - onsets_s - 2.5).min(axis=0) < 1) >= 0.95
    assert len(found_s) <= len(onsets_s)


def test_the_threshold_is_absolute_and_drift_is_no_response():
    times_s = seconds(120, 8)
    row = last_row(8, 60, eda=3 + times_s / 50)
    assert row["eda_phasic_rate_per_min"] == 0
    assert row["eda_tonic_slope_us_per_min"] == pytest.approx(1.2, rel=0.001)
    small = last_row(8, 60, eda=3 + eda_responses(times_s, [30, 70, 90], 0.04))
    assert small["eda_phasic_rate_per_min"] == 0


def test_one_sample_a_second_gives_levels_and_names_the_rate_that_responses_need():
    row = last_row(1, 60, eda=2 * np.exp(seconds(120, 1) / 600))
    assert row["eda_log_slope_per_min"] == pytest.approx(0.1)
    assert row["eda_log_rise_per_s"] == pytest.approx(1 / 600)
    assert row["eda_log_mean"] == pytest.approx(np.log(2) + 89.5 / 600)
    assert row["eda_tonic_mean_us"] == pytest.approx(2.31, abs=0.01)
    assert row.reason("eda_phasic_rate_per_min") == "eda: needs a rate of 4 Hz"


def test_an_electrode_that_lets_go_and_returns_makes_no_response():
    times_s = seconds(60, 4)
    contact = np.where(times_s < 20, 1, np.clip((times_s - 23) / 2, 0, 1))
    found = find_events(from_arrays(4, eda=contact * (4 - times_s / 1000)), "responses")
    assert len(found.times_s) == 0
    assert [(each.from_s, each.until_s) for each in found.rejections] == [(15, 29)]


def test_the_seconds_before_a_fault_are_taken_back_once_it_has_come():
    times_s = seconds(150, 4)
    calm = 4 - times_s / 1000
    tugged = calm + eda_responses(times_s, [95.2], 1.0)
    quiet, peeled = (from_arrays(4, eda=x * (times_s // 1 != 100)) for x in (calm, tugged))
    table = compute_features(peeled, [10, 60])
    assert table.column("eda_phasic_max_us", 1)[99] > 0.9
    assert table.reason(100, 0, table.features.index("eda_log_mean")) == "eda: off the skin"
    expected = compute_features(quiet, [60]).values[100:106, 0]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(table.values[100:106, 1], expected, atol=1e-9)
    live = streamed(FeatureEngine([10, 60], features=table.features), peeled, 149)
    np.testing.assert_array_equal(live.values, table.values[:149])
    assert len(find_events(peeled, "responses").times_s) == 0


def test_a_gap_in_the_link_takes_nothing_back():
    times_s = seconds(60, 4)
    eda = np.where(times_s // 1 == 30, np.nan, 4 + eda_responses(times_s, [25], 0.5))
    assert len(find_events(from_arrays(4, eda=eda), "responses").times_s) == 1


def test_a_dip_of_contact_is_no_arousal_even_at_a_low_level():
    times_s = seconds(60, 4)
    eda = (0.6 + noise(240, 0.001)) * np.where(times_s % 8 < 7, 1, 0.4)
    assert "loose electrode" in last_row(4, 30, eda=eda).reason("eda_log_rise_per_s")


def test_the_rules_leave_real_wrists_usable(data):
    for person in ("S01", "S05", "S17", "f04", "f16"):
        recording = read_recording(data / f"affect/wearable_stress/recordings/{person}.zip")
        table = compute_features(recording, [20], 10, ["eda_log_mean"])
        assert np.isfinite(table.values).mean() > 0.9
