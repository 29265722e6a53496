"""Single pulses, in either polarity: their peaks, heights and intervals."""

import numpy as np

from affect_teleop.features.blocks import Blocks, Flags, Indices
from affect_teleop.features.channels.motion import Motion
from affect_teleop.features.channels.pulse_wave import PulseChannel
from affect_teleop.features.intervals import IntervalStatistics
from affect_teleop.features.ledger import Largest, Series, Windows
from affect_teleop.features.processor import Context, Events, Tick
from affect_teleop.features.quality import is_outside
from affect_teleop.features.reasons import Codes, first_fault, reason_code
from affect_teleop.features.rises import Smoother, Wave
from affect_teleop.features.skewness import skewness
from affect_teleop.features.streaming import RunningMedian, Streak, Tail, frames, vertex_offset
from affect_teleop.signals.recording import Floats

_MOVING = reason_code("the limb is moving")
_NO_PULSE = reason_code("no pulse for 3 s")
_SILENCE_S = 3
_LONGEST_RISE_S = 1.5
# Seconds before and after a peak, and the share of the steepest slope there that its rise needs.
_RIVALS = (
    (0.3, 0.18, 1.0),  # one pulse at a time
    (0.62, 0.45, 0.5),  # not a dicrotic wave
    (2.0, 0.75, 0.25),  # not a ripple between two beats
)
_POLARITY_MEMORY_S = 20
_POLARITY_MARGIN = 0.15


class Pulses(PulseChannel):
    min_rate_hz = 25

    def __init__(self, context: Context) -> None:
        motion = context.require("acc")
        assert isinstance(motion, Motion)
        super().__init__(context, "ppg", gate="ppg pulses")
        self._motion = motion
        self._intervals = IntervalStatistics(context, "ppg")
        self._heights, self._highest = Series(context.ledger), Largest(context.ledger)
        self._usual_height = RunningMedian(31)
        self._skew, self._seconds_seen, self._is_inverted = 0.0, 0, False

    def restart(self, rate_hz: int) -> None:
        self._smoother = Smoother(rate_hz, cutoff_hz=6.0, history_s=2)
        self._silence, self._moving = Streak(), Tail(1, fill=False)
        self._intervals.restart()

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        wave = self._smoother(blocks)
        is_inverted = self._inverted_seconds(wave)
        found = []
        for inverted in set(is_inverted.tolist()):
            pulses = _pulses(wave.upside_down() if inverted else wave)
            found.append(pulses[:, is_inverted[pulses[0].astype(np.int64)] == inverted])
        pulses = np.concatenate(found, axis=1)
        places, times_s, heights, upstrokes_s = pulses[:, np.lexsort(pulses[1::-1])]
        rows = places.astype(np.int64)

        is_moving = np.zeros(len(blocks), dtype=bool)
        if self._motion.is_moving is not None:
            is_moving = self._motion.is_moving[tick.rows_of(blocks)]
        is_usual = ~is_outside(heights / self._usual_height(heights), self.settings.level_range)
        was_moving = self._moving(is_moving)[:-1]  # a pulse is known in the second after its own
        is_sound = is_usual & ~was_moving[rows]
        known = blocks.first + rows
        self._intervals.add_beats(upstrokes_s, known, is_sound)
        self._heights.add(known[is_sound], heights[is_sound])
        self._highest.add(known[is_sound], heights[is_sound])
        columns = {"height_au": heights[is_sound]}
        tick.report("pulses", Events(times_s[is_sound], known[is_sound], columns))
        silent_s = self._silence(np.bincount(rows, minlength=len(blocks)) == 0)
        return first_fault((is_moving, _MOVING), (silent_s >= _SILENCE_S, _NO_PULSE))

    def _inverted_seconds(self, wave: Wave) -> Flags:
        """A pulse rises faster than it falls, and its peak is narrower than its trough."""
        size = 2 * wave.rate_hz
        start = len(wave.slopes) - (wave.seconds + 1) * wave.rate_hz
        skews = skewness(frames(wave.slopes[start:], size, wave.rate_hz))
        skews += 0.5 * skewness(frames(wave.values[start + 1 :], size, wave.rate_hz))
        verdicts = []
        for skew in skews.tolist():
            self._seconds_seen += 1
            self._skew += (skew - self._skew) / min(self._seconds_seen, _POLARITY_MEMORY_S)
            if abs(self._skew) > _POLARITY_MARGIN:
                self._is_inverted = self._skew < 0
            verdicts.append(self._is_inverted)
        return np.array(verdicts)

    def take(self, tick: Tick) -> None:
        super().take(tick)
        self._intervals.finish(tick)

    def measure(self, windows: Windows) -> dict[str, Floats]:
        unless_irregular = np.where(self._intervals.is_regular(windows), 1.0, np.nan)
        return self._intervals.measure(windows) | {
            "ppg_amp_mean_au": windows.mean(self._heights) * unless_irregular,
            "ppg_amp_max_au": windows.largest(self._highest) * unless_irregular,
            "ppg_amp_sd_au": windows.sd(self._heights) * unless_irregular,
        }


def _pulses(wave: Wave) -> Floats:
    """A column per pulse: the new second it is known in, peak time, height, upstroke time."""
    troughs, peaks, steepest = wave.rises(_LONGEST_RISE_S)
    keep = np.ones(len(peaks), dtype=bool)
    for before_s, after_s, share in _RIVALS:
        before, after = round(before_s * wave.rate_hz), round(after_s * wave.rate_hz)
        keep &= steepest >= share * frames(wave.slopes, before + after)[peaks - before].max(axis=1)
    troughs, peaks = troughs[keep], peaks[keep]
    tops = wave.values[peaks]
    offsets = vertex_offset(wave.values[peaks - 1], tops, wave.values[peaks + 1])
    times_s = wave.times_s[peaks] + offsets / wave.rate_hz
    heights = tops - wave.values[troughs]
    return np.array((wave.rows(peaks), times_s, heights, _upstrokes_s(wave, troughs, peaks)))


def _upstrokes_s(wave: Wave, troughs: Indices, peaks: Indices) -> Floats:
    """The middle of each rise's steep part, which times a beat better than its round peak."""
    weights = wave.slopes * wave.slopes
    weights *= weights
    edges = np.array((troughs, peaks)).T.ravel()
    moments = np.add.reduceat(weights * wave.times_s[:-1], edges)[::2]
    return moments / np.add.reduceat(weights, edges)[::2]
