"""A bad signal gives missing features with a reason, never plausible numbers."""

from functools import cache

import numpy as np
import pytest
from scipy import signal

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.features.catalog import features_of
from affect_teleop.features.detections import find_events
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.signals.synthetic import synthetic_recording
from support.features import LastRow, noise, seconds, streamed

WAVES = ["ecg", "icg", "ppg", "pcg", "emg_corrugator", "emg_trapezius", "resp"]
TIMES_S = seconds(130, 1000)


@cache
def clean(channel):
    recorded = synthetic_recording(130, seed=1, channels=[channel]).signals[channel]
    return np.interp(TIMES_S, *recorded.between(0, 130))


def assert_all_missing(channel, values, reason="", rate_hz=1000):
    table = compute_features(from_arrays(rate_hz, **{channel: values}), [60], 10)
    assert table.features == features_of([channel])
    for place, name in enumerate(table.features):
        assert np.isnan(table.values[-1, 0, place]), name
        assert table.reason(-1, 0, place).startswith(f"{channel}: ")
    assert reason in table.reason(-1, 0, 0)


@pytest.mark.parametrize("channel", [*WAVES, "eda"])
def test_flat(channel):
    assert_all_missing(channel, np.full(len(TIMES_S), 0.7), "flat")


@pytest.mark.parametrize("channel", [*WAVES, "eda", "temp", "hr"])
def test_absent(channel):
    assert_all_missing(channel, np.full(len(TIMES_S), np.nan), "no samples")


@pytest.mark.parametrize("channel", WAVES)
def test_clipped(channel):
    limits = np.percentile(clean(channel), [35, 65])
    assert_all_missing(channel, np.clip(clean(channel), *limits), "clipped")


@pytest.mark.parametrize("channel", WAVES)
def test_mains_hum_alone(channel):
    assert_all_missing(channel, 0.3 * np.sin(100.05 * np.pi * TIMES_S) + noise(130_000, 0.003))


@pytest.mark.parametrize("channel", [*WAVES, "eda"])
@pytest.mark.parametrize("rate_hz", [32, 1000])
def test_white_noise(channel, rate_hz):
    sd = 0.5 if channel in ("eda", "ecg") and rate_hz > 100 else 0.2
    assert_all_missing(channel, 5 + noise(130 * rate_hz, sd), rate_hz=rate_hz)


@pytest.mark.parametrize("sd_mv", [0.03, 0.2])
@pytest.mark.parametrize("rate_hz", [500, 1000, 2048])
def test_a_muscle_that_gives_way_to_white_noise_is_unknown_within_seconds(rate_hz, sd_mv):
    muscle = synthetic_recording(60, channels=["emg_trapezius"]).signals["emg_trapezius"].values
    emg = np.append(signal.resample_poly(muscle, rate_hz, 1000), noise(60 * rate_hz, sd_mv))
    table = compute_features(from_arrays(rate_hz, emg_trapezius=emg), [5])
    assert np.isfinite(table.column("emg_trapezius_mean_uv")[5:60]).all()
    assert {table.reason(row, 0, 0) for row in range(72, 120)} == {"emg_trapezius: only noise"}


def test_hum_that_a_slow_converter_folds_down_is_no_pulse():
    assert_all_missing("ppg", np.sin(2 * np.pi * 59.97 * seconds(130, 64)), rate_hz=64)


def test_hum_that_slow_sampling_folds_down_is_no_skin_conductance():
    times_s = seconds(150, 4)
    hum_us = 5 + 0.3 * np.sin(2 * np.pi * 59.97 * times_s) + noise(len(times_s), 0.003)
    assert "hum" in LastRow(from_arrays(4, eda=hum_us), 10).reason("eda_log_rise_per_s")


@pytest.mark.parametrize("seed", range(3))
def test_a_loose_belt_that_wanders_gives_no_breaths(seed):
    assert_all_missing("resp", noise(130 * 32, seed=seed).cumsum(), "loose belt", rate_hz=32)


