"""The streaming detector of R peaks in an ECG.

1. `r_candidates` finds every sharp deflection of either sign.
2. A small network scores the shape of each, and the plausible ones go on a shortlist.
3. In two rounds, further networks compare each with its neighbours in shape, height and rhythm.
   Each round builds on the scores of the one before.
4. The likeliest candidate within 0.2 s is the beat. Unless the network is sure of it, it must be
   one of three within 8 s, and must not be a dull wave just after a sharp one.
5. Where R and S are about equally tall, the detector keeps to one of them.

No decision feeds back into an earlier step, so nothing can lock on to noise, and any chunking gives
the same beats. A decision uses 1.94 s of later signal. Networks that looked only 1 s ahead made up
to 22 % more errors. The weights are plain numbers in `r_peaks.json`, which
`scripts/beat_training` makes.

Limits: the largest sharp deflection counts as R, which in a lead with a small r is the S. In a wide
beat with two far-apart lobes, such as a paced one, the chosen lobe can change. Electrode motion
without any heart gives false beats (315 in 12 minutes), which were too doubtful to give a feature.
Flutter was met in training only as drawn waves. This is no medical device.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from affect_teleop.features.processor import Events
from affect_teleop.features.r_candidates import (
    EARLIER_NEIGHBOURS,
    LOOK_AHEAD_S,
    RATE_HZ,
    SHAPE_REACH,
    CandidateFinder,
    Candidates,
    compare_with_neighbours,
)
from affect_teleop.features.streaming import Flags, Indices, Tail
from affect_teleop.features.waves import vertex_offset
from affect_teleop.signals.recording import Floats

BUNDLED = Path(__file__).with_suffix(".json")
ROUNDS_AHEAD_S = (0.35, 1.05)  # how far each round of comparison looks ahead

_SHORTLIST_LOG_ODDS = -5.5
_REFRACTORY_S = 0.2
# For how long a candidate waits for each round, and lastly for the decision.
_WAITS_S = LOOK_AHEAD_S + np.cumsum([*ROUNDS_AHEAD_S, _REFRACTORY_S])
_CLUSTER_OFFSETS = np.arange(-3, 4)  # among the shortlist, of the rivals for one beat
_MIN_PROBABILITY = 0.5
_SURE_LOG_ODDS = 3.0
_RUN_BEATS = 3
_RUN_S = 8.0
_T_WAVE_S = 0.42
_T_WAVE_SHARE = 0.4  # of the sharpened size of the beat before
_LOBE_REACH = 7  # in samples
_BIPHASIC_SHARE = 0.75  # a lobe of the other sign with this share of the height rivals the peak
_POLARITY_MEMORY = 0.8  # the share that carries over from one beat to the next


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron with rectifiers between its layers."""

    layers: tuple[tuple[Floats, Floats], ...]  # the weights and biases of each

    def score(self, rows: Floats) -> tuple[Floats, Floats]:
        """For each row, the log odds of a beat, and the last hidden layer that they came from."""
        for weights, biases in self.layers[:-1]:
            rows = np.maximum(rows @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return (rows @ weights + biases)[:, 0], rows


@cache
def load_networks(path: Path) -> tuple[Network, ...]:
    """The network for shapes, followed by one for each round."""
    return tuple(
        Network(tuple((np.array(weights), np.array(biases)) for weights, biases in layers))
        for layers in json.loads(path.read_text())["networks"]
    )


class Shortlist(NamedTuple):
    """The candidates whose shape could be a beat's, with an element or a row for each."""

    times_s: Floats
    log_sizes: Floats
    shapes: Floats  # of unit length, with their true signs
    traits: Floats  # the first network's last hidden layer, and the candidate's prominences
    log_odds: Floats  # a column for the shape alone, and then one for each round

    @classmethod
    def of(cls, candidates: Candidates, shape_network: Network) -> "Shortlist":
        """Score the shapes of the candidates, and keep the plausible ones."""
        log_odds, hidden = shape_network.score(candidates.descriptions)
        kept = np.flatnonzero(log_odds > _SHORTLIST_LOG_ODDS)
        shapes = candidates.shapes[kept] * candidates.heights_mv[kept, None]
        sizes = np.sqrt((shapes * shapes).sum(axis=1))
        return cls(
            times_s=candidates.times_s[kept],
            log_sizes=np.log(sizes),
            shapes=shapes / sizes[:, None],
            traits=np.hstack([hidden[kept], candidates.prominences[kept]]),
            log_odds=log_odds[kept, None].repeat(1 + len(ROUNDS_AHEAD_S), axis=1),
        )

    def followed_by(self, later: "Shortlist", dropped: int) -> "Shortlist":
        """This list without its first `dropped` candidates, and then the later one."""
        pairs = zip(self, later, strict=True)
        return Shortlist(*(np.concatenate([old[dropped:], new]) for old, new in pairs))

    def inputs(self, round_index: int, rows: slice) -> Floats:
        """What the network of this round sees of some of the candidates."""
        comparisons = compare_with_neighbours(
            self.times_s,
            self.log_sizes,
            self.shapes,
            self.log_odds[:, round_index],
            rows,
            ROUNDS_AHEAD_S[round_index],
        )
        return np.column_stack([*comparisons, self.traits[rows]])


class RPeakDetector:
    """Finds the R peaks of one unbroken stretch of ECG. Times count from its first sample."""

    def __init__(self, rate_hz: int) -> None:
        self._shape_network, *self._round_networks = load_networks(BUNDLED)
        self._finder = CandidateFinder(rate_hz)
        self._shortlist: Shortlist | None = None
        self._done = [0] * len(_WAITS_S)  # how many of the shortlist are through each step
        self._seconds = 0
        self._polarity = 0.0
        self._earlier_times_s = Tail(_RUN_BEATS - 1, fill=-np.inf)
        self._previous_log_size = Tail(1, fill=0)

    def push(self, seconds_mv: Floats, *, is_last: bool = False) -> Events:
        """Take a row of samples for each second, and give the beats that are now decided.

        With `is_last`, all remaining candidates are decided without waiting for later ones.
        """
        candidates = self._finder.push(seconds_mv)
        shortlist = self._extend(Shortlist.of(candidates, self._shape_network))
        self._seconds += len(seconds_mv)
        *rounds, to_decide = self._due_rows(shortlist, np.inf if is_last else self._seconds)
        for index, (network, rows) in enumerate(zip(self._round_networks, rounds, strict=True)):
            if rows.stop > rows.start:
                shortlist.log_odds[rows, index + 1], _ = network.score(
                    shortlist.inputs(index, rows)
                )

        log_odds = shortlist.log_odds[:, -1]
        beats = _likeliest_of_clusters(shortlist.times_s, log_odds, to_decide)
        beats = beats[self._is_credible(shortlist, beats)]
        times_s = shortlist.times_s[beats]
        known = np.minimum(times_s + _WAITS_S[-1], self._seconds - 1).astype(np.int64)
        times_s = self._keep_to_one_lobe(times_s, shortlist.shapes[beats])
        return Events(times_s, known, {"log_odds": log_odds[beats]})

    def _extend(self, later: Shortlist) -> Shortlist:
        """Add to the shortlist, and drop the candidates that no neighbour needs any more."""
        if self._shortlist is None:
            self._shortlist = later
        else:
            dropped = max(0, self._done[-1] - EARLIER_NEIGHBOURS)
            self._shortlist = self._shortlist.followed_by(later, dropped)
            self._done = [count - dropped for count in self._done]
        return self._shortlist

    def _due_rows(self, shortlist: Shortlist, now_s: float) -> list[slice]:
        """For each round and for the decision, the candidates whose wait for it has just ended."""
        ready = [int((shortlist.times_s + wait_s).searchsorted(now_s)) for wait_s in _WAITS_S]
        due = [slice(start, stop) for start, stop in zip(self._done, ready, strict=True)]
        self._done = ready
        return due

    def _is_credible(self, shortlist: Shortlist, beats: Indices) -> Flags:
        """Two checks for signals unlike any in training. Only a sure beat may skip them.

        Noise now and then makes a passable beat, but not a run of them. And a much duller wave
        right after a beat is that beat's T wave.
        """
        times_s = shortlist.times_s[beats]
        earlier_s = self._earlier_times_s(times_s)
        is_in_a_run = times_s - earlier_s[: len(beats)] < _RUN_S
        since_previous_s = times_s - earlier_s[_RUN_BEATS - 2 : -1]
        size_ratios = np.exp(np.diff(self._previous_log_size(shortlist.log_sizes[beats])))
        is_t_wave = (since_previous_s < _T_WAVE_S) & (size_ratios < _T_WAVE_SHARE)
        is_sure = shortlist.log_odds[beats, -1] > _SURE_LOG_ODDS
        is_credible: Flags = is_sure | (is_in_a_run & ~is_t_wave)
        return is_credible

    def _keep_to_one_lobe(self, times_s: Floats, shapes: Floats) -> Floats:
        """Move each beat to its other lobe if that is nearly as tall and has the usual polarity.

        Otherwise the choice between R and S would change from beat to beat, and intervals jitter.
        """
        peaks = shapes[:, SHAPE_REACH]
        near = shapes[:, SHAPE_REACH - _LOBE_REACH : SHAPE_REACH + _LOBE_REACH + 1]
        opposite = near / -peaks[:, None]
        rows = np.arange(len(peaks))
        tops = opposite[:, 1:-1].argmax(axis=1) + 1
        shares = opposite[rows, tops]
        offsets = vertex_offset(opposite[rows, tops - 1], shares, opposite[rows, tops + 1])
        lags = tops - _LOBE_REACH + offsets
        for index, (sign, share) in enumerate(np.column_stack([np.sign(peaks), shares]).tolist()):
            # The very first beat has no polarity to keep to, and takes its earlier lobe.
            prefers_other = sign * self._polarity < 0 if self._polarity else lags[index] < 0
            if share > _BIPHASIC_SHARE and prefers_other:
                times_s[index] += lags[index] / RATE_HZ
                sign = -sign
            self._polarity = _POLARITY_MEMORY * self._polarity + sign
        return times_s


def _likeliest_of_clusters(times_s: Floats, log_odds: Floats, rows: slice) -> Indices:
    """Those candidates in `rows` that are the likeliest within the refractory period.

    A wide beat splits its odds among its lobes, so it is their sum that must be high enough.
    """
    candidates: Indices = np.arange(rows.start, rows.stop)
    cluster = candidates[:, None] + _CLUSTER_OFFSETS
    is_close = abs(times_s.take(cluster, mode="clip") - times_s[candidates, None]) < _REFRACTORY_S
    is_close &= (cluster >= 0) & (cluster < len(times_s))
    rivals = np.where(is_close, log_odds.take(cluster, mode="clip"), -np.inf)
    is_likeliest = rivals.argmax(axis=1) == len(_CLUSTER_OFFSETS) // 2
    is_beat: Flags = is_likeliest & (scipy.special.expit(rivals).sum(axis=1) > _MIN_PROBABILITY)
    return candidates[is_beat]
