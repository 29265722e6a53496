"""A band that is not worn gives no features, and one that is worn keeps them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affect_teleop.features.api import compute_features
from affect_teleop.features.engine import FeatureEngine
from affect_teleop.features.table import joined
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.synthetic import synthetic_recording
from support.features import LastRow, noise
from support.models import changed

BAND = ("eda", "ppg", "hr", "ibi", "temp", "acc_x", "acc_y", "acc_z")
ONE_OF_EACH = (
    *("ppg_spectral_rate_bpm", "ppg_ibi_mean_ms", "hr_mean_bpm", "rr_ibi_mean_ms"),
    *("temp_mean_degc", "acc_motion_g"),
)
WAVES_WITHOUT_A_PULSE = {
    "dark": lambda t: noise(len(t), 0.3),
    "flat": lambda t: 0 * t,
    "loud hiss": lambda t: np.convolve(noise(len(t), 5), np.hanning(16), "same"),
    "lamp": lambda t: 30 * np.sin(2 * np.pi * 1.3 * t) + noise(len(t)),
    "blinking light": lambda t: 30 * np.sign(np.sin(2 * np.pi * 1.3 * t)) + noise(len(t)),
    "nothing": lambda t: np.nan * t,
}


def without_skin(recording, from_s=0):
    return changed(recording, ["eda"], lambda t, v: np.where(t < from_s, v, 0.0))


def removed(recording, wave, from_s, until_s=np.inf):
    def in_between(other):
        return lambda t, v: np.where((t < from_s) | (t >= until_s), v, other(t))

    recording = changed(recording, ["eda"], in_between(np.zeros_like))
    return changed(recording, ["ppg"], in_between(WAVES_WITHOUT_A_PULSE[wave]))


@pytest.fixture(scope="module")
def band():
    return synthetic_recording(200, seed=2, channels=BAND)


@pytest.mark.parametrize("wave", WAVES_WITHOUT_A_PULSE)
def test_no_channel_of_a_band_that_was_taken_off_gives_a_number(band, wave):
    table = compute_features(removed(band, wave, 100), [10], features=ONE_OF_EACH)
    assert np.isfinite(table.values[60:100]).all()
    assert np.isnan(table.values[130:]).all()
    assert table.reason(-1, 0, ONE_OF_EACH.index("hr_mean_bpm")).startswith("hr: not worn")


def test_a_model_of_heart_rate_alone_is_protected_too(band):
    engine = FeatureEngine([10], features=["hr_mean_bpm"])
    for name, signal in removed(band, "dark", 100).signals.items():
        engine.push(name, *signal.between(0, 104))
    assert np.isnan(engine.advance(104).values[-1, 0, 0])
    assert engine.quality()["hr"].startswith("not worn")


def test_dry_skin_with_a_pulse_is_worn_until_the_wave_dies(band):
    recording = without_skin(removed(band, "dark", 100))
    table = compute_features(recording, [10], features=ONE_OF_EACH)
    assert np.isfinite(table.values[60:100]).all()
    assert np.isnan(table.values[104:]).all()


def test_a_band_that_is_put_back_on_is_read_again(band):
    table = compute_features(removed(band, "dark", 60, 120), [10], features=ONE_OF_EACH)
    assert np.isnan(table.values[110]).all()
    assert np.isfinite(table.values[170:]).all()


def test_a_chest_strap_beside_a_loose_skin_electrode_is_believed():
    strap = synthetic_recording(100, channels=("eda", "hr", "ibi"))
    row = LastRow(without_skin(strap), 30)
    assert row["hr_mean_bpm"] == pytest.approx(60_000 / row["rr_ibi_mean_ms"], abs=2)


def test_an_ecg_beside_a_band_on_the_desk_is_believed():
    both = synthetic_recording(60, channels=("eda", "ppg", "ecg"))
    row = LastRow(removed(both, "lamp", 0), 30)
    assert row["ecg_ibi_mean_ms"] == LastRow(both, 30)["ecg_ibi_mean_ms"]
    assert "not worn" in row.reason("ppg_spectral_rate_bpm")


def test_an_emotibit_on_the_desk_has_no_rate(data):
    recording = read_recording(data / "field" / "emotibit_on_the_desk")
    assert np.isnan(compute_features(recording, [60], 5).values).all()


def test_typing_with_dry_skin_is_not_taken_for_an_empty_desk(data):
    """Typing hides this person's pulse for minutes on end, and their skin reads as air does."""
    (path,) = (data / "signals" / "wrist_pulse" / "recordings").glob("T066*")
    table = compute_features(read_recording(path), [10], features=["eda_log_mean", "hr_mean_bpm"])
    is_known = np.isfinite(table.values[700:5500, 0]).mean(axis=0)
    assert is_known[0] == 0
    assert is_known[1] > 0.98


@settings(max_examples=8)
@given(st.sets(st.floats(0.1, 199), max_size=40))
def test_any_chunking_gives_the_same_reasons(band, stops_s):
    recording = without_skin(removed(band, "loud hiss", 70, 150), from_s=20)
    times_s, wave = recording.signals["ppg"].between(30, 200)  # it starts after the skin is lost
    late_wave = replace(recording.signals["ppg"], values=wave, start_s=times_s[0])
    recording = replace(recording, signals=recording.signals | {"ppg": late_wave})
    engine, tables, from_s = FeatureEngine([10], features=ONE_OF_EACH), [], 0
    for stop_s in [*sorted(stops_s), 200]:
        for name, signal in recording.signals.items():
            engine.push(name, *signal.between(from_s, stop_s))
        tables.append(engine.advance(stop_s))
        from_s = stop_s
    whole = compute_features(recording, [10], features=ONE_OF_EACH)
    assert np.isfinite(whole.column("hr_mean_bpm")[[25, 35, 65, 145]]).tolist() == [1, 0, 1, 0]
    np.testing.assert_array_equal(joined(tables).values, whole.values)
