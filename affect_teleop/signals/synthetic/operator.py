"""A seeded synthetic operator, whose signals follow a scripted engagement curve.

Faults of real sensors, laid over the synthetic operator's signals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals.recording import Floats, Recording, Signal
from affect_teleop.signals.synthetic.body import Body
from affect_teleop.signals.synthetic.waves import SENSORS, Stretch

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


WEARABLE_CHANNELS = ("ppg", "eda", "temp", "hr", "ibi", "acc_x", "acc_y", "acc_z")
LAB_CHANNELS = (
    *("ecg", "icg", "ppg", "pcg", "eda", "temp"),
    *("emg_corrugator", "emg_zygomaticus", "emg_trapezius"),
)
LAB_RATE_HZ = 1000
BASELINE_S = (0.0, 180.0)
REST_INDEX = 2.0

Curve = Callable[[Floats], Floats]
Samples = tuple[Floats, Floats]

_CHANNELS = (*SENSORS, "ibi")
_INTERVAL_SWING_MS = 200.0
_DEMO_ENDS_S = np.array([25.0, 50.0, 85.0, 150.0])
_DEMO_INDICES = np.array([8.0, 5.0, 2.0, 8.0])


def demo_curve(times_s: Floats) -> Floats:
    """Rest through the baseline; then high, medium, low and high engagement, over and over."""
    since_s = np.asarray(times_s) - BASELINE_S[1]
    stage = np.searchsorted(_DEMO_ENDS_S[:-1], since_s % _DEMO_ENDS_S[-1], side="right")
    return np.where(since_s < 0, REST_INDEX, _DEMO_INDICES[stage])


class SyntheticOperator:
    """An endless source of signals with known truth. Each seed is another person.

    Channels come at a wristband's rates, unless one of them needs a laboratory: then all nine
    laboratory channels come at `lab_rate_hz`. Signals are made a whole second at a time, so they
    do not depend on how they are read, and a new `engagement` acts from the next second.
    """

    def __init__(
        self,
        seed: int = 0,
        engagement: Curve = demo_curve,
        channels: Sequence[str] = WEARABLE_CHANNELS,
        artefacts: Sequence[Artefact] = (),
        *,
        lab_rate_hz: int = LAB_RATE_HZ,
    ) -> None:
        if unknown := [name for name in channels if name not in _CHANNELS]:
            raise UserError(
                f"the synthetic operator has no {unknown[0]!r}: choose from {', '.join(_CHANNELS)}"
            )
        self.engagement = engagement
        self.rates_hz = _rates_hz(channels, lab_rate_hz)
        self._artefacts = artefacts
        self._body = Body(np.random.default_rng(seed), (self._engagement_at(0) - 1) / 8)
        self.truth = self._body.truth
        # A generator each, so that a channel is the same whichever others are asked for.
        self._randoms = {
            name: np.random.default_rng([seed, 1 + _CHANNELS.index(name)]) for name in channels
        }
        self._unread = {name: (np.empty(0), np.empty(0)) for name in channels}
        self._made_s = 0

    def read(self, until_s: float) -> dict[str, Samples]:
        """Each channel's times and values before `until_s` that no earlier call has given."""
        seconds = [self._unread.copy()]
        while self._made_s < until_s:
            seconds.append(self._next_second())
        samples = {}
        for name in self._unread:
            times_s, values = np.concatenate([second[name] for second in seconds], axis=1)
            count = np.searchsorted(times_s, until_s)
            samples[name] = times_s[:count], values[:count]
            self._unread[name] = times_s[count:], values[count:]
        return samples

    def record(self, until_s: float) -> Recording:
        """The same as `read`, as a recording."""
        signals = {
            name: Signal(values, rate_hz, float(times_s[0]), None if rate_hz else times_s)
            for name, (times_s, values) in self.read(until_s).items()
            for rate_hz in [self.rates_hz[name]]
            if len(times_s)
        }
        baseline_s = BASELINE_S if self.engagement is demo_curve else None
        return Recording("synthetic operator", signals, is_synthetic=True, baseline_s=baseline_s)

    def _engagement_at(self, time_s: float) -> float:
        return float(np.clip(self.engagement(np.array([time_s], float)), 1, 9).item())

    def _next_second(self) -> dict[str, Samples]:
        body, start_s = self._body, self._made_s
        self._made_s += 1
        before, slow_before = body.arousal, body.slow_arousal
        body.live(start_s, self._made_s, self._engagement_at(start_s))
        samples = {}
        for name, rate_hz in self.rates_hz.items():
            if rate_hz is None:
                (times_s, values), swing = self._intervals(start_s), _INTERVAL_SWING_MS
            else:
                times_s = np.arange(start_s * rate_hz, self._made_s * rate_hz) / rate_hz
                share = times_s - start_s
                arousal = before + (body.arousal - before) * share
                slow_arousal = slow_before + (body.slow_arousal - slow_before) * share
                stretch = Stretch(body, times_s, arousal, slow_arousal, self._randoms[name])
                values, swing = SENSORS[name].show(stretch), SENSORS[name].swing
            for artefact in self._artefacts:
                values = artefact.spoil(name, times_s, values, swing)
            samples[name] = times_s, values
        return samples

    def _intervals(self, start_s: float) -> Samples:
        beats = self.truth.beats
        latest = (beats[index] for index in range(-min(len(beats), 8), 0))
        rows = [
            (beat.pulse_s, 1000 * beat.interval_s)
            for beat in latest
            if start_s <= beat.pulse_s < start_s + 1
        ]
        times_s, intervals_ms = np.reshape(rows, (-1, 2)).T
        return times_s, intervals_ms


def _rates_hz(channels: Sequence[str], lab_rate_hz: int) -> dict[str, float | None]:
    wearable = {name: SENSORS[name].wearable_rate_hz for name in channels if name in SENSORS}
    lab = LAB_CHANNELS if None in wearable.values() else ()
    return {name: float(lab_rate_hz) if name in lab else wearable.get(name) for name in channels}


def synthetic_recording(
    duration_s: float,
    seed: int = 0,
    engagement: Curve = demo_curve,
    channels: Sequence[str] = WEARABLE_CHANNELS,
    artefacts: Sequence[Artefact] = (),
) -> Recording:
    return SyntheticOperator(seed, engagement, channels, artefacts).record(duration_s)