@pytest.mark.parametrize("seed", range(3))
def test_smooth_noise_and_drift_are_no_pulse(seed):
    white = noise(130 * 64, seed=seed)
    for values in (white.cumsum(), signal.lfilter(*signal.butter(2, 4, fs=64), white)):
        assert_all_missing("ppg", values, rate_hz=64)
        rejections = find_events(from_arrays(64, ppg=values), "pulses").rejections
        assert sum(r.until_s - r.from_s for r in rejections if r.reason == "no steady pulse") > 90


@pytest.mark.parametrize(
    ("channel", "level", "reason"),
    [("eda", 0.02, "off the skin"), ("eda", 900, "unit"), ("temp", 12, "not a skin temperature")],
)
def test_out_of_range(channel, level, reason):
    assert_all_missing(channel, level + noise(520, 0.001), reason, rate_hz=4)


@pytest.mark.parametrize("channel", ["pcg", "emg_trapezius", "ppg", "icg"])
@pytest.mark.parametrize("sign", [1, -1])
def test_slight_clipping(channel, sign):
    top = np.percentile(clean(channel), 94)
    assert_all_missing(channel, sign * np.minimum(clean(channel), top), "clipped")


@pytest.mark.parametrize("levels", [100, 256, 4096])
@pytest.mark.parametrize("channel", ["ppg", "pcg", "emg_trapezius", "resp", "icg"])
def test_the_level_peaks_of_a_coarse_converter_are_not_clipped(channel, levels):
    step = np.ptp(clean(channel)) / levels
    recording = from_arrays(1000, **{channel: step * np.round(clean(channel) / step)})
    assert np.isfinite(LastRow(recording, 60).table.values[-1]).all()


def test_slightly_clipped_breaths_have_a_rate_but_no_depth():
    top = np.percentile(clean("resp"), 90)
    recording = from_arrays(1000, resp=np.minimum(clean("resp"), top))
    row, whole = LastRow(recording, 60), LastRow(from_arrays(1000, resp=clean("resp")), 60)
    assert row.reason("resp_log_depth") == "resp: clipped"
    assert row["resp_rate_per_min"] == pytest.approx(whole["resp_rate_per_min"], rel=0.01)
    told = LastRow(recording, 60, settings=FeatureSettings(converter_limits=(f"resp=-9:{top}",)))
    assert told.reason("resp_rate_per_min") == "resp: clipped"


def test_skin_conductance_that_rises_into_the_amplifiers_limit():
    eda = np.minimum(20 + seconds(130, 8) / 20 + noise(1040, 0.002), 25)
    assert_all_missing("eda", eda, "clipped", rate_hz=8)
    live = streamed(FeatureEngine([60]), from_arrays(8, eda=eda), 130).column("eda_log_mean")
    whole = compute_features(from_arrays(8, eda=eda), [60]).column("eda_log_mean")
    np.testing.assert_array_equal(live, whole)


def test_skin_conductance_that_never_moved_fills_no_minute():
    assert np.isnan(compute_features(from_arrays(4, eda=np.full(360, 5.0)), [60]).values).all()


@pytest.mark.parametrize("rate_hz", [4, 250])
def test_noise_is_no_temperature(rate_hz):
    assert_all_missing("temp", 33 + noise(130 * rate_hz, 0.7), "only noise", rate_hz)


@pytest.mark.parametrize(("rate_hz", "sd_us"), [(1, 0.3), (4, 0.07)])
def test_moderate_noise_is_no_skin_conductance(rate_hz, sd_us):
    assert_all_missing("eda", 5 + noise(130 * rate_hz, sd_us), "only noise", rate_hz)


@pytest.mark.parametrize("count", [0, 1, 2, 70])
def test_next_to_no_samples(count):
    recording = from_arrays(64, **dict.fromkeys([*WAVES, "eda", "temp"], 1 + noise(count, 0.01)))
    assert np.isnan(compute_features(recording, [10]).values).all()
    assert len(find_events(recording, "pulses").times_s) == 0


@pytest.mark.parametrize("channel", ["ppg", "pcg", "emg_corrugator", "eda"])
def test_features_return_with_the_signal(channel):
    dead = np.where(TIMES_S < 50, 0, clean(channel))
    ours, expected = (
        LastRow(from_arrays(1000, **{channel: x}), 60) for x in (dead, clean(channel))
    )
    np.testing.assert_allclose(ours.table.values[-1], expected.table.values[-1], 0.05, 0.002)
