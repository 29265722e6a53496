"""The pulse wave's rate and height from its spectrum, which outlasts motion that hides pulses.

Single pulses, in either polarity: their peaks, heights and intervals.

Pulse transit time: from an R wave to the peak of the pulse that it sends.
"""

import numpy as np

from affect_teleop.features.hrv import IntervalStatistics
from affect_teleop.features.motion import Motion
from affect_teleop.features.processor import ChannelProcessor, Context, Events, Processor, Tick
from affect_teleop.features.quality import flat_or_clipped, is_outside, roughness
from affect_teleop.features.reasons import NOISE, Codes, first_fault, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Filter,
    Flags,
    Indices,
    RunningMean,
    RunningMedian,
    Smoother,
    Streak,
    Tail,
    Wave,
    frames,
    skewness,
    vertex_offset,
)
from affect_teleop.features.windows import Largest, Series, Windows
from affect_teleop.signals.recording import Floats

_NO_PULSE = reason_code("no steady pulse")

_CLIPPED_SHARE = 0.25
_NOISE_ROUGHNESS = 1.2
_RATE_HZ = 16
_SEGMENT_S = 8
_POINTS = 256
_BIN_HZ = _RATE_HZ / _POINTS
_BAND = slice(round(0.75 / _BIN_HZ), round(3.0 / _BIN_HZ) + 1)  # 45 to 180 a minute
_PEAK_BINS = np.arange(-2, 3)
_WIDE_BAND = slice(_BAND.start - 2, _BAND.stop + 2)
_EVIDENCE_MEMORY_S = 30
_NOISE_PURITY = 0.35  # noise has about 0.3, and a wrist in motion 0.4 or more
_CLEAR_PURITY = 0.37
_LONGEST_GESTURE_S = 90
_NOISE_LIKENESS, _CLEAR_LIKENESS = 0.42, 0.44
_MIN_SHARE_OF_FASTER = 0.2  # hum that a slow converter has folded down repeats itself too
_LAGS = slice(_RATE_HZ // 3, 2 * _RATE_HZ)
_TAPER = np.hanning(_SEGMENT_S * _RATE_HZ + 1)[1:]


class PulseChannel(ChannelProcessor):
    """What makes a second of pulse wave unusable for any purpose."""

    min_rate_hz = _RATE_HZ
    max_rate_hz = 125
    rails_s = 5

    def judge(self, blocks: Blocks) -> Codes:
        return first_fault(
            flat_or_clipped(blocks.values, _CLIPPED_SHARE),
            (roughness(blocks.values) > _NOISE_ROUGHNESS, NOISE),
        )


class PulseSpectrum(PulseChannel):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "ppg")
        self._rate_bpm, self._log_height = Series(context.ledger), Series(context.ledger)
        self._purity = Series(context.ledger)
        self._evidence = _Evidence()

    def restart(self, rate_hz: int) -> None:
        self._high_pass = Filter(2, 0.5, "highpass", _RATE_HZ)
        self._tail = Tail((_SEGMENT_S - 1) * _RATE_HZ)
        self._median = RunningMedian(5)
        self._unfilled_s = _SEGMENT_S - 1

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        wave = self._tail(self._high_pass(blocks.reduced(_RATE_HZ).values.ravel()))
        skipped = min(self._unfilled_s, len(blocks))
        self._unfilled_s -= skipped
        segments = frames(wave, len(_TAPER), _RATE_HZ)[skipped:]
        faults = np.zeros(len(blocks), dtype=np.int64)
        if not len(segments):
            return faults
        spectra = np.abs(np.fft.rfft(segments * _TAPER, _POINTS)) * (2 / _TAPER.sum())
        peaks, around, purity = _strongest(spectra)
        logs = np.log(around[:, 1:4].T + 1e-300)
        offsets = vertex_offset(*logs)
        first = blocks.first + skipped
        self._rate_bpm.put(first, self._median(60 * _BIN_HZ * (peaks + offsets)))
        self._log_height.put(first, logs[1] + 0.25 * (logs[2] - logs[0]) * offsets)
        self._purity.put(first, purity)

        faults[skipped:] = _NO_PULSE * ~self._evidence.shows_a_pulse(spectra, purity)
        return faults

    def measure(self, windows: Windows) -> dict[str, Floats]:
        return {
            "ppg_spectral_rate_bpm": windows.mean(self._rate_bpm),
            "ppg_spectral_rate_sd_bpm": windows.sd(self._rate_bpm),
            "ppg_spectral_log_height": windows.mean(self._log_height),
            "ppg_spectral_log_height_sd": windows.sd(self._log_height),
            "ppg_spectral_purity": windows.mean(self._purity),
        }


