"""The streaming R-wave detector.

Every sharp deflection is a candidate. One network judges its shape; two more compare it with its
neighbours in shape, height and rhythm, each building on the verdicts of the one before. No verdict
feeds back, so nothing can lock on to noise, and any chunking gives the same beats.
"""

import numpy as np
from scipy.special import expit

from affect_teleop.features.blocks import Flags, Indices
from affect_teleop.features.heart import networks
from affect_teleop.features.heart.candidates import LOOK_AHEAD_S, SHAPE_REACH, CandidateFinder
from affect_teleop.features.heart.neighbours import BEHIND
from affect_teleop.features.heart.resampling import RATE_HZ
from affect_teleop.features.heart.shortlist import ROUNDS_AHEAD_S, Shortlist
from affect_teleop.features.processor import Events
from affect_teleop.features.streaming import Tail, vertex_offset
from affect_teleop.signals.recording import Floats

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


class RWaveDetector:
    """Finds the R waves of one unbroken stretch of ECG. Times count from its first sample."""

    def __init__(self, rate_hz: int) -> None:
        self._shape_network, *self._round_networks = networks.load_networks(networks.BUNDLED)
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
    is_winner: Flags = is_likeliest & (expit(rivals).sum(axis=1) > _MIN_BELIEF)
    return each[is_winner]
