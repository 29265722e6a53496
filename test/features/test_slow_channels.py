"""Temperature, a device's heart rate, and breathing."""

import numpy as np
import pytest

from affect_teleop.features.api import compute_features, from_arrays
from support.features import last_row, noise, seconds


def test_temperature_statistics_match_numpy():
    temp = 31 + seconds(100, 1) / 200 + noise(100, 0.05)
    row = last_row(1, 60, temp=temp)
    slope = np.polyfit(np.arange(60) / 60, temp[-60:], 1)[0]
    assert row["temp_mean_degc"] == pytest.approx(temp[-60:].mean())
    assert row["temp_sd_degc"] == pytest.approx(temp[-60:].std(ddof=1))
    assert row["temp_slope_degc_per_min"] == pytest.approx(slope)


def test_a_few_dropouts_do_not_lower_the_heart_rate_and_many_make_it_missing():
    count = np.arange(60)
    assert last_row(1, 30, hr=np.where(count % 10, 72, 0))["hr_mean_bpm"] == 72
    broken = last_row(1, 30, hr=np.where(count % 10 < 7, 72, 0))
    assert broken.reason("hr_mean_bpm") == "hr: not a plausible heart rate"


@pytest.mark.parametrize("per_min", [6, 14, 35])
def test_breathing_rate(per_min):
    times_s = seconds(150, 31)
    belt = 9 + np.sin(2 * np.pi * per_min / 60 * times_s) + noise(len(times_s), 0.05)
    row = last_row(31, 120, resp=belt)
    assert row["resp_rate_per_min"] == pytest.approx(per_min, rel=0.02)
    assert row["resp_crossing_rate_per_min"] == pytest.approx(per_min, abs=0.3)


def test_a_heart_rate_that_leaps_every_second_is_noise():
    leaping = np.random.default_rng(0).uniform(40, 140, 60)
    assert last_row(1, 30, hr=leaping).reason("hr_mean_bpm") == "hr: only noise"


@pytest.mark.parametrize("sd_bpm", [7, 12])
def test_moderate_noise_is_no_heart_rate(sd_bpm):
    table = compute_features(from_arrays(1, hr=80 + noise(900, sd_bpm)), [10])
    assert np.isfinite(table.values).mean() < 0.15


@pytest.mark.parametrize("breath_s", [3, 4, 6, 10])
def test_a_heart_rate_that_swings_far_with_the_breath_is_kept(breath_s):
    swinging = 70 + 9 * np.sin(2 * np.pi * np.arange(120) / breath_s) + noise(120, 2)
    assert last_row(1, 60, hr=swinging)["hr_mean_bpm"] == pytest.approx(70, abs=1)


def test_a_device_that_repeats_its_last_heart_rate_is_flat():
    held = np.append(70 + noise(60), np.full(100, 72))
    assert last_row(1, 10, hr=held).reason("hr_mean_bpm") == "hr: flat"
