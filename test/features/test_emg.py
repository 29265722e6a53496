"""EMG and blinks."""

import numpy as np
import pytest
from scipy import signal

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.features.detections import find_events
from support.features import bumps, last_row, noise, seconds

TIMES_S = seconds(65, 1000)
BLINKS_S = np.arange(2.3, 64, 3.0)


def band_noise(rms_mv, band_hz=(30, 250), seed=0):
    sections = signal.butter(4, band_hz, "bandpass", fs=1000, output="sos")
    values = signal.sosfilt(sections, noise(len(TIMES_S), seed=seed))
    return values * rms_mv / values.std()


def test_a_known_sine_gives_its_size_and_frequency():
    growing_mv = 0.05 * (1 + TIMES_S / 60)
    row = last_row(1000, 60, emg_trapezius=1.5 + growing_mv * np.sin(2 * np.pi * 82.4 * TIMES_S))
    assert row["emg_trapezius_mean_uv"] == pytest.approx(50 * (1 + 35 / 60) * 2 / np.pi, rel=0.01)
    assert row["emg_trapezius_slope_uv_per_min"] == pytest.approx(50 * 2 / np.pi, rel=0.01)
    assert row["emg_trapezius_mean_freq_hz"] == pytest.approx(82.4, abs=0.5)
    assert row["emg_trapezius_median_freq_hz"] == pytest.approx(82.4, abs=2.5)


@pytest.mark.parametrize("tone_hz", [30, 75, 80, 125, 220])
def test_a_signal_generators_tone_repeats_its_values_and_is_not_clipped(tone_hz):
    tone = np.round(0.1 * np.sin(2 * np.pi * tone_hz * TIMES_S + 0.3), 5)
    row = last_row(1000, 60, emg_trapezius=tone)
    assert row["emg_trapezius_median_freq_hz"] == pytest.approx(tone_hz, abs=0.1)


@pytest.mark.parametrize("mains_hz", [49.95, 60.03])
def test_hum_is_removed_and_the_muscle_is_kept(mains_hz):
    muscle, phases = band_noise(0.02), 2 * np.pi * mains_hz * TIMES_S
    hum = 0.012 * np.sin(phases) + 0.008 * np.sin(3 * phases)
    row = last_row(1000, 60, emg_zygomaticus=muscle + hum)
    hz, density = signal.welch(muscle, 1000, nperseg=1000)
    median_hz = hz[np.searchsorted(density.cumsum(), density.sum() / 2)]
    assert row["emg_zygomaticus_mean_uv"] == pytest.approx(1000 * np.abs(muscle).mean(), rel=0.02)
    assert row["emg_zygomaticus_mean_freq_hz"] == pytest.approx(hz @ density / density.sum(), abs=2)
    assert row["emg_zygomaticus_median_freq_hz"] == pytest.approx(median_hz, abs=2)


def test_half_the_rate_or_a_rectified_signal_gives_the_envelope_only():
    muscle = band_noise(0.02, (30, 180))
    for rate_hz, values, reason in (
        (500, muscle[::2], "needs a rate of 1000 Hz"),
        (1000, np.abs(muscle), "already rectified"),
    ):
        row = last_row(rate_hz, 60, emg_trapezius=values)
        assert row["emg_trapezius_mean_uv"] == pytest.approx(20 * np.sqrt(2 / np.pi), rel=0.03)
        assert row.reason("emg_trapezius_mean_freq_hz") == f"emg_trapezius: {reason}"


def test_the_amplifiers_own_noise_between_contractions_counts_as_relaxed():
    floor, is_tense = band_noise(0.004, (20, 450), seed=1), TIMES_S % 60 < 15
    muscle = floor + is_tense * band_noise(0.04)
    row = last_row(1000, 60, emg_trapezius=muscle)
    assert row["emg_trapezius_mean_uv"] == pytest.approx(1000 * abs(muscle[5000:]).mean(), rel=0.05)


@pytest.mark.parametrize("name", ["emg.txt.gz", "emg_1.txt.gz"])
def test_a_real_muscle_at_rest_is_not_taken_for_noise(data, name):
    counts = np.loadtxt(data / "signals/emg" / name)
    table = compute_features(from_arrays(1000, emg_trapezius=counts / 1000), [10])
    assert np.isfinite(table.column("emg_trapezius_mean_uv")[10:]).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("width_s", [0.04, 0.1])
def test_blinks_are_found_in_either_polarity(sign, width_s):
    blinks = sign * 0.1 * bumps(TIMES_S, BLINKS_S, width_s)
    brow = blinks + band_noise(0.02) + 0.02 * np.sin(TIMES_S)
    found = find_events(from_arrays(1000, emg_corrugator=brow), "blinks")
    assert found.times_s == pytest.approx(BLINKS_S, abs=0.03)
    row = last_row(1000, 60, emg_corrugator=brow)
    assert row["blink_rate_per_min"] == 20
    assert row["blink_interval_mean_s"] == pytest.approx(3, abs=0.01)
    assert row["blink_amp_mean_uv"] == pytest.approx(100, rel=0.1)


def test_slow_blinks_are_found_too():
    brow = 0.1 * bumps(TIMES_S, BLINKS_S, 0.15) + band_noise(0.01)
    found = find_events(from_arrays(1000, emg_corrugator=brow), "blinks")
    assert found.times_s == pytest.approx(BLINKS_S, abs=0.05)


def test_the_swing_back_of_an_ac_amplifier_is_no_second_blink():
    brow = 0.2 * bumps(TIMES_S, BLINKS_S, 0.06) + noise(len(TIMES_S), 0.01)
    coupled = signal.lfilter(*signal.butter(1, 1, "highpass", fs=1000), brow)
    found = find_events(from_arrays(1000, emg_corrugator=coupled), "blinks")
    assert found.times_s == pytest.approx(BLINKS_S, abs=0.05)


def test_frowns_are_no_blinks():
    frowning = 1 + 9 * (TIMES_S % 10 > 8.4)
    row = last_row(1000, 60, emg_corrugator=noise(len(TIMES_S), 0.01) * frowning)
    assert row.reason("blink_rate_per_min") == "emg_corrugator: too few blinks"


def test_behind_a_high_pass_the_blink_rate_is_missing_and_not_zero():
    brow = 0.1 * bumps(TIMES_S, BLINKS_S, 0.06) + noise(len(TIMES_S), 0.02)
    passed = signal.lfilter(*signal.butter(2, 20, "highpass", fs=1000), brow)
    assert "high-pass" in last_row(1000, 60, emg_corrugator=passed).reason("blink_rate_per_min")
