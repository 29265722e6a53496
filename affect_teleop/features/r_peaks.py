"""The streaming R-wave detector.

Every sharp deflection is a candidate. One network judges its shape; two more compare it with its
neighbours in shape, height and rhythm, each building on the verdicts of the one before. No verdict
feeds back, so nothing can lock on to noise, and any chunking gives the same beats.

Every sharp deflection of an ECG, described whatever its polarity and gain.

How a candidate beat compares with its neighbours, in shape, height and rhythm.

The small networks that judge candidate beats. scripts/beat_training makes their weights.

Brings a signal of any rate to the one at which beats are sought, without bending its waves.

The candidates that look like beats, kept for as long as their neighbours need them.
"""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from affect_teleop.features.processor import Events
from affect_teleop.features.streaming import Flags, Indices, Tail, frames
from affect_teleop.features.waves import vertex_offset
from affect_teleop.signals.recording import Floats

RATE_HZ = 125
DELAY = 9  # output samples; also how far the filter reaches each way


class RateConverter:
    """A linear-phase low-pass filter that is computed at the output's samples only."""

    def __init__(self, rate_hz: int, cutoff_hz: float) -> None:
        self._rate_hz = rate_hz
        self._matrix = _filter_matrix(rate_hz, cutoff_hz)
        self._tail = Tail(self._matrix.shape[1] - rate_hz)

    def __call__(self, seconds: Floats) -> Floats:
        """From a row of samples per second to one flat array."""
        rows = frames(self._tail(seconds.ravel()), self._matrix.shape[1], self._rate_hz)
        return np.ravel((self._matrix @ rows.T).T)


@lru_cache(maxsize=16)
def _filter_matrix(rate_hz: int, cutoff_hz: float) -> "scipy.sparse.csr_array":
    """Maps one second, with the end of the one before it, to a second of output."""
    reach_s = DELAY / RATE_HZ
    inputs_s = np.arange(-int(2 * reach_s * rate_hz), rate_hz) / rate_hz
    lags_s = inputs_s - (np.arange(RATE_HZ)[:, None] - DELAY) / RATE_HZ
    hann = np.cos(np.pi / 2 * lags_s / reach_s) ** 2 * (abs(lags_s) < reach_s)
    weights = hann * np.sinc(2 * cutoff_hz * lags_s)
    return scipy.sparse.csr_array(weights / weights.sum(axis=1, keepdims=True))


_CUTOFF_HZ = 35.0  # leaves nothing of mains hum
_MIN_HEIGHT_MV = 0.006  # above the flicker of a converter's last bit
_MIN_SHARE_OF_TALLEST = 0.03

# Lengths and offsets count samples at RATE_HZ, 8 ms each.
_SHARPEN = np.eye(11)[5] - np.hanning(13)[1:-1] / 6  # passes what is above about 8 Hz
_APART = 7
_FAR = np.arange(-40, 33, 4)
_MEMORY = 187
_ACTIVITY_SPAN = 11
_ACTIVITY = np.arange(-176, 23, _ACTIVITY_SPAN)
_QUIET_RANKS = [3, 9]
_AHEAD = int(_FAR[-1])
_BEHIND = _MEMORY + len(_SHARPEN)
SHAPE_REACH = 12
STANDINGS = 4  # the last columns of `surroundings`

LOOK_AHEAD_S = (_AHEAD + DELAY + 1) / RATE_HZ


class Candidates(NamedTuple):
    times_s: Floats
    heights_mv: Floats  # signed
    shapes: Floats  # the sharpened signal around each, divided by its height
    surroundings: Floats  # the slower waves around each, and its height against the recent ones

    @property
    def descriptions(self) -> Floats:
        return np.hstack([self.shapes, self.surroundings])


