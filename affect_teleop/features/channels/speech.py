"""When the robot speaks, told as a channel: each sample is a start time and a length in seconds."""

import numpy as np

from affect_teleop.features.blocks import Flags
from affect_teleop.features.ledger import Windows
from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.signals.recording import Floats


class Speech(Processor):
    channels = ("speech",)

    def __init__(self, context: Context) -> None:
        self._until_s = -np.inf
        self.is_heard: Flags | None = None  # per second of the latest tick

    def take(self, tick: Tick) -> None:
        spoken = tick.arrivals["speech"]
        ends_s = np.maximum.accumulate(np.append(self._until_s, spoken.times_s + spoken.values))
        seconds = np.arange(tick.first, tick.stop)
        self.is_heard = ends_s[spoken.times_s.searchsorted(seconds + 1)] > seconds
        self._until_s = ends_s[-1]

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return {}
