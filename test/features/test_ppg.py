"""The pulse wave: single pulses, and its spectrum."""

import numpy as np
import pytest

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.features.detections import find_events
from affect_teleop.readers.read import read_recording
from support.features import last_row, noise, ppg_wave, seconds

TIMES_S = seconds(70, 64)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("period_s", [0.7, 1.0, 1.7])
def test_each_peak_is_found_once_in_either_polarity(sign, period_s):
    drift = 0.3 * np.sin(TIMES_S) + noise(len(TIMES_S), 0.01)
    ppg = 500 + sign * ppg_wave(TIMES_S, period_s) + drift
    expected_s = np.arange(0.255 + period_s, 69.9, period_s)
    found = find_events(from_arrays(64, ppg=ppg), "pulses")
    assert found.times_s[found.times_s > 0.5] == pytest.approx(expected_s, abs=0.012)


def test_a_pulse_of_180_a_minute_is_followed():
    row = last_row(64, 60, ppg=ppg_wave(TIMES_S * 2.4))
    assert row["ppg_ibi_mean_ms"] == pytest.approx(1000 / 3, abs=1)


def test_heights_and_the_spectrum_match_a_known_sine():
    row = last_row(64, 60, ppg=3 * np.sin(2 * np.pi * 1.23 * TIMES_S))
    assert row["ppg_amp_mean_au"] == pytest.approx(6, rel=0.02)
    assert row["ppg_spectral_rate_bpm"] == pytest.approx(73.8, abs=0.1)
    assert np.exp(row["ppg_spectral_log_height"]) == pytest.approx(3, rel=0.03)


def test_motion_takes_away_single_pulses_but_not_the_spectrum():
    still, shaken = np.zeros_like(TIMES_S), 1 + 0.3 * np.sin(20 * TIMES_S)
    row = last_row(64, 20, ppg=ppg_wave(TIMES_S), acc_x=still, acc_y=still, acc_z=shaken)
    assert row.reason("ppg_ibi_mean_ms") == "ppg: the limb is moving"
    assert row["ppg_spectral_rate_bpm"] == pytest.approx(75, abs=0.2)
    assert row["acc_motion_g"] == pytest.approx(0.3 / np.sqrt(2), rel=0.06)


def test_a_real_wrist_agrees_with_the_intervals_that_its_device_reports(data):
    recording = read_recording(data / "affect/wearable_stress/recordings/f04.zip")
    column = compute_features(recording, [30], 10).column
    device_ms = column("rr_ibi_mean_ms")
    assert np.isfinite(column("ppg_spectral_rate_bpm")).mean() > 0.95
    assert np.isfinite(column("ppg_ibi_mean_ms")).mean() > 0.6
    assert np.nanmedian(np.abs(column("ppg_ibi_mean_ms") - device_ms)) < 8
    assert np.nanmedian(np.abs(column("ppg_spectral_rate_bpm") - 60_000 / device_ms)) < 1.5
    assert np.nanmedian(column("ppg_rmssd_ms") / column("rr_rmssd_ms")) == pytest.approx(1, abs=0.1)


def test_a_really_covered_sensor_gives_no_heart_rate(data):
    recording = read_recording(data / "affect/wearable_stress/recordings/f07.zip")
    table = compute_features(recording, [60], 10, ["ppg_spectral_rate_bpm", "ppg_ibi_mean_ms"])
    assert np.isnan(table.values).all()
