"""The console node: shows the run's topics in a window, and publishes what its keys ask for."""

import math
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from std_msgs.msg import Float32, String

from affect_teleop.console.app import FRAME_RATE_HZ, Console
from affect_teleop.console.settings import ConsoleSettings
from affect_teleop.console.state import EstimateDetail
from affect_teleop.features.monitor import QualityMonitor
from affect_teleop.nodes.base import EVENTS, LATEST, SENSOR, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.samples import subscribe_samples
from affect_teleop.robots.driver import Pose
from affect_teleop.signals.recording import Floats
from affect_teleop.status import (
    BehaviorStatus,
    KeyControls,
    OperatorStatus,
    QualityStatus,
    RatingAnswer,
    RobotStatus,
    SourceStatus,
    Status,
    TrialCommand,
    TrialStatus,
    WorldStatus,
)

_INPUT_RATE_HZ = 60


def _stamped(callback: Callable[..., None]) -> Callable[..., None]:
    """Wrap a callback so that it is also given the time of the call, as its last argument."""
    return lambda *values: callback(*values, time.monotonic())


class ConsoleNode(BaseNode):
    """Feeds a `Console` from the topics. Closing the window ends the node."""

    def __init__(self) -> None:
        super().__init__("console")
        settings = self.declare_settings(ConsoleSettings())
        self._senders: dict[type[Status], Callable[[Status], None]] = {
            KeyControls: self.status_publisher(KeyControls),
            TrialCommand: self.status_publisher(TrialCommand, EVENTS),
            RatingAnswer: self.status_publisher(RatingAnswer, EVENTS),
        }
        self._console = Console(settings, lambda status: self._senders[type(status)](status))
        self._state = self._console.state
        self._subscribe_robot()
        if settings.is_experimenter:
            self._subscribe_physiology(settings.source)
            self.create_subscription(DiagnosticArray, "/diagnostics", self._health_callback, SENSOR)
        self.every(1 / _INPUT_RATE_HZ, self._read_input)
        self.every(1 / FRAME_RATE_HZ, _stamped(self._console.draw))
        self.every(1.0, self._report_frame_rate)

    def _subscribe_robot(self) -> None:
        state = self._state
        self.subscribe_status(BehaviorStatus, _stamped(state.behavior.put), LATEST)
        self.subscribe_status(OperatorStatus, _stamped(state.operator.put), LATEST)
        self.subscribe_status(RobotStatus, _stamped(state.robot.put), LATEST)
        self.subscribe_status(SourceStatus, _stamped(state.physiology.put), LATEST)
        self.subscribe_status(TrialStatus, _stamped(state.trial.put), LATEST)
        self.subscribe_status(WorldStatus, _stamped(state.put_world), LATEST)
        self.create_subscription(Odometry, "odom", self._odometry_callback, LATEST)
        self._subscribe_data(String, "speech", state.caption.put)

    def _subscribe_physiology(self, source: str) -> None:
        self._quality_monitor = QualityMonitor()
        self._state.own_quality = self._quality_monitor.reasons
        self.subscribe_status(QualityStatus, _stamped(self._state.quality.put), LATEST)
        self._subscribe_data(Float32, "engagement", self._state.put_index)
        self._subscribe_data(Float32, "stress", self._state.stress.put)
        self.create_subscription(
            DiagnosticArray, "engagement/detail", self._detail_callback, SENSOR
        )
        subscribe_samples(self, self._samples_callback, source)

    def _samples_callback(self, channel: str, times_s: Floats, values: Floats) -> None:
        self._state.traces.push(channel, times_s, values, time.monotonic())
        self._quality_monitor.push(channel, times_s, values)

    def _subscribe_data(self, kind: Any, topic: str, put: Callable[[Any, float], None]) -> None:
        def receive(message: Any) -> None:
            put(message.data, time.monotonic())

        self.create_subscription(kind, topic, receive, SENSOR)

    def _detail_callback(self, message: Any) -> None:
        for status in message.status:
            detail = EstimateDetail.from_keys({each.key: each.value for each in status.values})
            self._state.detail.put(detail, time.monotonic())

    def _health_callback(self, message: Any) -> None:
        for status in message.status:
            if status.name == f"{self.get_namespace().rstrip('/')}/recorder":
                self._state.is_recording.put(status.level == DiagnosticStatus.OK, time.monotonic())

    def _odometry_callback(self, message: Any) -> None:
        position = message.pose.pose.position
        quaternion = message.pose.pose.orientation
        pose = Pose(position.x, position.y, 2 * math.atan2(quaternion.z, quaternion.w))
        self._state.put_odometry(pose, time.monotonic())

    def _read_input(self) -> None:
        self._console.read_input(time.monotonic())
        if self._console.interaction.is_closed:
            self.end_process()

    def _report_frame_rate(self) -> None:
        rate_hz = self._console.frame_rate_hz()
        is_smooth = rate_hz >= FRAME_RATE_HZ / 2
        level = DiagnosticStatus.OK if is_smooth else DiagnosticStatus.WARN
        message = "drawing" if is_smooth else "the window lags: make it smaller"
        self.diagnose(message, {"frame_rate_hz": f"{rate_hz:.1f}"}, level=level)

    def close(self) -> None:
        self._console.close()


def main() -> None:
    """Run the console node."""
    run_node(ConsoleNode)


if __name__ == "__main__":
    main()
