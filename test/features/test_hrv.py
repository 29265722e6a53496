"""Interval statistics, through a device's own stream of intervals."""

import numpy as np
import pytest
from scipy import interpolate, signal

from affect_teleop.features.settings import FeatureSettings
from support.features import LastRow, noise, stamped


def beats(interval_ms, duration_s=300):
    times_s = [0.0]
    while times_s[-1] < duration_s:
        times_s.append(times_s[-1] + interval_ms(times_s[-1]) / 1000)
    return np.array(times_s[1:]), 1000 * np.diff(times_s)


def two_sines(time_s):
    return 800 + 30 * np.sin(2 * np.pi * 0.1 * time_s) + 20 * np.sin(2 * np.pi * 0.25 * time_s)


def test_band_powers_are_absolute_and_match_known_sines():
    row = LastRow(stamped(ibi=beats(two_sines)), 180)
    assert row["rr_sym_power_ms2"] == pytest.approx(30**2 / 2, rel=0.02)
    assert row["rr_para_power_ms2"] == pytest.approx(20**2 / 2, rel=0.02)
    assert row["rr_ibi_sd_ms"] == pytest.approx(np.sqrt(450 + 200), rel=0.02)


def test_a_minute_gives_the_high_band_and_names_what_the_low_one_needs():
    row = LastRow(stamped(ibi=beats(two_sines)), 60)
    assert np.nanmax(np.abs(row.table.column("rr_para_power_ms2")[60:] - 200)) < 8
    assert np.isfinite(row.table.column("rr_para_power_ms2")[60:]).all()
    assert row.reason("rr_sym_power_ms2") == "ibi: needs a window of 120 s"


def test_band_powers_of_random_intervals_match_scipys_welch():
    intervals_ms = 800 + noise(760, 25)
    times_s = intervals_ms.cumsum() / 1000
    even = interpolate.CubicSpline(times_s, intervals_ms)(np.arange(5, times_s[-1], 0.25))
    hz, density = signal.welch(even, 4, nperseg=256, noverlap=224, detrend="linear")
    row = LastRow(stamped(ibi=(times_s, intervals_ms)), 600)
    for name, low, high in (("sym", 0.04, 0.15), ("para", 0.15, 0.4)):
        expected = density[(low <= hz) & (hz < high)].sum() * hz[1]
        assert row[f"rr_{name}_power_ms2"] == pytest.approx(expected, rel=0.03)


def test_no_difference_is_taken_across_a_lost_or_rejected_beat():
    # Steps are 2 ms, but 122 ms across the lost beat and back across the rejected one.
    intervals_ms = np.repeat([800.0, 920.0, 800.0], 40) + np.tile([0, 2], 60)
    intervals_ms[80] = 1700
    kept = np.arange(120) != 40
    row = LastRow(stamped(ibi=(intervals_ms.cumsum()[kept] / 1000, intervals_ms[kept])), 100)
    assert row["rr_rmssd_ms"] == pytest.approx(2)
    assert row["rr_ibi_mean_ms"] == pytest.approx(841, abs=2)


def test_intervals_that_arrive_in_bursts_are_still_neighbours():
    times_s, intervals_ms = beats(two_sines)
    exact, late = (
        LastRow(stamped(ibi=(t, intervals_ms)), 180) for t in (times_s, np.ceil(times_s))
    )
    for name in ("rr_rmssd_ms", "rr_para_power_ms2"):
        assert late[name] == pytest.approx(exact[name], rel=0.02)


@pytest.mark.parametrize(
    ("intervals_ms", "reason"),
    [
        (np.full(100, 800.0), "ibi: flat"),
        (np.zeros(100), "ibi: not a plausible interval"),
        (np.random.default_rng(0).uniform(350, 1900, 100), "ibi: too few regular beats"),
    ],
)
def test_a_broken_stream_gives_a_reason(intervals_ms, reason):
    row = LastRow(stamped(ibi=(0.8 * np.arange(100), intervals_ms)), 30)
    assert row.reason("rr_ibi_mean_ms") == reason


def test_a_lone_interval_gives_no_power_however_little_coverage_is_asked_for():
    lone = stamped(ibi=(np.array([10.0, 90.0]), np.array([800.0, 810.0])))
    row = LastRow(lone, 60, settings=FeatureSettings(min_coverage=0.01))
    assert np.isnan(row["rr_para_power_ms2"])
