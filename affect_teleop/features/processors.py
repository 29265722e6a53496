"""Which class computes the features that name each processor."""

from collections.abc import Callable

from affect_teleop.features.channels.breathing import Breathing
from affect_teleop.features.channels.device_intervals import DeviceIntervals
from affect_teleop.features.channels.levels import HeartRate, Temperature
from affect_teleop.features.channels.motion import Motion
from affect_teleop.features.channels.pulse_wave import PulseSpectrum
from affect_teleop.features.channels.pulses import Pulses
from affect_teleop.features.channels.skin import Skin
from affect_teleop.features.processor import Context, Processor

PROCESSORS: dict[str, Callable[[Context], Processor]] = {
    "ppg": PulseSpectrum,
    "pulses": Pulses,
    "eda": Skin,
    "temp": Temperature,
    "hr": HeartRate,
    "ibi": DeviceIntervals,
    "resp": Breathing,
    "acc": Motion,
}