class CandidateFinder:
    def __init__(self, rate_hz: int) -> None:
        self._resampler = RateConverter(rate_hz, _CUTOFF_HZ)
        self._tail = Tail(_BEHIND + _AHEAD)
        self._first = -(_BEHIND + _AHEAD + DELAY)  # the sample with which the tail begins

    def push(self, seconds_mv: Floats) -> Candidates:
        wave = self._tail(self._resampler(seconds_mv))
        sharp = scipy.ndimage.correlate1d(wave, _SHARPEN)
        size = np.abs(sharp)
        tallest = scipy.ndimage.maximum_filter1d(size, _MEMORY, origin=_MEMORY // 2)
        usual = scipy.ndimage.uniform_filter1d(size, _MEMORY, origin=_MEMORY // 2)
        is_peak = size == scipy.ndimage.maximum_filter1d(size, 2 * _APART + 1)
        is_peak &= size > np.maximum(_MIN_HEIGHT_MV, _MIN_SHARE_OF_TALLEST * tallest)
        peaks = _BEHIND + np.flatnonzero(is_peak[_BEHIND:-_AHEAD])

        heights = sharp[peaks]
        shifts = vertex_offset(sharp[peaks - 1] / heights, np.ones(1), sharp[peaks + 1] / heights)
        shapes = _around(sharp, peaks, shifts) / heights[:, None]
        waves = wave[peaks[:, None] + _FAR]
        waves = (waves - waves.mean(axis=1, keepdims=True)) / (4 * heights[:, None])
        remembered = np.clip((self._first + peaks) / _MEMORY, 0.02, 1)  # less as a stretch begins
        levels = [tallest[peaks], usual[peaks] / remembered, *_quiet_levels(size, peaks).T]
        standing = -np.log(np.column_stack(levels) / size[peaks, None] + 0.003)
        times_s = (self._first + peaks + shifts) / RATE_HZ
        self._first += len(seconds_mv) * RATE_HZ
        return Candidates(times_s, heights, shapes, np.hstack([waves / (1 + abs(waves)), standing]))


def _quiet_levels(size: Floats, peaks: Indices) -> Floats:
    """What lies between the beats: two low quantiles of the activity around each peak."""
    activity = scipy.ndimage.maximum_filter1d(size, _ACTIVITY_SPAN)[peaks[:, None] + _ACTIVITY]
    return np.sort(activity, axis=1)[:, _QUIET_RANKS]


def _around(values: Floats, peaks: Indices, shifts: Floats) -> Floats:
    """Centred between samples, so that two like beats match wherever the samples fell."""
    below = np.floor(shifts)
    offsets = np.arange(-SHAPE_REACH, SHAPE_REACH + 2)
    rows = values[(peaks + below.astype(np.int64))[:, None] + offsets]
    return np.asarray(rows[:, :-1] + (shifts - below)[:, None] * (rows[:, 1:] - rows[:, :-1]))


BEHIND, AHEAD = 28, 6  # neighbours
_OFFSETS = np.r_[-BEHIND:0, 1 : AHEAD + 1]
_MEMORY_S = 15.0
_SAME_BEAT_S = 0.16
_NO_BEAT_S = 3.0
_RHYTHM_STEPS = np.array([-2.0, -1.0, 1.0])  # in usual intervals
_NEAREST = slice(BEHIND - 2, BEHIND + 2)
_RECENT = slice(BEHIND - 8, None)


def compare_with_neighbours(
    times_s: Floats, sizes: Floats, shapes: Floats, scores: Floats, rows: slice, ahead_s: float
) -> list[Floats]:
    """Columns of numbers about the candidates in `rows`, from neighbours at most `ahead_s` later.

    `sizes` are log heights, `shapes` have unit length, and `scores` are the log odds so far.
    """
    others = np.arange(rows.start, rows.stop)[:, None] + _OFFSETS
    is_known = (others >= 0) & (others < len(times_s))
    lags_s = times_s.take(others, mode="clip") - times_s[rows, None]
    is_known &= (lags_s > -_MEMORY_S) & (lags_s < ahead_s)
    lags_s = np.where(is_known, lags_s, np.sign(_OFFSETS) * _MEMORY_S)
    beliefs = np.where(is_known, scipy.special.expit(scores).take(others, mode="clip"), 0)
    taller = (sizes.take(others, mode="clip") - sizes[rows, None]) * is_known
    likeness = (shapes.take(others, axis=0, mode="clip") @ shapes[rows, :, None])[..., 0] * is_known
    apart = beliefs * (np.abs(lags_s) > _SAME_BEAT_S)
    return [
        scores[rows].clip(-12, 12) / 4,
        *_resemblance(likeness, taller, apart, is_known),
        *_rhythm(lags_s, apart, ahead_s),
        lags_s[:, _NEAREST].clip(-1, 1),
        beliefs[:, _NEAREST],
        likeness[:, _NEAREST],
        taller[:, _NEAREST],
    ]


def _resemblance(
    likeness: Floats, taller: Floats, beliefs: Floats, is_known: np.ndarray
) -> list[Floats]:
    """Whether believed beats look like this one, and how cluttered the signal is."""
    distance = np.cosh(taller) - likeness
    kinship = 0.1 / (0.1 + distance) * is_known
    believed = kinship * beliefs
    total, count = beliefs.sum(axis=1) + 0.1, is_known.sum(axis=1) + 0.1
    mean_taller = _weigh(taller, beliefs) / total
    doubts = beliefs * (1 - beliefs)
    return [
        believed.max(axis=1),
        believed.sum(axis=1) / total,
        _weigh(believed, kinship) / total,
        (likeness * beliefs).max(axis=1),
        _weigh(likeness, beliefs) / total,
        _weigh(likeness * likeness, beliefs) / total,
        _weigh(kinship, kinship) / count,
        mean_taller,
        _weigh(np.abs(taller - mean_taller[:, None]), beliefs) / total,
        taller.sum(axis=1) / count,
        np.log(total) / 3,
        np.log(count) / 3,
        4 * doubts.sum(axis=1) / total,
        doubts[:, _RECENT].sum(axis=1),
    ]


def _rhythm(lags_s: Floats, beliefs: Floats, ahead_s: float) -> list[Floats]:
    """Where this candidate falls among the believed beats, and how regular those are."""
    is_beat = beliefs > 0.5
    past_s = np.sort(np.where(is_beat[:, :BEHIND], -lags_s[:, :BEHIND], np.nan), axis=1)[:, :12]
    next_s = np.where(is_beat[:, BEHIND:], lags_s[:, BEHIND:], ahead_s + 0.2).min(axis=1)
    intervals_s = np.fmin(np.diff(past_s, axis=1), np.inf)
    ranked_s = np.sort(np.where(intervals_s > _SAME_BEAT_S, intervals_s, np.inf), axis=1)
    count = np.isfinite(ranked_s).sum(axis=1, keepdims=True)
    quartiles_s = np.take_along_axis(ranked_s, count * np.arange(1, 4) // 4, axis=1)
    short_s, usual_s, long_s = np.where(count, quartiles_s, 0.8).T
    last_s, second_s = np.fmin(past_s[:, :2], _NO_BEAT_S).T
    spans_s = np.column_stack([last_s, second_s / 2, next_s, last_s + next_s, short_s, long_s])
    ratios = np.log(spans_s / usual_s[:, None])
    misses = (lags_s[:, _RECENT] / usual_s[:, None])[:, None, :] - _RHYTHM_STEPS[:, None]
    on_time = (beliefs[:, None, _RECENT] / (1 + 100 * misses * misses)).max(axis=2)
    return [
        ratios,
        np.sqrt(np.abs(ratios)),
        on_time,
        np.log(np.column_stack([last_s, next_s, usual_s])),
        count / 11,
    ]


def _weigh(values: Floats, weights: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", values, weights))


BUNDLED = Path(__file__).with_suffix(".json")


@dataclass(frozen=True)
class Network:
    layers: tuple[tuple[Floats, Floats], ...]  # weights and biases, with rectifiers between

    def judge(self, rows: Floats) -> tuple[Floats, Floats]:
        """For each row, the log odds of a beat, and the last hidden layer that they came from."""
        for weights, biases in self.layers[:-1]:
            rows = np.maximum(rows @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return (rows @ weights + biases)[:, 0], rows


@cache
def load_networks(path: Path) -> tuple[Network, ...]:
    return tuple(
        Network(tuple((np.array(weights), np.array(biases)) for weights, biases in layers))
        for layers in json.loads(path.read_text())["networks"]
    )


ROUNDS_AHEAD_S = (0.35, 1.05)  # how far each round of comparison looks ahead
_MIN_LOG_ODDS = -5.5


class Shortlist(NamedTuple):
    times_s: Floats
    sizes: Floats  # log heights
    shapes: Floats  # of unit length, the right way up
    traits: Floats  # what the first network made of each shape, and how it stands out
    scores: Floats  # log odds: a column for the shape alone, then one for each round

    @classmethod
    def of(cls, candidates: Candidates, shape_network: Network) -> "Shortlist":
        scores, traits = shape_network.judge(candidates.descriptions)
        kept = np.flatnonzero(scores > _MIN_LOG_ODDS)
        shapes = candidates.shapes[kept] * candidates.heights_mv[kept, None]
        lengths = np.sqrt((shapes * shapes).sum(axis=1))
        return cls(
            candidates.times_s[kept],
            np.log(lengths),
            shapes / lengths[:, None],
            np.hstack([traits[kept], candidates.surroundings[kept, -STANDINGS:]]),
            scores[kept, None].repeat(1 + len(ROUNDS_AHEAD_S), axis=1),
        )

    def slide(self, dropped: int, later: "Shortlist") -> "Shortlist":
        pairs = zip(self, later, strict=True)
        return Shortlist(*(np.concatenate([old[dropped:], new]) for old, new in pairs))

    def evidence(self, round_index: int, rows: slice) -> Floats:
        """What that round's network sees of these candidates."""
        scores, ahead_s = self.scores[:, round_index], ROUNDS_AHEAD_S[round_index]
        known = self.times_s, self.sizes, self.shapes, scores
        return np.column_stack([*compare_with_neighbours(*known, rows, ahead_s), self.traits[rows]])


_REFRACTORY_S = 0.2
_WAITS_S = LOOK_AHEAD_S + np.cumsum(
    [*ROUNDS_AHEAD_S, _REFRACTORY_S]
)  # each round, then the verdict
_CLUSTER = np.arange(-3, 4)
_MIN_BELIEF = 0.5
_SURE_LOG_ODDS = 3.0
_RUN_BEATS, _RUN_S = 3, 8.0
_T_WAVE_S, _T_WAVE_SHARE = 0.42, 0.4
_LOBE_REACH = 7  # samples
_BIPHASIC_SHARE = 0.75


class RPeakDetector:
    """Finds the R waves of one unbroken stretch of ECG. Times count from its first sample."""

    def __init__(self, rate_hz: int) -> None:
        self._shape_network, *self._round_networks = load_networks(BUNDLED)
        self._finder = CandidateFinder(rate_hz)
        self._shortlist: Shortlist | None = None
        self._done = [0] * len(_WAITS_S)  # rows of the shortlist that are through each step
        self._seconds = 0
        self._polarity = 0.0
        self._earlier_s = Tail(_RUN_BEATS - 1, fill=-np.inf)
        self._earlier_sizes = Tail(1, fill=0)

    def push(self, seconds_mv: Floats, *, is_last: bool = False) -> Events:
        """The R waves that these rows of samples settle; with the last, all that remain."""
        shortlist = self._extend(Shortlist.of(self._finder.push(seconds_mv), self._shape_network))
        self._seconds += len(seconds_mv)
        now_s = np.inf if is_last else self._seconds
        ready = [int((shortlist.times_s + wait_s).searchsorted(now_s)) for wait_s in _WAITS_S]
        *rounds, verdicts = map(slice, self._done, ready)
        self._done = ready
        for index, (network, rows) in enumerate(zip(self._round_networks, rounds, strict=True)):
            if rows.stop > rows.start:
                shortlist.scores[rows, index + 1], _ = network.judge(
                    shortlist.evidence(index, rows)
                )
        scores = shortlist.scores[:, -1]
        beats = _winners(shortlist.times_s, scores, verdicts)
        beats = beats[self._is_credible(shortlist, beats)]
        times_s = shortlist.times_s[beats]
        known = np.minimum(times_s + _WAITS_S[-1], self._seconds - 1).astype(np.int64)
        times_s = self._keep_to_one_lobe(times_s, shortlist.shapes[beats])
        return Events(times_s, known, {"log_odds": scores[beats]})

    def _extend(self, later: Shortlist) -> Shortlist:
        dropped = max(0, self._done[-1] - BEHIND)
        self._shortlist = (
            later if self._shortlist is None else self._shortlist.slide(dropped, later)
        )
        self._done = [count - dropped for count in self._done]
        return self._shortlist

    def _is_credible(self, shortlist: Shortlist, beats: Indices) -> Flags:
        """Two guards for signals unlike any in training, which only a sure beat may pass by.

        Noise now and then makes a passable beat, but not a run of them. And a much duller wave
        right after a beat is its T wave.
        """
        times_s, sizes = shortlist.times_s[beats], shortlist.sizes[beats]
        earlier_s = self._earlier_s(times_s)
        is_in_a_run: Flags = times_s - earlier_s[: len(beats)] < _RUN_S
        is_t_wave: Flags = times_s - earlier_s[_RUN_BEATS - 2 : -1] < _T_WAVE_S
        is_t_wave &= np.exp(np.diff(self._earlier_sizes(sizes))) < _T_WAVE_SHARE
        is_sure: Flags = shortlist.scores[beats, -1] > _SURE_LOG_ODDS
        return is_sure | (is_in_a_run & ~is_t_wave)

    def _keep_to_one_lobe(self, times_s: Floats, shapes: Floats) -> Floats:
        """Where R and S are about as tall, the taller changes, and intervals would jitter."""
        peaks = shapes[:, SHAPE_REACH]
        lobes = shapes[:, SHAPE_REACH - _LOBE_REACH : SHAPE_REACH + _LOBE_REACH + 1]
        lobes = lobes / -peaks[:, None]
        each, at = np.arange(len(peaks)), lobes[:, 1:-1].argmax(axis=1) + 1
        shares = lobes[each, at]
        lags = at - _LOBE_REACH + vertex_offset(lobes[each, at - 1], shares, lobes[each, at + 1])
        for index, (sign, share) in enumerate(np.column_stack([np.sign(peaks), shares]).tolist()):
            # The very first beat has no polarity to keep to, and takes its earlier lobe.
            if share > _BIPHASIC_SHARE and (sign * self._polarity or lags[index]) < 0:
                times_s[index] += lags[index] / RATE_HZ
                sign = -sign
            self._polarity = 0.8 * self._polarity + sign
        return times_s


def _winners(times_s: Floats, scores: Floats, rows: slice) -> Indices:
    """The likeliest of each cluster that is believed: a wide beat splits its odds among lobes."""
    each: Indices = np.arange(rows.start, rows.stop)
    cluster = each[:, None] + _CLUSTER
    is_close = abs(times_s.take(cluster, mode="clip") - times_s[each, None]) < _REFRACTORY_S
    is_close &= (cluster >= 0) & (cluster < len(times_s))
    rivals = np.where(is_close, scores.take(cluster, mode="clip"), -np.inf)
    is_likeliest = rivals.argmax(axis=1) == len(_CLUSTER) // 2
    is_winner: Flags = is_likeliest & (scipy.special.expit(rivals).sum(axis=1) > _MIN_BELIEF)
    return each[is_winner]
