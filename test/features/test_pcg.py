"""Heart sound, against the textbook wavelet cascade."""

import numpy as np
import pytest
from scipy import io, signal

from affect_teleop.features.engine import FeatureEngine
from support.features import bumps, last_row, noise, seconds

# The published db4 decomposition high-pass, to four places.
HIGH_PASS = np.array([-0.2304, 0.7148, -0.6309, -0.0280, 0.1870, 0.0308, -0.0329, -0.0106])


def heart(times_s):
    first = bumps(times_s, np.arange(0.3, times_s[-1], 0.83), 0.02) * np.sin(220 * times_s)
    second = bumps(times_s, np.arange(0.6, times_s[-1], 0.83), 0.012) * np.sin(480 * times_s)
    return first + second + noise(len(times_s), 0.002)


def details(values):
    """The textbook cascade of filtering and halving."""
    low_pass = HIGH_PASS[::-1] * (-1.0) ** np.arange(8)
    for level in range(1, 6):
        yield level, np.convolve(values, HIGH_PASS)[1::2]
        values = np.convolve(values, low_pass)[1::2]


@pytest.mark.parametrize("rate_hz", [500, 800, 1000, 2000, 2048])
def test_levels_match_the_wavelet_cascade_at_any_rate(rate_hz):
    row = last_row(rate_hz, 30, pcg=2.5 + heart(seconds(30, rate_hz)))
    for level, detail in list(details(heart(seconds(30, 1000))))[2:]:
        assert row[f"pcg_d{level}_sd_au"] == pytest.approx(detail.std(), rel=0.05)
        assert row[f"pcg_d{level}_mean_au"] == pytest.approx(np.abs(detail).mean(), rel=0.07)


def test_real_heart_sounds_pass_the_quality_rules(data):
    examples = io.loadmat(data / "signals/pcg/example_data.mat", simplify_cells=True)
    long_enough = [x for x in examples["example_data"]["example_audio_data"] if len(x) > 10_000]
    assert len(long_enough) >= 3
    for sound in long_enough:
        whole = sound[: len(sound) // 1000 * 1000]
        row = last_row(1000, len(whole) // 1000, pcg=whole)
        assert row["pcg_d4_sd_au"] == pytest.approx(dict(details(whole))[4].std(), rel=0.1)


def test_noise_in_the_hearts_own_band_is_not_taken_for_it():
    rumble = signal.lfilter(*signal.butter(2, 80, fs=1000), noise(30_000))
    assert last_row(1000, 20, pcg=rumble).reason("pcg_d4_sd_au") == "pcg: only noise"


def test_the_robots_own_speech_is_left_out():
    times_s = seconds(40, 1000)
    voice = 0.5 * np.sin(2 * np.pi * 90 * times_s) * ((times_s > 20.5) & (times_s < 23.5))
    engine = FeatureEngine([10, 30], features=["pcg_d3_sd_au"])
    engine.push("pcg", times_s, heart(times_s) + voice)
    engine.push("speech", [20.5], [3.0])
    table = engine.advance(40)
    assert table.reason(25, 0, 0) == "pcg: the robot is speaking"
    assert table.values[-1, 1] == pytest.approx(table.values[15, 0], rel=0.05)
