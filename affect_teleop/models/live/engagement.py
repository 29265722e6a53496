"""The engagement node's logic: from a source's batches to estimates, and which are current.

What a topic such as `engagement` says: each current estimate, and something every second.
"""

import math
import uuid
from dataclasses import dataclass, field

from affect_teleop.models.estimator import Estimate
from affect_teleop.models.live.check import load_models
from affect_teleop.models.live.estimators import Estimators
from affect_teleop.models.live.rest import Rest
from affect_teleop.models.live.settings import ENGAGEMENT, EngagementSettings
from affect_teleop.sources.handover import Inbox
from affect_teleop.sources.source import Samples
from affect_teleop.status import ListenerStatus, SourceStatus

_REPEAT_S = 0.85  # checked ten times a second, so no silence lasts a whole one


class Reading:
    def __init__(self) -> None:
        self.reason = "no estimate yet"  # why the number is NaN, or empty
        self._number = math.nan
        self._unsent: list[float] = []
        self._sent_s = -math.inf

    def put(self, number: float, reason: str) -> None:
        self._number, self.reason = number, reason if math.isnan(number) else ""
        self._unsent.append(number)

    def forget(self) -> None:
        if not math.isnan(self._number):
            self.put(math.nan, "the latest estimate is out of date")

    def due(self, now_s: float) -> list[float]:
        is_quiet = not self._unsent and now_s - self._sent_s >= _REPEAT_S
        numbers, self._unsent = [self._number] if is_quiet else self._unsent, []
        if numbers:
            self._sent_s = now_s
        return numbers


_ANSWER_EVERY_S = 0.5
_LEAD_S = 11.0  # until then, even the shortest window still holds the baseline
_SPOKEN_LETTERS_PER_S = 12.0  # slow speech
_SPEECH_MARGIN_S = 1.0  # the signals run a little behind the loudspeaker


@dataclass
class Update:
    """What to publish, in this order."""

    details: list[tuple[Estimate, SourceStatus]] = field(default_factory=list)
    numbers: list[tuple[str, float]] = field(default_factory=list)  # by role, which is the topic
    has_just_ended: bool = False
    answer: ListenerStatus | None = None
    notes: list[str] = field(default_factory=list)


class LiveEngagement:
    def __init__(self, settings: EngagementSettings) -> None:
        self.models = load_models(settings)
        self.inbox = Inbox()
        self._id = uuid.uuid4().hex
        self._stale_after_s = settings.stale_after_s
        self._estimators = Estimators(self.models, settings.state_dir)
        self._rest = Rest(self._estimators, settings)
        self._readings = {role: Reading() for role in self.models}
        self._status: SourceStatus | None = None  # of the latest batch
        self._advanced_s = self._answered_s = -math.inf
        self._has_heard_source = False

    def receive_status(self, status: SourceStatus, now_s: float) -> None:
        self._has_heard_source = True
        if status.listener_id == self._id:
            self.inbox.add_status(status, now_s)

    def hear_speech(self, sentence: str) -> None:
        """Played signals never heard it."""
        if self._status and self._status.is_live:
            duration_s = _SPEECH_MARGIN_S + len(sentence) / _SPOKEN_LETTERS_PER_S
            self._estimators.mask_speech(self._estimators.until_s, duration_s)

    def step(self, now_s: float) -> Update:
        """Call after each status, after samples while the inbox waits, and ten times a second."""
        update = Update()
        for status, samples in self.inbox.take(now_s):
            self._take(status, samples, update, now_s)
        for role, reading in self._readings.items():
            if self.staleness(role, now_s):
                reading.forget()
            update.numbers += [(role, number) for number in reading.due(now_s)]
        # Only then does the source know of every subscription here, and lose none of its samples.
        if self._has_heard_source and now_s - self._answered_s >= _ANSWER_EVERY_S:
            update.answer, self._answered_s = self._answer(), now_s
        update.notes, self._rest.notes = self._rest.notes, []
        return update

    def staleness(self, role: str, now_s: float) -> str:
        """Why the latest estimate does not hold now; empty when it does."""
        status = self._status
        if status and status.phase == "ended":
            return "the replay has ended"
        if status and not self._estimators.can_do_without(role, status.faults):
            return "; ".join(f"{channel}: {fault}" for channel, fault in status.faults.items())
        if now_s - self._advanced_s > self._stale_after_s:
            return "no signal is arriving"
        is_catching_up = status and status.until_s < status.current_from_s
        return "catching up with the signal" if is_catching_up else ""

    def health(self, now_s: float) -> tuple[str, dict[str, str]]:
        """Why engagement is unknown (empty when it is not), and each channel's fault."""
        quality = self._estimators.quality()
        if now_s - self._advanced_s > self._stale_after_s:
            quality = dict.fromkeys(quality, "no samples")
        reason = self._rest.prompt or self.staleness(ENGAGEMENT, now_s)
        faults = self._status.faults if self._status else {}
        return reason or self._readings[ENGAGEMENT].reason, quality | faults

    def _take(self, status: SourceStatus, samples: Samples, update: Update, now_s: float) -> None:
        if status.until_s > self._estimators.until_s:
            self._advanced_s = status.sent_s
        if status.unbroken_from_s > self._estimators.unbroken_from_s:
            self._estimators.break_at(status.unbroken_from_s)
            for reading in self._readings.values():
                reading.forget()
        self._rest.before(status)
        estimates = self._estimators.take(samples, status.until_s)
        self._rest.after(status)
        update.details += [(estimate, status) for estimate in estimates[ENGAGEMENT]]
        for role, reading in self._readings.items():
            is_recent = now_s - status.sent_s <= self._stale_after_s
            is_sound = is_recent and self._estimators.can_do_without(role, status.faults)
            for estimate in estimates[role]:
                if is_sound and estimate.time_s >= status.current_from_s:
                    number = estimate.index if role == ENGAGEMENT else estimate.probability
                    reading.put(number, estimate.reason)
                else:
                    reading.forget()
        was_running = self._status is None or self._status.phase != "ended"
        update.has_just_ended |= was_running and status.phase == "ended"
        if status.is_behind:
            self._answered_s = -math.inf
        self._status = status

    def _answer(self) -> ListenerStatus:
        can_start_anywhere = self._status is None and self._rest.baseline is not None
        until_s = None if can_start_anywhere else self._estimators.until_s
        return ListenerStatus(self._id, until_s, self._rest.span_s, self._rest.prompt, _LEAD_S)
