"""Which class computes the features that name each processor."""

from collections.abc import Callable
from functools import partial

from affect_teleop.features.channels.blinks import Blinks
from affect_teleop.features.channels.breathing import Breathing
from affect_teleop.features.channels.device_intervals import DeviceIntervals
from affect_teleop.features.channels.ecg import Ecg
from affect_teleop.features.channels.ejections import Ejections
from affect_teleop.features.channels.heart_sound import HeartSound
from affect_teleop.features.channels.icg import Icg
from affect_teleop.features.channels.levels import HeartRate, Temperature
from affect_teleop.features.channels.motion import Motion
from affect_teleop.features.channels.muscle import Muscle
from affect_teleop.features.channels.pulse_wave import PulseSpectrum
from affect_teleop.features.channels.pulses import Pulses
from affect_teleop.features.channels.skin import Skin
from affect_teleop.features.channels.speech import Speech
from affect_teleop.features.channels.transit import Transit
from affect_teleop.features.channels.wear import Wear
from affect_teleop.features.processor import Context, Processor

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
