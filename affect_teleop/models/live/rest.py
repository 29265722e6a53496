"""The day's baseline in a running system: given, restored, or guided and repeated if poor."""

import math

from affect_teleop.models.baseline import OPENING_STRETCH_S
from affect_teleop.models.live.baselines import Baseline, BaselineStore
from affect_teleop.models.live.estimators import Estimators
from affect_teleop.models.live.settings import ENGAGEMENT, EngagementSettings
from affect_teleop.status import SourceStatus

_GIVE_UP_S = 10.0  # of signal that the model cannot use; the operator need not sit out the rest
_COUNTDOWN_STEP_S = 30
_POOR = "The signal was too poor."
_WAITING = "Waiting for good signal to take the baseline"


class Rest:
    def __init__(self, estimators: Estimators, settings: EngagementSettings) -> None:
        self.prompt = ""
        self.notes: list[str] = []
        self._estimators, self._settings = estimators, settings
        self._store = BaselineStore(settings.state_dir, settings.person, settings.study)
        self.baseline = self._store.of_this_launch()
        if self.baseline:
            estimators.restore(self.baseline)
        longest_s = max(max(model.windows_s) for model in estimators.models.values())
        self._length_s = settings.rest_s or max(OPENING_STRETCH_S[1], longest_s)
        self._setup = ""
        self._is_guided = self._is_resting = False
        self._setback = ""
        self._good_s = 0.0  # when some channel was last good

    @property
    def span_s(self) -> list[float] | None:
        if self.baseline:
            return self.baseline.span_s
        return list(self._estimators.span_s or ()) if self._is_resting else None

    def before(self, status: SourceStatus) -> None:
        """Call before the batch is taken in."""
        if self.baseline:
            return
        if not self._setup:
            self._begin(status)
        if self._is_guided and not self._is_resting and not self._setback and status.marks:
            self._rest_from(min(first_s for first_s, _ in status.marks.values()))

    def after(self, status: SourceStatus) -> None:
        if self.baseline is None and self._is_resting:
            self._judge(status)
        self.prompt = self._guide(status) if self._is_guided and not self.baseline else ""

    def _begin(self, status: SourceStatus) -> None:
        models = self._estimators.models
        self._setup = repr([status.label, *(m.predictor.inputs for m in models.values())])
        if status.baseline_s and not status.is_guided:
            self._estimators.set_baseline((status.baseline_s[0], status.baseline_s[1]))
            self._is_resting = True
        elif not any(model.predictor.needs_baseline for model in models.values()):
            self._keep(Baseline({}))
        elif self._settings.reuse_baseline and (stored := self._store.of_today(self._setup)):
            self._estimators.restore(stored)
            self._keep(stored)
            self.notes.append(f"using today's baseline of {stored.person}")
        else:
            self._is_guided = True

    def _rest_from(self, start_s: float) -> None:
        start_s = math.floor(start_s)
        self._estimators.set_baseline((start_s, start_s + self._length_s))
        self._is_resting, self._good_s = True, start_s

    def _judge(self, status: SourceStatus) -> None:
        estimators = self._estimators
        assert estimators.span_s is not None
        if math.floor(estimators.until_s) + 1 <= estimators.span_s[1]:
            return
        if estimators.baseline_fault and status.is_live:
            self._is_guided, self._is_resting = True, False
            self._setback = _POOR
            self.notes.append(estimators.baseline_fault)
            return
        baseline = Baseline(estimators.baseline_states(), self.span_s)
        self._keep(baseline)
        if self._is_guided:
            self._store.keep_for_today(self._setup, baseline)
        self.notes.append(estimators.baseline_fault or "the baseline is taken")

    def _keep(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._store.keep_for_this_launch(baseline)

    def _guide(self, status: SourceStatus) -> str:
        now_s, estimators = self._estimators.until_s, self._estimators
        faults = estimators.quality() | status.faults
        used = estimators.models[ENGAGEMENT].channels
        bad = {name: faults.get(name, "none arrives") for name in used if faults.get(name) != ""}
        if estimators.can_do_without(ENGAGEMENT, bad):
            self._good_s = now_s
            if not self._is_resting:
                self._rest_from(now_s)
        elif self._is_resting and now_s - self._good_s > _GIVE_UP_S:
            self._is_resting, self._setback = False, _POOR
            estimators.set_baseline((math.inf, math.inf))
        if span_s := self.span_s:
            steps = math.ceil((span_s[1] - now_s) / _COUNTDOWN_STEP_S)
            left_s = min(steps * _COUNTDOWN_STEP_S, self._length_s)
            return f"{self._setback} Sit still and rest: under {left_s:g} s to go.".strip()
        if not estimators.channels and not status.faults:
            return f"{_WAITING} (no sensor is sending)."
        return f"{_WAITING} ({'; '.join(f'{name}: {fault}' for name, fault in bad.items())})."
