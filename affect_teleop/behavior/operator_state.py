"""What the policy believes about the operator, given estimates that come and go."""

import math
from dataclasses import dataclass
from enum import IntEnum

from affect_teleop.behavior.settings import PolicySettings
from affect_teleop.status import Status


class Level(IntEnum):
    LOW = 0
    MEDIUM = 1
    HIGH = 2


class Streak:
    """How long estimates have met a condition. Silence never lengthens it."""

    def __init__(self) -> None:
        self._since_s: float | None = None

    def clear(self) -> None:
        self._since_s = None

    def extend(self, now_s: float, is_met: bool) -> float:
        if not is_met:
            self.clear()
            return -math.inf
        if self._since_s is None:
            self._since_s = now_s
        return now_s - self._since_s


class Engagement:
    """The level falls at once and rises slowly. Unknown is never good news."""

    def __init__(self, settings: PolicySettings, now_s: float) -> None:
        self.settings = settings
        self.level = Level.LOW
        self.is_unsure = True  # unknown now, or known again for too short a time
        self._has_level = False
        self._valid_at_s: float | None = None
        self._checked_at_s = now_s
        self._unknown_for_s = 0.0
        self._validity = Streak()
        self._rises = {Level.MEDIUM: Streak(), Level.HIGH: Streak()}

    @property
    def is_known(self) -> bool:
        return self._valid_at_s is not None

    @property
    def allowance_s(self) -> float:
        """How much longer unknown may last before it counts as low."""
        return max(self.settings.unknown_allowance_s - self._unknown_for_s, 0.0)

    def advance(self, now_s: float) -> None:
        if self._valid_at_s is not None:
            silent_from_s = self._valid_at_s + self.settings.estimate_timeout_s
            if now_s >= silent_from_s:
                self._lose_signal()
                self._checked_at_s = silent_from_s
        if not self.is_known:
            spent_s = min(now_s - self._checked_at_s, self.allowance_s)
            self._unknown_for_s += spent_s
            if self.allowance_s < 1e-9:
                self.level = Level.LOW
        self._checked_at_s = now_s

    def observe(self, now_s: float, index: float) -> None:
        self.advance(now_s)
        if not 1 <= index <= 9:
            self._lose_signal()
            return
        settings = self.settings
        if self._valid_at_s is not None:
            self._unknown_for_s = max(self._unknown_for_s - (now_s - self._valid_at_s), 0.0)
        self._valid_at_s = now_s
        # Bad news is believed at once.
        if self._validity.extend(now_s, True) >= settings.rise_hold_s or index < settings.low_below:
            self.is_unsure = False

        # The margin stops dithering between two levels, so the very first level needs none.
        margin = settings.rise_margin if self._has_level else 0.0
        for level, floor in ((Level.MEDIUM, settings.low_below), (Level.HIGH, settings.high_from)):
            held_s = self._rises[level].extend(now_s, index >= floor + margin - 1e-6)
            if index < floor:
                self.level = min(self.level, Level(level - 1))
            elif held_s >= settings.rise_hold_s:
                self.level = max(self.level, level)
        self._has_level = self._has_level or not self.is_unsure

    def _lose_signal(self) -> None:
        self._valid_at_s = None
        self.is_unsure = True
        self.level = min(self.level, Level.MEDIUM)
        for streak in (self._validity, *self._rises.values()):
            streak.clear()


@dataclass(frozen=True)
class StressLimits(Status):
    """The limits of the model behind `stress`, sent along with each of its probabilities."""

    TOPIC = "stress/limits"

    above: float = PolicySettings.stress_above
    below: float = PolicySettings.stress_below


class Stress:
    """High after a stretch above one limit, until a stretch under another.

    The limits are the publisher's own for as long as it repeats them, and else the settings'. So
    nothing has to be kept over a restart, and one publisher never inherits those of another.
    Settings that the user has changed outrank the publisher's.
    """

    def __init__(self, settings: PolicySettings, *, is_high: bool = False) -> None:
        self.settings = settings
        self.is_high = is_high
        self._valid_at_s = -math.inf
        self._streak = Streak()
        self._stated_limits = StressLimits()
        self._stated_at_s = -math.inf

    def observe_limits(self, now_s: float, limits: StressLimits) -> None:
        if 0 < limits.below < limits.above < 1:
            self._stated_limits, self._stated_at_s = limits, now_s

    def observe(self, now_s: float, probability: float) -> None:
        settings = self.settings
        is_valid = 0 <= probability <= 1
        is_broken = not is_valid or now_s - self._valid_at_s >= settings.estimate_timeout_s
        # A hole in the estimates restarts the way out of the restriction, but not the way in.
        if self.is_high and is_broken:
            self._streak.clear()
        if not is_valid:
            return
        self._valid_at_s = now_s
        limits = self._limits(now_s)
        is_turning = probability < limits.below if self.is_high else probability > limits.above
        if self._streak.extend(now_s, is_turning) >= settings.stress_hold_s:
            self.is_high = not self.is_high
            self._streak.clear()

    def _limits(self, now_s: float) -> StressLimits:
        own = StressLimits(self.settings.stress_above, self.settings.stress_below)
        is_stated = now_s - self._stated_at_s < self.settings.estimate_timeout_s
        return self._stated_limits if is_stated and own == StressLimits() else own
