"""What each sensor shows of the synthetic body, one stretch of time after another."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import NamedTuple, TypeVar

import numpy as np

from affect_teleop.signals.recording import Floats
from affect_teleop.signals.synthetic.body import B_TO_C_S, Q_TO_R_S, Beat, Blink, Body, Response

Event = TypeVar("Event", Beat, Blink, Response)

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
class Stretch:
    body: Body
    times_s: Floats
    arousal: Floats  # at each time
    slow_arousal: Floats
    random: np.random.Generator

    def noise(self, sd: float) -> Floats:
        return self.random.normal(0, sd, len(self.times_s))

    def breath(self) -> Floats:
        return np.sin(2 * np.pi * self.body.breath_hz * self.times_s)

    def recent(self, events: deque[Event], lasting_s: float) -> list[Event]:
        oldest_s = self.times_s[0] - lasting_s
        return list(takewhile(lambda event: event[0] > oldest_s, reversed(events)))

    def total(
        self, events: deque[Event], lasting_s: float, wave: Callable[[Event, Floats], Floats]
    ) -> Floats:
        waves = (wave(event, self.times_s) for event in self.recent(events, lasting_s))
        return sum(waves, np.zeros(len(self.times_s)))


class Sensor(NamedTuple):
    show: Callable[[Stretch], Floats]
    wearable_rate_hz: float | None  # None where only a laboratory has the channel
    swing: float  # the size of the wanted signal, which artefacts are scaled to


def _bump(offsets_s: Floats, width_s: float | Floats) -> Floats:
    # The cap keeps exp away from denormal numbers, which are a hundred times slower.
    return np.asarray(np.exp(-np.minimum(0.5 * (offsets_s / width_s) ** 2, 50)))


def _ecg(stretch: Stretch) -> Floats:
    centres_s, widths_s, heights = _ECG_WAVES.T

    def wave(beat: Beat, times_s: Floats) -> Floats:
        return np.asarray(_bump(times_s[:, None] - beat.r_s - centres_s, widths_s) @ heights)

    beats = stretch.total(stretch.body.truth.beats, 0.6, wave)
    return stretch.body.r_height_mv * beats + 0.04 * stretch.breath() + stretch.noise(0.006)


def _icg(stretch: Stretch) -> Floats:
    def wave(beat: Beat, times_s: Floats) -> Floats:
        phase = (times_s - beat.b_s) / B_TO_C_S
        rise: Floats = np.sin(np.pi / 2 * np.clip(phase, 0, 1)) ** 2
        fall = _bump(np.maximum(phase - 1, 0), 0.7)
        atrial, closing = _bump(phase + 0.5, 0.25), _bump(phase - 4, 0.5)
        return 1.5 * rise * fall + 0.12 * atrial - 0.55 * closing

    beats = stretch.total(stretch.body.truth.beats, 0.7, wave)
    return beats + 0.05 * stretch.breath() + stretch.noise(0.01)


def _ppg(stretch: Stretch) -> Floats:
    def wave(beat: Beat, times_s: Floats) -> Floats:
        offsets_s = times_s - beat.pulse_s
        return beat.pulse_height * (_bump(offsets_s, 0.07) + 0.3 * _bump(offsets_s - 0.24, 0.08))

    beats = stretch.total(stretch.body.truth.beats, 1.2, wave)
    return beats - 15 + 2 * stretch.breath() + stretch.noise(0.2)


def _pcg(stretch: Stretch) -> Floats:
    def sound(offsets_s: Floats, pitch_hz: float) -> Floats:
        return _bump(offsets_s, 0.015) * np.sin(2 * np.pi * pitch_hz * offsets_s)

    def wave(beat: Beat, times_s: Floats) -> Floats:
        return sound(times_s - beat.r_s - 0.04, 40) + 0.6 * sound(times_s - beat.b_s - 0.28, 70)

    sounds = stretch.total(stretch.body.truth.beats, 0.6, wave)
    return sounds * (0.4 + 0.3 * stretch.arousal) + stretch.noise(0.01)


def _eda(stretch: Stretch) -> Floats:
    def wave(response: Response, times_s: Floats) -> Floats:
        phase = (times_s - response.onset_s) / _RESPONSE_RISE_S
        rise: Floats = np.sin(np.pi / 2 * np.clip(phase, 0, 1)) ** 2
        fall: Floats = 1 / np.cosh(np.maximum(phase - 1, 0) / 1.5)
        return response.height_us * rise * fall

    responses = stretch.total(stretch.body.truth.responses, 25, wave)
    return stretch.body.skin_level_us + 2.5 * stretch.arousal + responses + stretch.noise(0.002)


def _temp(stretch: Stretch) -> Floats:
    return stretch.body.skin_degc - 0.6 * stretch.slow_arousal + stretch.noise(0.005)


def _emg(stretch: Stretch, *, tone: float, gain: float) -> Floats:
    # A whole stretch is shaped at once: muscle noise has its power near 100 Hz.
    count = len(stretch.times_s)
    ratio = np.fft.rfftfreq(count, stretch.times_s[1] - stretch.times_s[0]) / 100
    activity = np.fft.irfft(np.fft.rfft(stretch.noise(1)) * ratio / (1 + ratio**3), count)
    level_mv = stretch.body.muscle_tone_mv * tone * (1 + gain * stretch.arousal)
    return np.asarray(level_mv * activity / activity.std())


def _corrugator(stretch: Stretch) -> Floats:
    def wave(blink: Blink, times_s: Floats) -> Floats:
        return blink.height_mv * _bump(times_s - blink.peak_s, 0.06)

    return _emg(stretch, tone=1, gain=2) + stretch.total(stretch.body.truth.blinks, 0.5, wave)


def _hr(stretch: Stretch) -> Floats:
    intervals_s = [beat.interval_s for beat in stretch.recent(stretch.body.truth.beats, 2.5)]
    return np.full(len(stretch.times_s), 60 * len(intervals_s) / sum(intervals_s))


def _acc(stretch: Stretch, *, gravity_g: float) -> Floats:
    return gravity_g + stretch.noise(0.004)


SENSORS = {
    "ecg": Sensor(_ecg, None, 1.0),
    "icg": Sensor(_icg, None, 1.5),
    "ppg": Sensor(_ppg, 64, 50.0),
    "pcg": Sensor(_pcg, None, 0.5),
    "eda": Sensor(_eda, 4, 2.0),
    "temp": Sensor(_temp, 4, 1.0),
    "emg_corrugator": Sensor(_corrugator, None, 0.05),
    "emg_zygomaticus": Sensor(partial(_emg, tone=1, gain=1), None, 0.05),
    "emg_trapezius": Sensor(partial(_emg, tone=3, gain=1.5), None, 0.1),
    "resp": Sensor(lambda stretch: stretch.breath() + stretch.noise(0.01), 32, 1.0),
    "hr": Sensor(_hr, 1, 20.0),
    "acc_x": Sensor(partial(_acc, gravity_g=0.0), 32, 0.3),
    "acc_y": Sensor(partial(_acc, gravity_g=0.6), 32, 0.3),
    "acc_z": Sensor(partial(_acc, gravity_g=0.8), 32, 0.3),
}