def _strongest(spectra: Floats) -> tuple[Indices, Floats, Floats]:
    """Each spectrum's highest bin in the band, the bins around it, and their share of the power."""
    peaks = _BAND.start + spectra[:, _BAND].argmax(axis=1)
    around = spectra[np.arange(len(peaks))[:, None], peaks[:, None] + _PEAK_BINS]
    band_power = (spectra[:, _WIDE_BAND] ** 2).sum(axis=1) + 1e-300
    return peaks, around, (around * around).sum(axis=1) / band_power


class _Evidence:
    """One segment of smooth noise can pass for a pulse; half a minute of them cannot."""

    def __init__(self) -> None:
        self._purity = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_PURITY - 0.02)
        self._slope_purity = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_PURITY - 0.02)
        self._likeness = RunningMean(_EVIDENCE_MEMORY_S, prior=_NOISE_LIKENESS - 0.003)
        self._unclear = Streak(_LONGEST_GESTURE_S)

    def shows_a_pulse(self, spectra: Floats, purity: Floats) -> Flags:
        slopes = spectra * np.arange(spectra.shape[1])
        # A slow, sharp pulse spreads over several harmonics, but it repeats itself.
        products = np.fft.irfft(slopes * slopes)
        likeness = products[:, _LAGS].max(axis=1) / (products[:, 0] + 1e-300)
        likeness = self._likeness(likeness)
        # Drift piles up at the band's lower edge like a slow pulse, but its slope is white. So
        # does a gesture, which is why this is forgiven for a while after a clear pulse.
        slope_purity = self._slope_purity(_strongest(slopes)[2])
        is_clear = (likeness >= _CLEAR_LIKENESS) | (slope_purity >= _CLEAR_PURITY)
        is_drift = self._unclear(~is_clear) > _LONGEST_GESTURE_S
        has_line = (self._purity(purity) >= _NOISE_PURITY) & ~is_drift
        faster = spectra[:, _WIDE_BAND.stop :].max(axis=1)
        is_in_band = spectra[:, _WIDE_BAND].max(axis=1) > _MIN_SHARE_OF_FASTER * faster
        verdicts: Flags = is_in_band & (has_line | (likeness >= _NOISE_LIKENESS))
        return verdicts


_MOVING = reason_code("the limb is moving")
_PULSES_NO_PULSE = reason_code("no pulse for 3 s")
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
        return first_fault((is_moving, _MOVING), (silent_s >= _SILENCE_S, _PULSES_NO_PULSE))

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


_PATIENCE_S = 4  # for the other half of a pair to become known


class Transit(Processor):
    channels = ("ecg", "ppg")

    def __init__(self, context: Context) -> None:
        context.require("ecg")
        context.require("pulses")
        self._settings = context.settings
        self._beats, self._transits_ms = Series(context.ledger), Series(context.ledger)
        self._recent = {"beats": np.empty((2, 0)), "pulses": np.empty((2, 0))}

    def take(self, tick: Tick) -> None:
        r_s, r_known = self._gather("beats", tick)
        pulses_s, pulses_known = self._gather("pulses", tick)
        new_beats = r_known[r_known >= tick.first].astype(np.int64)
        self._beats.add(new_beats, np.ones(len(new_beats)))

        shortest_ms, longest_ms = self._settings.transit_range_ms
        following = pulses_s.searchsorted(r_s + shortest_ms / 1000)
        has_pulse = following < len(pulses_s)
        following = following[has_pulse]
        transits_ms = 1000 * (pulses_s[following] - r_s[has_pulse])
        known = np.maximum(r_known[has_pulse], pulses_known[following]).astype(np.int64)
        is_new = (known >= tick.first) & (transits_ms <= longest_ms)
        self._transits_ms.add(known[is_new], transits_ms[is_new])

    def _gather(self, kind: str, tick: Tick) -> Floats:
        """Two rows: the times of the recent and new events, and when each became known."""
        old = self._recent[kind]
        new = [(events.times_s, events.known) for events in tick.events.get(kind, [])]
        self._recent[kind] = np.hstack([old[:, old[1] >= tick.first - _PATIENCE_S], *new])
        return self._recent[kind]

    def measure(self, windows: Windows) -> dict[str, Floats]:
        needed = self._settings.min_coverage * windows.count(self._beats)
        is_paired = windows.count(self._transits_ms) >= needed
        return {
            "ptt_mean_ms": np.where(is_paired, windows.mean(self._transits_ms), np.nan),
            "ptt_sd_ms": np.where(is_paired, windows.sd(self._transits_ms), np.nan),
        }
