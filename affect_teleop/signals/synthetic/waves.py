"""What each sensor shows of the synthetic body, one second at a time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import NamedTuple, TypeVar

import numpy as np

from affect_teleop.signals.recording import Floats
from affect_teleop.signals.synthetic.body import (
    B_TO_C_S,
    Q_TO_R_S,
    Body,
    TrueBeat,
    TrueBlink,
    TrueResponse,
)

_Event = TypeVar("_Event", TrueBeat, TrueBlink, TrueResponse)

# Rows of centre (s), width (s) and height, for the P, Q, R, S and T waves.
_ECG_WAVES = np.array(
    [
        (-0.17, 0.022, 0.12),
        (-Q_TO_R_S, 0.006, -0.12),
        (0.0, 0.009, 1.0),
        (0.028, 0.008, -0.22),
        (0.24, 0.04, 0.25),
    ]
)
_RESPONSE_RISE_S = 1.5


@dataclass(frozen=True)
class BodySecond:
    """The body during one second, at the times at which one sensor samples it."""

    body: Body
    times_s: Floats
    arousal: Floats  # at each of those times
    slow_arousal: Floats
    random: np.random.Generator  # the sensor's own

    def noise(self, sd: float) -> Floats:
        """White noise with this standard deviation."""
        return self.random.normal(0, sd, len(self.times_s))

    def breath(self) -> Floats:
        """The movement of the chest, from -1 to 1."""
        return np.sin(2 * np.pi * self.body.breath_hz * self.times_s)

    def recent(self, events: deque[_Event], lasting_s: float) -> list[_Event]:
        """The events that still show in this second, if each lasts this long. Newest is first."""
        oldest_s = self.times_s[0] - lasting_s
        # The first field of every kind of event is its time.
        return list(takewhile(lambda event: event[0] > oldest_s, reversed(events)))

    def sum_of_waves(
        self, events: deque[_Event], lasting_s: float, wave: Callable[[_Event, Floats], Floats]
    ) -> Floats:
        """The sum of the waves of the recent events."""
        waves = (wave(event, self.times_s) for event in self.recent(events, lasting_s))
        return sum(waves, np.zeros(len(self.times_s)))


class SyntheticSensor(NamedTuple):
    """How one channel is made."""

    sample: Callable[[BodySecond], Floats]
    wearable_rate_hz: float | None  # None where only a laboratory has the channel
    swing: float  # the size of the wanted signal, which artefacts are scaled to


def _bump(offsets_s: Floats, width_s: float | Floats) -> Floats:
    """A Gaussian bell of height 1."""
    # The cap keeps exp away from denormal numbers, which are a hundred times slower.
    return np.asarray(np.exp(-np.minimum(0.5 * (offsets_s / width_s) ** 2, 50)))


def _ecg(second: BodySecond) -> Floats:
    centres_s, widths_s, heights = _ECG_WAVES.T

    def wave(beat: TrueBeat, times_s: Floats) -> Floats:
        return np.asarray(_bump(times_s[:, None] - beat.r_s - centres_s, widths_s) @ heights)

    beats = second.sum_of_waves(second.body.truth.beats, 0.6, wave)
    return second.body.r_height_mv * beats + 0.04 * second.breath() + second.noise(0.006)


def _icg(second: BodySecond) -> Floats:
    def wave(beat: TrueBeat, times_s: Floats) -> Floats:
        phase = (times_s - beat.b_s) / B_TO_C_S
        rise: Floats = np.sin(np.pi / 2 * np.clip(phase, 0, 1)) ** 2
        fall = _bump(np.maximum(phase - 1, 0), 0.7)
        atrial_wave = _bump(phase + 0.5, 0.25)
        valve_closing = _bump(phase - 4, 0.5)
        return 1.5 * rise * fall + 0.12 * atrial_wave - 0.55 * valve_closing

    beats = second.sum_of_waves(second.body.truth.beats, 0.7, wave)
    return beats + 0.05 * second.breath() + second.noise(0.01)


def _ppg(second: BodySecond) -> Floats:
    def wave(beat: TrueBeat, times_s: Floats) -> Floats:
        offsets_s = times_s - beat.pulse_s
        dicrotic_wave = 0.3 * _bump(offsets_s - 0.24, 0.08)
        return beat.pulse_height * (_bump(offsets_s, 0.07) + dicrotic_wave)

    beats = second.sum_of_waves(second.body.truth.beats, 1.2, wave)
    return beats - 15 + 2 * second.breath() + second.noise(0.2)


def _pcg(second: BodySecond) -> Floats:
    def sound(offsets_s: Floats, pitch_hz: float) -> Floats:
        return _bump(offsets_s, 0.015) * np.sin(2 * np.pi * pitch_hz * offsets_s)

    def wave(beat: TrueBeat, times_s: Floats) -> Floats:
        first_sound = sound(times_s - beat.r_s - 0.04, 40)
        second_sound = sound(times_s - beat.b_s - 0.28, 70)
        return first_sound + 0.6 * second_sound

    sounds = second.sum_of_waves(second.body.truth.beats, 0.6, wave)
    return sounds * (0.4 + 0.3 * second.arousal) + second.noise(0.01)


def _eda(second: BodySecond) -> Floats:
    def wave(response: TrueResponse, times_s: Floats) -> Floats:
        phase = (times_s - response.onset_s) / _RESPONSE_RISE_S
        rise: Floats = np.sin(np.pi / 2 * np.clip(phase, 0, 1)) ** 2
        fall: Floats = 1 / np.cosh(np.maximum(phase - 1, 0) / 1.5)
        return response.height_us * rise * fall

    responses = second.sum_of_waves(second.body.truth.responses, 25, wave)
    return second.body.skin_level_us + 2.5 * second.arousal + responses + second.noise(0.002)


def _temp(second: BodySecond) -> Floats:
    return second.body.skin_degc - 0.6 * second.slow_arousal + second.noise(0.005)


def _emg(second: BodySecond, *, tone: float, gain: float) -> Floats:
    # White noise is shaped to have its power near 100 Hz, as a muscle has.
    count = len(second.times_s)
    ratio = np.fft.rfftfreq(count, second.times_s[1] - second.times_s[0]) / 100
    activity = np.fft.irfft(np.fft.rfft(second.noise(1)) * ratio / (1 + ratio**3), count)
    level_mv = second.body.muscle_tone_mv * tone * (1 + gain * second.arousal)
    return np.asarray(level_mv * activity / activity.std())


def _corrugator(second: BodySecond) -> Floats:
    def wave(blink: TrueBlink, times_s: Floats) -> Floats:
        return blink.height_mv * _bump(times_s - blink.peak_s, 0.06)

    return _emg(second, tone=1, gain=2) + second.sum_of_waves(second.body.truth.blinks, 0.5, wave)


def _hr(second: BodySecond) -> Floats:
    intervals_s = [beat.interval_s for beat in second.recent(second.body.truth.beats, 2.5)]
    return np.full(len(second.times_s), 60 * len(intervals_s) / sum(intervals_s))


def _acc(second: BodySecond, *, gravity_g: float) -> Floats:
    return gravity_g + second.noise(0.004)


SENSORS = {
    "ecg": SyntheticSensor(_ecg, None, 1.0),
    "icg": SyntheticSensor(_icg, None, 1.5),
    "ppg": SyntheticSensor(_ppg, 64, 50.0),
    "pcg": SyntheticSensor(_pcg, None, 0.5),
    "eda": SyntheticSensor(_eda, 4, 2.0),
    "temp": SyntheticSensor(_temp, 4, 1.0),
    "emg_corrugator": SyntheticSensor(_corrugator, None, 0.05),
    "emg_zygomaticus": SyntheticSensor(partial(_emg, tone=1, gain=1), None, 0.05),
    "emg_trapezius": SyntheticSensor(partial(_emg, tone=3, gain=1.5), None, 0.1),
    "resp": SyntheticSensor(lambda second: second.breath() + second.noise(0.01), 32, 1.0),
    "hr": SyntheticSensor(_hr, 1, 20.0),
    "acc_x": SyntheticSensor(partial(_acc, gravity_g=0.0), 32, 0.3),
    "acc_y": SyntheticSensor(partial(_acc, gravity_g=0.6), 32, 0.3),
    "acc_z": SyntheticSensor(partial(_acc, gravity_g=0.8), 32, 0.3),
}
