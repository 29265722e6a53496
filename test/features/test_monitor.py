"""The quality monitor of the console, the calibration and `doctor`."""

import numpy as np
import pytest

from affect_teleop.features.monitor import QualityMonitor
from affect_teleop.signals.synthetic import LAB_CHANNELS, SyntheticOperator
from support.features import noise, ppg_wave, seconds


def test_each_channel_is_checked_alone_and_only_once_it_has_had_time():
    operator, monitor = SyntheticOperator(1, channels=LAB_CHANNELS), QualityMonitor()
    for half in range(1, 24):
        for channel, (times_s, values) in operator.read(half / 2).items():
            is_loose = channel == "emg_trapezius" and half > 18
            lag_s = 100 * (channel == "eda")
            monitor.push(channel, times_s + lag_s, np.zeros_like(values) if is_loose else values)
        assert half > 6 or not monitor.reasons
    assert monitor.reasons == dict.fromkeys(LAB_CHANNELS, "") | {"emg_trapezius": "flat"}


@pytest.fixture(scope="module")
def wristband():
    """A monitor after 20 s on one clock. The skin conductance falls silent for the last three."""
    slow_s, fast_s = seconds(20, 4), seconds(20, 32)
    signals = {
        "eda": (slow_s[:68], 3 + noise(68, 0.001)),
        "temp": (slow_s, np.full(80, 33.0)),
        "ppg": (fast_s, ppg_wave(fast_s)),
        "ibi": (np.arange(1, 25) * 0.8, 800 + noise(24, 10)),
    }
    monitor = QualityMonitor()
    for second in range(20):
        batch = {
            name: (t[t // 1 == second], v[t // 1 == second]) for name, (t, v) in signals.items()
        }
        monitor.update(batch, second + 1)
    return monitor


def test_on_one_clock_silence_is_noticed(wristband):
    assert wristband.reasons == {"eda": "no samples", "temp": "", "ppg": "", "ibi": ""}
    assert wristband.usable_channels() == ["ppg", "ibi"]


def test_the_usual_reason_overlooks_a_short_loss(wristband):
    assert wristband.usual_reasons() == dict.fromkeys(["eda", "temp", "ppg", "ibi"], "")


def test_rates_are_measured_and_say_which_features_are_lacking(wristband):
    assert [wristband.rate_hz(name) for name in ("ppg", "ibi", "ecg")] == [32, None, None]
    assert wristband.lacking_features() == {"ppg at 64 Hz": ["ppg_ibi_sd_ms", "ppg_rmssd_ms"]}
    assert wristband.lacking_features(["ecg_rmssd_ms", "eda_log_sd"]) == {"ecg": ["ecg_rmssd_ms"]}
