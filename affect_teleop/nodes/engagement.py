"""Publishes an estimate of engagement, and of stress, for each second of the operator's signals."""

import time
from importlib import import_module
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool, Float32, String

from affect_teleop.behavior.operator_state import StressLimits
from affect_teleop.models.estimator import Estimate
from affect_teleop.models.live.engagement import LiveEngagement
from affect_teleop.models.live.settings import ENGAGEMENT, STRESS, EngagementSettings
from affect_teleop.nodes.base import EVENTS, KEPT, SAMPLES, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.samples import subscribe_samples
from affect_teleop.signals.recording import Floats
from affect_teleop.status import ListenerStatus, QualityStatus, SourceStatus

# Deep and kept, for a recorder that joins after the opening burst.
_DETAILS = QoSProfile(depth=SAMPLES.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class EngagementNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("engagement")
        settings = self.declare_settings(EngagementSettings())
        self._live = LiveEngagement(settings)
        if STRESS in self._live.models:
            self._publish_limits = self.status_publisher(StressLimits)
        self._numbers = {
            role: self.create_publisher(Float32, role, EVENTS) for role in self._live.models
        }
        self._details = self.create_publisher(DiagnosticArray, "engagement/detail", _DETAILS)
        self._ended = self.create_publisher(Bool, "engagement/ended", KEPT)
        self._publish_quality = self.status_publisher(QualityStatus)
        self._publish_answer = self.status_publisher(ListenerStatus, EVENTS)
        self.create_subscription(
            String, "speech", lambda it: self._live.hear_speech(it.data), EVENTS
        )
        subscribe_samples(self, self._samples_callback, settings.source)
        # Last, so that a source which reaches this subscription has found all the others.
        self.subscribe_status(SourceStatus, self._status_callback, SAMPLES)
        self.every(0.1, self._step)
        self.every(1.0, self._report_health)
        import_module("scipy.signal")  # while DDS discovers, and not when the first samples wait

    def _samples_callback(self, channel: str, times_s: Floats, values: Floats) -> None:
        self._live.inbox.add_samples(channel, times_s, values)
        if self._live.inbox.is_waiting:
            self._step()

    def _status_callback(self, status: SourceStatus) -> None:
        self._live.receive_status(status, time.monotonic())
        self._step()

    def _step(self) -> None:
        update = self._live.step(time.monotonic())
        for estimate, source in update.details:
            self._details.publish(self._detail(estimate, source))
        for role, number in update.numbers:
            if role == STRESS and (alarm := self._live.models[STRESS].alarm):
                self._publish_limits(StressLimits(alarm.above, alarm.below))
            self._numbers[role].publish(Float32(data=number))
        if update.has_just_ended:
            self._ended.publish(Bool(data=True))
        if update.answer:
            self._publish_answer(update.answer)
        for note in update.notes:
            self.get_logger().info(note)

    def _detail(self, estimate: Estimate, source: SourceStatus) -> Any:
        model = self._live.models[ENGAGEMENT]
        values = vars(estimate) | {
            "drivers": ", ".join(estimate.drivers),
            "target": model.target,
            "caveat": model.caveat,
            "source": source.label,
            "synthetic": source.synthetic,
        }
        level = DiagnosticStatus.WARN if estimate.level == "unknown" else DiagnosticStatus.OK
        return self.diagnostic(ENGAGEMENT, estimate.reason, values, level=level)

    def _report_health(self) -> None:
        reason, faults = self._live.health(time.monotonic())
        self._publish_quality(QualityStatus(faults))
        self.diagnose(
            reason or "estimating",
            {channel: fault or "good" for channel, fault in faults.items()},
            level=DiagnosticStatus.WARN if reason or any(faults.values()) else DiagnosticStatus.OK,
        )


def main() -> None:
    run_node(EngagementNode)


if __name__ == "__main__":
    main()
