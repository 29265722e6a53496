"""The engagement model and the optional stress model, run side by side on batches of samples."""

import math
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError
from affect_teleop.models.baseline import Span
from affect_teleop.models.estimator import Estimate
from affect_teleop.models.live.baselines import Baseline
from affect_teleop.models.live.journal import JournalledEstimator
from affect_teleop.models.live.settings import ENGAGEMENT
from affect_teleop.models.model import Model
from affect_teleop.signals.sources.source import Samples

_SPEECH = "speech"  # the feature engine takes it as a channel


class Estimators:
    def __init__(self, models: Mapping[str, Model], state_dir: str) -> None:
        self.models = models  # by role
        self.span_s: Span | None = None
        self.until_s = self.unbroken_from_s = 0.0
        self._latest_s: dict[str, float] = {}
        self._estimators = {
            role: JournalledEstimator(model, Path(state_dir, f"{role}.rows") if state_dir else None)
            for role, model in models.items()
        }

    def break_at(self, time_s: float) -> None:
        """Features start afresh from here."""
        self.unbroken_from_s, self._latest_s = time_s, {}
        for estimator in self._estimators.values():
            estimator.forget_samples()

    def restore(self, baseline: Baseline) -> None:
        """Go on from these resting values, and from what this launch has seen since."""
        for role, estimator in self._estimators.items():
            estimator.restore_baseline(baseline.states.get(role, {}))
            estimator.recall(baseline.span_s[1] if baseline.span_s else -math.inf)

    def set_baseline(self, span_s: Span) -> None:
        self.span_s = span_s
        for estimator in self._estimators.values():
            estimator.set_baseline(span_s)

    @property
    def channels(self) -> list[str]:
        """Those that have brought samples."""
        return list(self._latest_s)

    @property
    def baseline_fault(self) -> str:
        """Poor signal for the stress model alone leaves only stress unknown."""
        return self._estimators[ENGAGEMENT].baseline_fault

    def baseline_states(self) -> dict[str, dict[str, Any]]:
        return {role: each.baseline_state() or {} for role, each in self._estimators.items()}

    def take(self, samples: Samples, until_s: float) -> dict[str, list[Estimate]]:
        for channel, (times_s, values) in samples.items():
            # A restarted source may send some of them again.
            first = times_s.searchsorted(self._latest_s.get(channel, -math.inf), side="right")
            first = max(first, times_s.searchsorted(self.unbroken_from_s))
            if first < len(times_s):
                self._latest_s[channel] = times_s[-1]
                for estimator in self._estimators.values():
                    estimator.push(channel, times_s[first:], values[first:])
        is_due = self._latest_s and math.floor(until_s) > math.floor(self.until_s)
        self.until_s = max(self.until_s, until_s)
        return {role: e.advance(until_s) if is_due else [] for role, e in self._estimators.items()}

    def mask_speech(self, start_s: float, duration_s: float) -> None:
        """A heart-sound microphone hears the robot too."""
        for estimator in self._estimators.values() if self._latest_s else ():
            estimator.push(_SPEECH, [start_s], [duration_s])

    def quality(self) -> dict[str, str]:
        faults = ChainMap(*(estimator.quality() for estimator in self._estimators.values()))
        return {channel: fault for channel, fault in faults.items() if channel != _SPEECH}

    def can_do_without(self, role: str, channels: Mapping[str, str]) -> bool:
        try:
            if channels:
                self.models[role].check_channels(self._latest_s.keys() - channels.keys(), "")
        except UserError:
            return False
        return True
