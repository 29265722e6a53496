"""Whether the band that measures the skin and the pulse wave is on a body at all.

A band on a desk goes on sending a heart rate, a temperature and a wave, and each can look plausible
alone. Low skin conductance does not settle it, since dry skin reads as low as air. Nor does a
missing pulse, since typing hides it for many minutes. So good skin or a pulse proves that the band
is worn, and the proof lapses once the wave has died away or settled into an even hiss.
"""

import math
from collections import deque

import numpy as np

from affect_teleop.features.catalog import RATE_TOLERANCE
from affect_teleop.features.eda import OFF_SKIN
from affect_teleop.features.processor import Context, Processor, Tick
from affect_teleop.features.reasons import FLAT, NOISE, Codes
from affect_teleop.features.streaming import (
    Blocks,
    Flags,
    RunningMean,
    Tail,
    frames,
    skewness,
    true_runs,
)
from affect_teleop.features.windows import Windows
from affect_teleop.signals.recording import Floats

_RATE_HZ = 16
_SEGMENT_S = 8
_SPIKE_LIMIT = 4  # times the median size of the slope
_PERIODS_S = (0.3, 1.6)  # 200 to 38 beats a minute
_MEMORY_S = 20
# A still wrist scores about 0.8. Noise and interference score 0, with an SD of 0.05 at most.
_PULSE_SCORE = 0.17
_HIGHEST_SCORE = 0.6  # so that no single segment proves a pulse

# For so long, a proof outlasts an even wave. Skin is what a band loses first as it comes off.
_SKIN_PATIENCE_S, _PULSE_PATIENCE_S = 15, 60
_LONGEST_UNPROVEN_S = 1200  # a band that is carried about is as restless as one that is worn
_SWING_MEMORY_S = 60
_DYING_SHARE = 0.25  # of the calmest tenth of the swings before the latest proof
_RESTLESS_S = 12
_RESTLESS_RATIO = 2.5  # of the second largest swing to the second smallest; noise has about 1.7


class Wear(Processor):
    """Marks the tick's unworn seconds, which the processors of the band's channels reject."""

    channels = ("eda", "ppg")

    def __init__(self, context: Context) -> None:
        context.require("eda")
        self._skin_gate = context.ledger.gates["eda"]
        self._is_skin_lost = False
        self._proof = _PulseProof(_RATE_HZ)
        self._expected = (0, 0)  # the second and rate that would continue the proof
        self._trust = _Trust()

    def take(self, tick: Tick) -> None:
        is_skin_lost = self._seconds_without_skin(self._skin_gate.faults)
        swings = np.full(len(is_skin_lost), np.nan)
        has_pulse = np.zeros(len(is_skin_lost), dtype=bool)
        for run in tick.arrivals["ppg"].runs:
            if run.rate_hz >= RATE_TOLERANCE * _RATE_HZ:
                wave, rows = run.reduced(_RATE_HZ), tick.rows_of(run)
                # Steps leave out the slow drift of a sensor that lies in changing light.
                swings[rows] = np.abs(wave.values[:, 1:] - wave.values[:, :-1]).sum(axis=1)
                for start, stop in true_runs(is_skin_lost[rows]):
                    blocks = wave.rows(start, stop)
                    has_pulse[tick.rows_of(blocks)] = self._shows_a_pulse(blocks)
        seconds = zip(is_skin_lost.tolist(), has_pulse.tolist(), swings.tolist(), strict=True)
        tick.is_unworn[:] = [self._trust.is_unworn(*second) for second in seconds]

    def _seconds_without_skin(self, faults: Codes) -> Flags:
        """Other faults, such as a jump or a gap, leave the answer as it was."""
        verdicts = []
        for fault in faults.tolist():
            if fault in (0, OFF_SKIN, FLAT, NOISE):
                self._is_skin_lost = fault != 0
            verdicts.append(self._is_skin_lost)
        return np.array(verdicts)

    def _shows_a_pulse(self, blocks: Blocks) -> Flags:
        """A pulse from before the skin was lost proves nothing, so each loss starts anew."""
        if self._expected != (blocks.first, blocks.rate_hz):
            self._proof = _PulseProof(blocks.rate_hz)
        self._expected = (blocks.stop, blocks.rate_hz)
        return self._proof.holds(blocks)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return {}


