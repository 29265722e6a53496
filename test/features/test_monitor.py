import numpy as np

from affect_teleop.features.monitor import QualityMonitor
from affect_teleop.signals.synthetic import LAB_CHANNELS, SyntheticOperator


def test_each_channel_is_judged_alone_and_only_once_it_has_had_time():
    operator, watch = SyntheticOperator(1, channels=LAB_CHANNELS), QualityMonitor()
    for tenth in range(1, 120):
        for channel, (times_s, values) in operator.read(tenth / 10).items():
            is_loose = channel == "emg_trapezius" and tenth > 90
            lag_s = 100 * (channel == "eda")
            watch.push(channel, times_s + lag_s, np.zeros_like(values) if is_loose else values)
        assert tenth > 30 or not watch.reasons
    assert watch.reasons == dict.fromkeys(LAB_CHANNELS, "") | {"emg_trapezius": "flat"}
