"""The last seconds of each channel, and whether it can be trusted now."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats

_MAX_PIECES = 64


@dataclass(frozen=True)
class Look:
    name: str
    span_s: float = 8.0
    least_range: float = 0.0  # of the plot, so that a steady signal's noise is not blown up
    decimals: int | None = None  # of the reading; None where one sample says nothing
    silent_after_s: float = 3.0


LOOKS = {
    "ecg": Look("ECG"),
    "icg": Look("Impedance"),
    "pcg": Look("Heart sound"),
    "ppg": Look("Pulse wave"),
    "hr": Look("Heart rate", 60, 10, 0, silent_after_s=10),
    "ibi": Look("Beat interval", 60, 100, 0, silent_after_s=10),
    "eda": Look("Skin conductance", 60, 0.1, 2),
    "temp": Look("Temperature", 60, 0.5, 1),
    "resp": Look("Breathing", 30),
    "emg_corrugator": Look("Corrugator"),
    "emg_zygomaticus": Look("Zygomaticus"),
    "emg_trapezius": Look("Trapezius"),
    **{f"acc_{axis}": Look(f"Movement {axis}", least_range=0.5) for axis in "xyz"},
}
LOOKS |= {channel: Look(channel) for channel in CHANNELS if channel not in LOOKS}


class Trace:
    def __init__(self, look: Look) -> None:
        self.look = look
        self._pieces: list[tuple[Floats, Floats]] = []
        self._received_s = -np.inf

    def push(self, times_s: Floats, values: Floats, now_s: float) -> None:
        if self._pieces and times_s[0] < self._pieces[-1][0][-1]:
            self._pieces.clear()  # the source began again
        self._pieces.append((times_s, values))
        self._received_s = now_s
        if len(self._pieces) > _MAX_PIECES:
            self.samples()

    def samples(self) -> tuple[Floats, Floats]:
        """Those within the span; older ones are forgotten."""
        times_s, values = (np.concatenate(part) for part in zip(*self._pieces, strict=True))
        first = np.searchsorted(times_s[:-1], times_s[-1] - self.look.span_s)
        self._pieces = [(times_s[first:], values[first:])]
        return self._pieces[0]

    def rate_hz(self) -> float | None:
        times_s = self.samples()[0]
        span_s = float(times_s[-1] - times_s[0])
        return (len(times_s) - 1) / span_s if span_s > 0 else None

    def silence(self, now_s: float) -> str:
        """In words; empty while samples are arriving."""
        silent_s = now_s - self._received_s
        return f"no data for {silent_s:.0f} s" if silent_s > self.look.silent_after_s else ""


class Traces:
    def __init__(self) -> None:
        self.by_channel: dict[str, Trace] = {}

    def push(self, channel: str, times_s: Floats, values: Floats, now_s: float) -> None:
        if len(times_s):
            self.by_channel.setdefault(channel, Trace(LOOKS[channel])).push(times_s, values, now_s)

    def faults(self, judged: Mapping[str, str], now_s: float) -> dict[str, str | None]:
        """Per channel: its fault, empty text for fresh and good, or None if nobody judges it.

        A channel that never came is listed if it has a fault, since then it was expected.
        """
        silences = {channel: trace.silence(now_s) for channel, trace in self.by_channel.items()}
        return {
            channel: silences.get(channel) or judged.get(channel)
            for channel in LOOKS
            if channel in silences or judged.get(channel)
        }
