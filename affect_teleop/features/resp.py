"""A respiration belt: how fast and how deep."""

import numpy as np

from affect_teleop.features.processor import ChannelProcessor, Context, Tick
from affect_teleop.features.quality import Rails, flat_or_clipped
from affect_teleop.features.reasons import Codes, first_fault, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    Filter,
    Flags,
    LaggedProducts,
    RunningMean,
    Tail,
    frames,
)
from affect_teleop.features.windows import EventSeries, QualityMask, Series, Windows
from affect_teleop.signals.recording import Floats

_NO_BREATHS = reason_code("noise or drift, as from a loose belt")

_RATE_HZ = 8
_JUDGED_S = 20  # a pause between breaths is level too
_CLIPPED_SHARE = 0.3
_INTERVAL_EDGES_S = np.geomspace(1.5, 15, 49)  # 40 to 4 breaths a minute
_MIN_WAVE_POWER = 0.3  # over that of the steps between samples; white noise has 0.16 at most
_EVIDENCE_S, _EVIDENCE_HZ = 45, 4
_SMOOTH_BENDS = 1.15  # mean bend over mean step; a random walk has 1.23, and white noise 1.73
_HALF_BREATHS = (5, 6, 7, 8, 10, 12, 14, 16, 20, 26)  # in samples at _EVIDENCE_HZ
_REVERSAL = -0.33  # correlation of a second's direction with that half a breath earlier


class Breathing(ChannelProcessor):
    min_rate_hz = 4

    def __init__(self, context: Context) -> None:
        super().__init__(context, "resp")
        ledger, bins = context.ledger, len(_INTERVAL_EDGES_S) - 1
        self._wave, self._steps, self._crossings = Series(ledger), Series(ledger), Series(ledger)
        self._counts, self._sums_s = EventSeries(ledger, bins), EventSeries(ledger, bins)
        self._recent: dict[int, Tail] = {}  # by rate
        self._evidence = _Evidence()
        # Slight clipping spoils the depth, but moves no breath.
        self._depth_rails, self._depth_gate = Rails(_JUDGED_S), QualityMask(ledger, "resp depth")

    def take(self, tick: Tick) -> None:
        self._depth_faults = np.zeros(tick.stop - tick.first, dtype=np.int64)
        super().take(tick)
        self._depth_gate.put(tick.first, self._depth_faults)

    def judge(self, blocks: Blocks) -> Codes:
        blocks = blocks.reduced(_RATE_HZ)
        rate_hz = blocks.rate_hz
        tail = self._recent.setdefault(rate_hz, Tail((_JUDGED_S - 1) * rate_hz, fill=np.nan))
        recent = frames(tail(blocks.values.ravel()), _JUDGED_S * rate_hz, rate_hz)
        return flat_or_clipped(recent, _CLIPPED_SHARE)

    def restart(self, rate_hz: int) -> None:
        self._band_pass = Filter(2, (0.1, 0.7), "bandpass", min(rate_hz, _RATE_HZ))
        self._raw, self._filtered = Tail(1), Tail(1)
        self._breaths_s = Tail(1, fill=np.nan)

    def digest(self, blocks: Blocks, tick: Tick) -> Codes:
        self._depth_faults[tick.rows_of(blocks)] = self._depth_rails(blocks)
        self._follow_breaths(blocks.reduced(_RATE_HZ))
        return first_fault((~self._evidence.shows_breaths(blocks), _NO_BREATHS))

    def _follow_breaths(self, blocks: Blocks) -> None:
        shape, raw = blocks.values.shape, self._raw(blocks.values.ravel())
        wave = self._filtered(self._band_pass(raw[1:]))
        self._wave.put(blocks.first, wave[1:].reshape(shape))
        self._steps.put(blocks.first, (raw[1:] - raw[:-1]).reshape(shape))
        is_above = wave > 0
        crosses = is_above[1:] != is_above[:-1]
        self._crossings.put(blocks.first, crosses.reshape(shape).sum(axis=1, dtype=np.float64))

        rising = np.flatnonzero(crosses & is_above[1:])
        if not len(rising):
            return
        early_s = wave[rising + 1] / (wave[rising + 1] - wave[rising]) / blocks.rate_hz
        breaths_s = self._breaths_s(blocks.times_s().ravel()[rising] - early_s)
        intervals_s = breaths_s[1:] - breaths_s[:-1]
        bins = _INTERVAL_EDGES_S.searchsorted(intervals_s) - 1
        keep = (bins >= 0) & (bins < len(_INTERVAL_EDGES_S) - 1)
        known = blocks.first + rising[keep] // blocks.rate_hz
        self._counts.add(known, bins[keep], 1.0)
        self._sums_s.add(known, bins[keep], intervals_s[keep])

    def measure(self, windows: Windows) -> dict[str, Floats]:
        counts, sums_s = windows.summed(self._counts), windows.summed(self._sums_s)
        below = counts.cumsum(axis=1)
        middle = np.arange(len(counts)), (2 * below >= below[:, -1:]).argmax(axis=1)
        depth, steps = windows.sd(self._wave), windows.sd(self._steps)
        is_breathing = (steps > 0) & (depth**2 > _MIN_WAVE_POWER * steps**2)
        unless_noise = np.where(is_breathing, 1.0, np.nan)
        return {
            "resp_rate_per_min": 60 * counts[middle] / sums_s[middle] * unless_noise,
            "resp_crossing_rate_per_min": 30 * windows.mean(self._crossings) * unless_noise,
            "resp_log_depth": np.log(depth) * unless_noise,
        }


class _Evidence:
    """Breathing is smooth, or else, under the jolts of a vehicle, it turns round in a rhythm."""

    def __init__(self) -> None:
        self._samples = Tail(_EVIDENCE_HZ)
        self._sizes = RunningMean(_EVIDENCE_S, prior=0.0)
        self._turns = LaggedProducts(_HALF_BREATHS, _EVIDENCE_S)

    def shows_breaths(self, blocks: Blocks) -> Flags:
        samples = self._samples(blocks.reduced(_EVIDENCE_HZ).values.ravel())
        recent = frames(samples, _EVIDENCE_HZ + 1).reshape(len(blocks), _EVIDENCE_HZ, -1)
        steps, before = recent[..., -1] - recent[..., -2], recent[..., -2] - recent[..., -3]
        step, bend = self._sizes(np.abs((steps, steps - before)).sum(axis=2).T).T
        has_rhythm = self._turns(np.sign(recent[..., -1] - recent[..., 0])).min(axis=1) < _REVERSAL
        verdicts: Flags = (bend < _SMOOTH_BENDS * step) | has_rhythm
        return verdicts
