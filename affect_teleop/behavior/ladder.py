"""The four behaviours, and the steps between them."""

from enum import Enum

from affect_teleop.behavior.operator_state import Engagement, Level, Stress
from affect_teleop.behavior.settings import PolicySettings


class Mode(Enum):
    """A behaviour with its cause. Where there is a warning, the phrase has the same name."""

    FOLLOW = "follow", "engagement is high"
    FOLLOW_UNADAPTED = "follow", "adaptation is off"
    ANNOUNCE = "announce", "engagement is medium"
    CAUTION_STRESS = "announce", "stress is high"
    CAUTION_UNKNOWN = "announce", "engagement is unknown"
    SLOW_LOW = "slow", "engagement is low"
    SLOW_UNKNOWN = "slow", "engagement is unknown"
    STOP_START = "stop", "waiting for the operator"
    STOP_LOW = "stop", "engagement stayed low"
    STOP_UNKNOWN = "stop", "engagement stayed unknown"
    STOP_ENDED = "stop", "the recording has ended"
    STOP_EMERGENCY = "stop", "emergency stop"

    def __init__(self, behavior: str, reason: str) -> None:
        self.behavior = behavior
        self.reason = reason


class Ladder:
    def __init__(
        self, settings: PolicySettings, engagement: Engagement, stress: Stress, *, adapt: bool
    ) -> None:
        self.settings = settings
        self.adapt = adapt
        self.mode = Mode.STOP_START
        self._engagement = engagement
        self._stress = stress
        self._stop_at_s = 0.0
        self._is_renewable = False

    @property
    def is_stopped(self) -> bool:
        return self.mode.behavior == "stop"

    @property
    def may_leave_slow(self) -> bool:
        return self._engagement.level > Level.LOW and not self._engagement.is_unsure

    @property
    def speed_share(self) -> float:
        if self.mode in (Mode.CAUTION_STRESS, Mode.CAUTION_UNKNOWN):
            return self.settings.caution_share
        return {"stop": 0.0, "slow": self.settings.slow_share}.get(self.mode.behavior, 1.0)

    def stop_in_s(self, now_s: float) -> float | None:
        """When the robot stops if nothing gets better."""
        if self.mode.behavior == "slow":
            return max(self._stop_at_s - now_s, 0.0)
        if self.mode is Mode.CAUTION_UNKNOWN and not self._engagement.is_known:
            return self._engagement.allowance_s + self.settings.stop_after_s
        return None

    def acknowledge(self, now_s: float, *, may_leave_stop: bool) -> None:
        is_renewal = self.mode.behavior == "slow" and self._is_renewable
        if is_renewal or (self.is_stopped and may_leave_stop):
            self._begin_slow(now_s, is_renewable=True)
            self.advance(now_s)

    def advance(self, now_s: float) -> None:
        if self.is_stopped:
            return
        engagement = self._engagement
        is_slow = self.mode.behavior == "slow"
        if not self.adapt:
            self.mode = Mode.FOLLOW_UNADAPTED
        elif engagement.level is Level.LOW or (is_slow and not self.may_leave_slow):
            if not is_slow:
                self._begin_slow(now_s, is_renewable=False)
            if now_s >= self._stop_at_s:
                self.mode = Mode.STOP_UNKNOWN if engagement.is_unsure else Mode.STOP_LOW
            else:
                self.mode = Mode.SLOW_UNKNOWN if engagement.is_unsure else Mode.SLOW_LOW
        elif engagement.is_unsure:
            self.mode = Mode.CAUTION_UNKNOWN
        elif self._stress.is_high:
            self.mode = Mode.CAUTION_STRESS
        else:
            self.mode = Mode.FOLLOW if engagement.level is Level.HIGH else Mode.ANNOUNCE

    def _begin_slow(self, now_s: float, *, is_renewable: bool) -> None:
        self.mode = Mode.SLOW_LOW
        self._stop_at_s = now_s + self.settings.stop_after_s
        self._is_renewable = is_renewable
