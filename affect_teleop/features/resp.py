"""A respiration belt: the rate and depth of breathing, from the band of 0.1 to 0.7 Hz."""

import numpy as np

from affect_teleop.features.catalog import Feature, MaskKey
from affect_teleop.features.processor import ChannelProcessor, ProcessorContext, Tick
from affect_teleop.features.quality import ClippingDetector, flat_or_clipped
from affect_teleop.features.reasons import Codes, first_reason, reason_code
from affect_teleop.features.streaming import (
    Blocks,
    ButterworthFilter,
    Flags,
    RunningAutocorrelation,
    RunningMean,
    Tail,
    frames,
)
from affect_teleop.features.windows import QualityMask, ValueSeries, VectorSeries, Windows
from affect_teleop.signals.recording import Floats

_NO_BREATHS = reason_code("noise or drift, as from a loose belt")

# Slight clipping spoils the depth but moves no breath, so the depth has a stricter mask.
_DEPTH_MASK = MaskKey("resp", purpose="depth")

_RATE_HZ = 8
_CHECKED_S = 20  # this is long because the pause between two breaths is level too
_CLIPPED_SHARE = 0.3
# The intervals are counted in bins 5 % wide, from 40 to 4 breaths a minute, to give their median.
_INTERVAL_EDGES_S = np.geomspace(1.5, 15, 49)
_INTERVAL_BINS = len(_INTERVAL_EDGES_S) - 1
_MIN_WAVE_POWER = 0.3  # over that of the steps between samples; white noise has 0.16 at most

_EVIDENCE_S = 45
_EVIDENCE_HZ = 4
_SMOOTH_BENDS = 1.15  # the mean bend over the mean step: a random walk has 1.23, white noise 1.73
_HALF_BREATHS = (5, 6, 7, 8, 10, 12, 14, 16, 20, 26)  # in samples at _EVIDENCE_HZ
_REVERSAL = -0.33  # the correlation of the wave's direction with that half a breath earlier


