"""Faults of real sensors, laid over the synthetic operator's signals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals.recording import Floats

MAINS_HZ = 50.0
_MOTION_HZ = np.array([0.7, 1.3, 2.3, 3.7, 5.9, 8.3, 12.7])


def _motion(times_s: Floats, values: Floats, swing: float) -> Floats:
    return np.asarray(values + swing * np.sin(2 * np.pi * np.outer(times_s, _MOTION_HZ)).sum(1))


def _hum(times_s: Floats, values: Floats, swing: float) -> Floats:
    return values + swing * np.sin(2 * np.pi * MAINS_HZ * times_s)


_KINDS: dict[str, Callable[[Floats, Floats, float], Floats]] = {
    "lead_off": lambda times_s, values, swing: np.zeros_like(values),
    "motion": _motion,
    "mains_hum": _hum,
    # Far too much gain, into a converter whose limits are twice the channel's swing.
    "clipping": lambda times_s, values, swing: np.clip(30 * values, -2 * swing, 2 * swing),
}


@dataclass(frozen=True)
class Artefact:
    kind: str  # lead_off, motion, mains_hum or clipping
    start_s: float = 0.0
    end_s: float = np.inf
    channels: tuple[str, ...] = ()  # none means every channel

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise UserError(f"there is no artefact {self.kind!r}: choose from {', '.join(_KINDS)}")

    def spoil(self, channel: str, times_s: Floats, values: Floats, swing: float) -> Floats:
        if self.channels and channel not in self.channels:
            return values
        is_spoilt = (times_s >= self.start_s) & (times_s < self.end_s)
        return np.where(is_spoilt, _KINDS[self.kind](times_s, values, swing), values)
