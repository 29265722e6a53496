"""Rates, jitter, holes and jumps of the clock."""

import numpy as np
import pytest

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.features.detections import find_events
from affect_teleop.features.engine import FeatureEngine
from support.features import LastRow, eda_responses, last_row, noise, ppg_wave, seconds, stamped

DAY_S = 86_400


def body(times_s):
    eda = 4 + times_s / 100 + eda_responses(times_s, range(7, 120, 15), 0.4)
    return {"eda": eda, "ppg": ppg_wave(times_s), "resp": np.sin(2 * np.pi * times_s / 4.4)}


@pytest.mark.parametrize("rate_hz", [25.6, 51.2, 64, 130.04, 500, 2048])
def test_one_signal_at_two_rates_gives_matching_features(rate_hz):
    ours, reference = (last_row(hz, 100, **body(seconds(121.5, hz))) for hz in (rate_hz, 1000))
    for name in ("eda_tonic_mean_us", "eda_phasic_rate_per_min", "ppg_ibi_mean_ms"):
        assert ours[name] == pytest.approx(reference[name], rel=0.002)
    for name in ("eda_phasic_mean_us", "ppg_spectral_rate_bpm", "resp_rate_per_min"):
        assert ours[name] == pytest.approx(reference[name], rel=0.02)
    assert ours["ppg_amp_mean_au"] == pytest.approx(reference["ppg_amp_mean_au"], rel=0.06)


@pytest.mark.parametrize("rate_hz", [0.5, 1, 1.5, 2, 2.5, 4, 7.5, 15.5])
def test_slow_and_fractional_rates_have_no_false_gaps(rate_hz):
    table = compute_features(from_arrays(rate_hz, temp=30 + seconds(200, rate_hz) / 100), [60])
    assert table.column("temp_slope_degc_per_min")[65:] == pytest.approx(0.6, rel=0.01)


def test_jittery_stamps_on_a_unix_clock_change_little():
    times_s, start_s = seconds(90, 64), 1_800_000_000.4
    engine = FeatureEngine([60])
    engine.push("ppg", start_s + times_s + noise(len(times_s), 0.004), ppg_wave(times_s))
    table = engine.advance(start_s + 89)
    assert table.times_s[0] == 1_800_000_001
    assert table.column("ppg_ibi_mean_ms")[-1] == pytest.approx(800, abs=0.5)
    assert table.column("ppg_ibi_sd_ms")[-1] < 6


def test_a_start_in_the_middle_of_a_second_does_not_lower_the_rate():
    times_s = 0.3 + seconds(60, 4)
    assert LastRow(stamped(eda=(times_s, np.sqrt(times_s + 9))), 60)["eda_phasic_max_us"] == 0


def test_a_short_hole_is_bridged_and_moves_no_pulse():
    times_s = seconds(30, 100)
    kept = (times_s < 10.05) | (times_s > 10.2)
    found = find_events(stamped(ppg=(times_s[kept], ppg_wave(times_s)[kept])), "pulses")
    assert not found.rejections
    assert found.times_s == pytest.approx(np.arange(1.055, 30, 0.8), abs=0.012)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_samples_that_are_no_numbers_spoil_only_their_own_stretch(bad):
    times_s = seconds(200, 64)
    ppg = np.where((times_s > 100) & (times_s < 115), bad, ppg_wave(times_s))
    table = compute_features(from_arrays(64, ppg=ppg), [30], features=["ppg_ibi_mean_ms"])
    means_ms = table.column("ppg_ibi_mean_ms")
    assert means_ms[[95, 103, 150, 199]] == pytest.approx(800, abs=1)
    assert np.isnan(means_ms[107:138]).all()
    assert table.reason(120, 0, 0) == "ppg: no samples"


def test_a_leap_of_days_gives_no_flood_of_rows_and_no_window_spans_it():
    times_s = np.append(seconds(100, 1), 3 * DAY_S + seconds(100, 1))
    table = compute_features(
        stamped(hr=(times_s, np.repeat([60, 90], 100) + np.tile([-1.0, 1], 100))), [60]
    )
    rates = table.column("hr_mean_bpm")
    assert len(rates) < 1500
    assert set(rates[np.isfinite(rates)].round()) == {60, 90}
    assert (table.times_s[-1], rates[-1]) == (3 * DAY_S + 99, 90)


def test_after_a_clock_reset_the_engine_starts_afresh():
    engine = FeatureEngine([20], features=["hr_mean_bpm"])
    engine.push("hr", 5000 + seconds(50, 1), np.full(50, 60.0))
    assert engine.advance(5040).values[-1] == 60
    engine.push("hr", seconds(30, 1), np.full(30, 90.0))
    table = engine.advance(30)
    assert table.times_s.tolist() == list(range(1, 31))
    assert set(table.values[15:].ravel()) == {90}
    assert np.isnan(table.values[:15]).all()


def test_stamps_that_go_backwards_are_a_fault_with_a_name():
    engine = FeatureEngine([10], features=["temp_mean_degc"])
    engine.push("temp", 100 + seconds(20, 4), np.full(80, 33.0))
    engine.advance(120)
    engine.push("temp", seconds(5, 4), np.full(20, 33.0))
    table = engine.advance(125)
    assert table.reason(-1, 0, 0) == "temp: the time stamps went backwards"


def test_one_wild_stamp_does_not_hold_up_the_rest():
    times_s = seconds(30, 4)
    times_s[[10, 50]] = 9 * DAY_S, np.nan
    engine = FeatureEngine([10], features=["temp_mean_degc"])
    engine.push("temp", times_s, np.full(120, 33.0))
    assert engine.advance(30).values[-1] == 33