class RespProcessor(ChannelProcessor):
    """Takes each upward zero crossing of the filtered belt for a breath."""

    channels = ("resp",)
    gives = (
        Feature("resp_rate_per_min", "1/min", "60 over the median interval", min_window_s=60),
        Feature("resp_crossing_rate_per_min", "1/min", "half the zero crossings", min_window_s=10),
        Feature(
            "resp_log_depth",
            "ln au",
            "logarithm of the belt's SD",
            min_window_s=10,
            masks=(MaskKey("resp"), _DEPTH_MASK),
        ),
    )
    min_rate_hz = 4
    reason_if_undefined = "no breaths"
    column_order = 160

    def __init__(self, context: ProcessorContext) -> None:
        super().__init__(context)
        self._wave = ValueSeries(context.store)
        self._steps = ValueSeries(context.store)
        self._crossings = ValueSeries(context.store)
        self._interval_counts = VectorSeries(context.store, _INTERVAL_BINS)
        self._interval_sums_s = VectorSeries(context.store, _INTERVAL_BINS)
        self._depth_mask = QualityMask(context.store, _DEPTH_MASK)
        self._depth_clipping = ClippingDetector(_CHECKED_S)
        self._checked_tails: dict[int, Tail] = {}  # by rate
        self._evidence = _BreathEvidence()

    def update(self, tick: Tick) -> None:
        self._depth_reasons = np.zeros(len(tick), dtype=np.int64)
        super().update(tick)
        self._depth_mask.put(tick.first, self._depth_reasons)

    def check_quality(self, blocks: Blocks) -> Codes:
        blocks = blocks.reduced(_RATE_HZ)
        rate_hz = blocks.rate_hz
        new_tail = Tail((_CHECKED_S - 1) * rate_hz, fill=np.nan)
        samples = self._checked_tails.setdefault(rate_hz, new_tail)(blocks.values.ravel())
        return flat_or_clipped(frames(samples, _CHECKED_S * rate_hz, rate_hz), _CLIPPED_SHARE)

    def restart(self, rate_hz: int) -> None:
        self._band_pass = ButterworthFilter(2, (0.1, 0.7), "bandpass", min(rate_hz, _RATE_HZ))
        self._previous_raw = Tail(1)
        self._previous_filtered = Tail(1)
        self._previous_breath_s = Tail(1, fill=np.nan)

    def process(self, blocks: Blocks, tick: Tick) -> Codes:
        self._depth_reasons[tick.rows_of(blocks)] = self._depth_clipping(blocks)
        self._follow_breaths(blocks.reduced(_RATE_HZ))
        return first_reason((~self._evidence.shows_breaths(blocks), _NO_BREATHS))

    def features(self, windows: Windows) -> dict[str, Floats]:
        counts = windows.summed(self._interval_counts)
        sums_s = windows.summed(self._interval_sums_s)
        up_to = counts.cumsum(axis=1)
        median_bins = (2 * up_to >= up_to[:, -1:]).argmax(axis=1)
        rows = np.arange(len(counts))
        rate_per_min = 60 * counts[rows, median_bins] / sums_s[rows, median_bins]
        crossing_rate_per_min = 30 * windows.mean(self._crossings)

        depth = windows.sd(self._wave)
        steps = windows.sd(self._steps)
        is_breathing = (steps > 0) & (depth**2 > _MIN_WAVE_POWER * steps**2)
        return {
            "resp_rate_per_min": np.where(is_breathing, rate_per_min, np.nan),
            "resp_crossing_rate_per_min": np.where(is_breathing, crossing_rate_per_min, np.nan),
            "resp_log_depth": np.where(is_breathing, np.log(depth), np.nan),
        }

    def _follow_breaths(self, blocks: Blocks) -> None:
        shape = blocks.values.shape
        # Both of these begin with the last sample of the chunk before.
        raw = self._previous_raw(blocks.values.ravel())
        wave = self._previous_filtered(self._band_pass(raw[1:]))
        self._wave.put(blocks.first, wave[1:].reshape(shape))
        self._steps.put(blocks.first, (raw[1:] - raw[:-1]).reshape(shape))
        is_above = wave > 0
        crosses = is_above[1:] != is_above[:-1]
        self._crossings.put(blocks.first, crosses.reshape(shape).sum(axis=1, dtype=np.float64))

        rising = np.flatnonzero(crosses & is_above[1:])
        if not len(rising):
            return
        before_sample_s = wave[rising + 1] / (wave[rising + 1] - wave[rising]) / blocks.rate_hz
        breaths_s = self._previous_breath_s(blocks.times_s().ravel()[rising] - before_sample_s)
        intervals_s = breaths_s[1:] - breaths_s[:-1]
        bins = _INTERVAL_EDGES_S.searchsorted(intervals_s) - 1
        keep = (bins >= 0) & (bins < _INTERVAL_BINS)
        known = blocks.first + rising[keep] // blocks.rate_hz
        self._interval_counts.add(known, bins[keep], 1.0)
        self._interval_sums_s.add(known, bins[keep], intervals_s[keep])


class _BreathEvidence:
    """Decides whether the latest 45 s show breathing.

    Breathing is smooth. Under the jolts of a vehicle it is not, but it still reverses in a rhythm.
    """

    def __init__(self) -> None:
        self._samples = Tail(_EVIDENCE_HZ)
        self._mean_sizes = RunningMean(_EVIDENCE_S, prior=0.0)
        self._reversals = RunningAutocorrelation(_HALF_BREATHS, _EVIDENCE_S)

    def shows_breaths(self, blocks: Blocks) -> Flags:
        samples = self._samples(blocks.reduced(_EVIDENCE_HZ).values.ravel())
        # Along the last axis lies the second that leads up to each sample.
        recent = frames(samples, _EVIDENCE_HZ + 1).reshape(len(blocks), _EVIDENCE_HZ, -1)
        steps = recent[..., -1] - recent[..., -2]
        bends = steps - (recent[..., -2] - recent[..., -3])
        sizes = np.abs((steps, bends)).sum(axis=2)
        mean_step, mean_bend = self._mean_sizes(sizes.T).T
        directions = np.sign(recent[..., -1] - recent[..., 0])
        has_rhythm = self._reversals(directions).min(axis=1) < _REVERSAL
        shows_breaths: Flags = (mean_bend < _SMOOTH_BENDS * mean_step) | has_rhythm
        return shows_breaths