class _Trust:
    """Carries the latest proof that the band is worn through the seconds that have none."""

    def __init__(self) -> None:
        self._swings: deque[float] = deque(maxlen=_SWING_MEMORY_S)
        self._dead_below = 0.0
        self._patience_s = 0
        self._unproven_s = self._even_s = 0

    def is_unworn(self, is_skin_lost: bool, has_pulse: bool, swing: float) -> bool:
        """The next second's verdict. Its swing is NaN if it brought no wave."""
        if not math.isnan(swing):
            self._swings.append(swing)
        if not self._swings:
            return False  # without a wave there is no band, and a heart rate is a chest strap's
        has_died = swing < self._dead_below
        if not is_skin_lost or (has_pulse and not has_died):
            self._patience_s = _PULSE_PATIENCE_S if is_skin_lost else _SKIN_PATIENCE_S
            self._dead_below = _DYING_SHARE * sorted(self._swings)[len(self._swings) // 10]
            self._unproven_s = self._even_s = 0
            return False
        self._unproven_s += 1
        self._even_s = 0 if not has_died and swing > 0 and self._is_restless() else self._even_s + 1
        if self._even_s > self._patience_s or self._unproven_s > _LONGEST_UNPROVEN_S:
            # Only a new proof will do now, and the band may come back with a weaker wave.
            self._patience_s, self._dead_below = 0, 0.0
        return has_died or not self._patience_s

    def _is_restless(self) -> bool:
        """A moving wrist makes the wave swell and shrink from second to second."""
        recent = sorted(list(self._swings)[-_RESTLESS_S:])
        return len(recent) == _RESTLESS_S and recent[-2] > _RESTLESS_RATIO * recent[1]


class _PulseProof:
    """A pulse repeats itself, and rises faster than it falls.

    Noise does neither. Interference, such as a lamp's flicker, repeats itself but is symmetric.
    """

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._samples = Tail((_SEGMENT_S - 1) * rate_hz)
        self._unfilled_s = _SEGMENT_S - 1
        self._mean_score = RunningMean(_MEMORY_S, prior=0.0)

    def holds(self, blocks: Blocks) -> Flags:
        samples = self._samples(blocks.values.ravel())
        scores = self._scores(frames(samples, _SEGMENT_S * self._rate_hz, self._rate_hz))
        scores[: self._unfilled_s] = 0
        self._unfilled_s = max(self._unfilled_s - len(blocks), 0)
        # The sign is the sensor's polarity. That of noise changes, and cancels in the mean.
        means = self._mean_score(scores)
        verdicts: Flags = np.minimum(np.abs(means), scores * np.sign(means)) >= _PULSE_SCORE
        return verdicts

    def _scores(self, segments: Floats) -> Floats:
        """For each segment, its slope's best correlation with itself, times that slope's skew."""
        slopes = np.diff(segments, axis=1)
        slopes -= slopes.mean(axis=1, keepdims=True)
        limits = _SPIKE_LIMIT * np.median(np.abs(slopes), axis=1, keepdims=True)
        slopes = slopes.clip(-limits, limits)
        slopes -= slopes.mean(axis=1, keepdims=True)
        size = 2 * segments.shape[1]
        # Twice as many points on the way back give lags of half a sample.
        products = np.fft.irfft(np.abs(np.fft.rfft(slopes, size)) ** 2, 2 * size)
        shortest, longest = (round(2 * self._rate_hz * period_s) for period_s in _PERIODS_S)
        likeness = products[:, shortest:longest].max(axis=1) / (products[:, 0] + 1e-300)
        scores: Floats = (likeness * skewness(slopes)).clip(-_HIGHEST_SCORE, _HIGHEST_SCORE)
        return scores
