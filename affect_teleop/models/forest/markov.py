"""A hidden Markov filter over the states, which looks only backwards."""

from dataclasses import dataclass

import numpy as np

from affect_teleop.signals.recording import Floats

_FLOOR = 0.01  # no single second rules a state out
_SETTLING_S = 30


@dataclass(frozen=True)
class MarkovFilter:
    change_per_s: float = 0.1  # the chance that the state is drawn anew
    evidence_per_s: float = 0.9  # neighbouring seconds share their windows, so each counts for less

    def run(self, belief: Floats, evidence: Floats) -> Floats:
        """The belief after each of these seconds."""
        beliefs = np.empty(evidence.shape)
        for row, likelihood in enumerate(self._likelihoods(evidence)):
            belief = beliefs[row] = self._step(belief, likelihood)
        return beliefs

    def settled(self, evidence: Floats) -> Floats:
        """For each row alone, the belief that it leads to when it lasts."""
        beliefs, likelihoods = evidence, self._likelihoods(evidence)
        for _ in range(_SETTLING_S):
            beliefs = self._step(beliefs, likelihoods)
        return beliefs

    def _likelihoods(self, evidence: Floats) -> Floats:
        return np.asarray((evidence + _FLOOR) ** self.evidence_per_s)

    def _step(self, belief: Floats, likelihood: Floats) -> Floats:
        expected = belief * (1 - self.change_per_s) + self.change_per_s / belief.shape[-1]
        weighed = expected * likelihood
        return np.asarray(weighed / weighed.sum(axis=-1, keepdims=True))
