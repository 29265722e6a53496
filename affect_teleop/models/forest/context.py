"""Each cue over the last seconds and minutes, set against the baseline and the run so far.

Everything starts from the baseline's value, as if rest had lasted for ever, so no column says how
long the run has been going.
"""

import numpy as np
import scipy  # its submodules load on first use, which keeps the launcher's check quick
from numpy.typing import NDArray

from affect_teleop.models.forest.cues import Cue, inputs_of
from affect_teleop.models.forest.gain import at_resting_gain
from affect_teleop.signals.recording import Floats

_RECENT_S = (15.0, 60.0, 200.0)  # time constants of running averages
_HISTORY_S = 400.0
_HISTORY_CEILING = 0.6  # of the peak; were history to catch up, a task that lasts would fade
_LEAST_PRESENCE = 0.2  # of the shortest average: a cue is missing after 24 s without a value

VIEWS = (
    *(f"{span:g} s less rest" for span in _RECENT_S),
    *(f"{span:g} s plain" for span in _RECENT_S),
    *(f"{span:g} s less history" for span in _RECENT_S),
    *(f"{span:g} s less peak" for span in _RECENT_S),
    "quick change",
    "slow change",
    "level",  # not learned from, only watched: a heart rate tells people apart, not states
)
LEARNED = len(VIEWS) - 1
WATCHED = [VIEWS.index("15 s less rest"), VIEWS.index("level")]  # for unfamiliar signals
_PLAIN = VIEWS.index("15 s plain")


class Context:
    def __init__(self, cues: tuple[Cue, ...]) -> None:
        self._features = [cue.feature for cue in cues]
        windows_s = inputs_of(cues).windows_s
        self._windows = [windows_s.index(cue.window_s) for cue in cues]
        self._knees = np.array([cue.knee for cue in cues])
        self._is_comparable = np.array([cue.is_comparable for cue in cues])
        self._has_level = np.array([cue.has_level for cue in cues])
        # For each time constant, the weighted sums of the values and of their presence.
        self._kept = np.exp(-1 / np.array([*_RECENT_S, _HISTORY_S]))
        self._sums = np.zeros((len(self._kept), 1, 2, len(cues)))
        self._sums[:, 0, 1] = self._kept[:, None]
        self._peak = np.zeros(len(cues))

    def views(
        self, rows: Floats, baseline: Floats, wanted: slice | NDArray[np.intp] = slice(None)
    ) -> Floats:
        """Take in the next seconds, and give the wanted ones as rows × cues × views."""
        rows, rest = at_resting_gain(rows, baseline, self._features), self._softened(baseline)
        averages, presence = self._averages(self._softened(rows) - rest)
        peaks = np.maximum(np.maximum.accumulate(averages[1]), self._peak)
        self._peak = peaks[-1]
        recent, peaks = averages[:-1, wanted], peaks[wanted]
        history = np.minimum(averages[-1, wanted], _HISTORY_CEILING * peaks)
        parts = [
            recent,
            np.where(self._is_comparable, recent + rest, 0.0),
            recent - history,
            recent - peaks,
            recent[:-1] - recent[1:],
            np.where(self._has_level, recent[:1] + rest, 0.0),
        ]
        is_present = (presence[wanted] >= _LEAST_PRESENCE) & np.isfinite(rest)
        views = np.where(is_present, np.concatenate(parts), np.nan)
        return np.ascontiguousarray(views.transpose(1, 2, 0))

    def plain(self, views: Floats) -> Floats:
        """The shortest average of the comparable cues, in their own units."""
        return np.asarray(self._knees * np.sinh(views[..., _PLAIN]))

    def _softened(self, values: Floats) -> Floats:
        chosen = values[..., self._windows, np.arange(len(self._windows))]
        return np.asarray(np.arcsinh(chosen / self._knees))

    def _averages(self, changes: Floats) -> tuple[Floats, Floats]:
        """Gaps are skipped, not filled."""
        is_known = np.isfinite(changes)
        terms = np.stack([np.where(is_known, changes, 0.0), is_known], axis=1)
        sums = np.empty((len(self._kept), *terms.shape))
        for place, kept in enumerate(self._kept):
            sums[place], self._sums[place] = scipy.signal.lfilter(
                [1 - kept], [1, -kept], terms, axis=0, zi=self._sums[place]
            )
        return sums[:, :, 0] / np.maximum(sums[:, :, 1], 1e-9), sums[0, :, 1]
