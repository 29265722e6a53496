"""The candidates that look like beats, kept for as long as their neighbours need them."""

from typing import NamedTuple

import numpy as np

from affect_teleop.features.heart.candidates import STANDINGS, Candidates
from affect_teleop.features.heart.neighbours import compare_with_neighbours
from affect_teleop.features.heart.networks import Network
from affect_teleop.signals.recording import Floats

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
