"""Which class computes the features that name each processor."""

from collections.abc import Callable
from functools import partial

from affect_teleop.features.ecg import Ecg
from affect_teleop.features.eda import Skin
from affect_teleop.features.emg import Blinks, Muscle
from affect_teleop.features.hrv import DeviceIntervals
from affect_teleop.features.icg import Ejections, Icg
from affect_teleop.features.levels import HeartRate, Temperature
from affect_teleop.features.motion import Motion
from affect_teleop.features.pcg import HeartSound, Speech
from affect_teleop.features.ppg import Pulses, PulseSpectrum, Transit
from affect_teleop.features.processor import Context, Processor
from affect_teleop.features.resp import Breathing
from affect_teleop.features.wear import Wear

PROCESSORS: dict[str, Callable[[Context], Processor]] = {
    "ecg": Ecg,
    "icg": Icg,
    "ejections": Ejections,
    "transit": Transit,
    "ppg": PulseSpectrum,
    "pulses": Pulses,
    "eda": Skin,
    "pcg": HeartSound,
    "speech": Speech,
    "emg_corrugator": partial(Muscle, site="corrugator"),
    "emg_zygomaticus": partial(Muscle, site="zygomaticus"),
    "emg_trapezius": partial(Muscle, site="trapezius"),
    "blinks": Blinks,
    "temp": Temperature,
    "hr": HeartRate,
    "ibi": DeviceIntervals,
    "resp": Breathing,
    "acc": Motion,
    "wear": Wear,
}
