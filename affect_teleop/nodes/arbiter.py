"""Passes on what the policy allows of the operator's commands."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.parameter import Parameter
from std_msgs.msg import Bool, Empty, Float32, Float64, String

from affect_teleop.behavior.estop_senders import UNKNOWN_SENDER
from affect_teleop.behavior.latches import LatchFile
from affect_teleop.behavior.policy import Decision, Policy
from affect_teleop.behavior.settings import ArbiterSettings
from affect_teleop.nodes.estop import MISSED_TOPIC, EstopTopic
from affect_teleop.nodes.senses import subscribe_senses
from affect_teleop.nodes.shell import EVENTS, KEPT, LATEST, NEWEST, SENSOR, Shell, run_node
from affect_teleop.nodes.velocity import (
    bypass,
    subscribe_velocity,
    type_mismatch,
    velocity_publisher,
)
from affect_teleop.settings import flatten, require
from affect_teleop.status import BehaviorStatus, KeyControls, OperatorStatus, RobotStatus

_STEP_S = 0.04
_REPEAT_S = 0.1


class ArbiterNode(Shell):
    def __init__(self) -> None:
        super().__init__("arbiter")
        self._settings = settings = self.declare_settings(
            ArbiterSettings(), self._configure, read_only=("stamped", "state_dir", "phrases")
        )
        require(bool(settings.state_dir), "the arbiter needs a state_dir to keep its latches in")
        self._latch_file = LatchFile(Path(settings.state_dir))
        self._policy = policy = Policy(settings, time.monotonic(), self._latch_file.latches)
        self._changed_parameters = self._latch_file.latches.parameters
        self.set_parameters_atomically(
            [Parameter(name, value=value) for name, value in self._changed_parameters.items()]
        )
        self._decision: Decision | None = None
        self._sent_velocity = (0.0, 0.0)
        self._heartbeat_s = -math.inf
        self._mistake = ""
        self._listeners = 0

        self._send_velocity = velocity_publisher(self, "cmd_vel", stamped=settings.stamped)
        self._send_status = self.status_publisher(BehaviorStatus)
        self._gripper = self.create_publisher(String, "gripper", NEWEST)
        self._behavior = self.create_publisher(String, "behavior", KEPT)
        self._shadow = self.create_publisher(String, "behavior/shadow", KEPT)
        self._speech = self.create_publisher(String, "speech", EVENTS)
        self._heartbeat = self.create_publisher(Float64, "heartbeat", NEWEST)

        subscribe_velocity(
            self, "operator/cmd_vel", self._velocity_callback, stamped=settings.stamped
        )
        self._listen(Float32, "engagement", policy.observe_engagement, SENSOR)
        self._listen(Float32, "stress", policy.observe_stress, SENSOR)
        self._listen(Bool, "engagement/ended", policy.observe_ended, KEPT)
        self._listen(Bool, "hold", policy.observe_hold, LATEST)
        self._listen(Bool, "adapt", policy.observe_adapt, KEPT)
        # Best effort: a press that the network lost must not be delivered later.
        self._listen(String, "operator/gripper", policy.observe_gripper, SENSOR)
        self.create_subscription(Empty, "operator/acknowledge", self._acknowledge_callback, SENSOR)
        self.create_subscription(Empty, "operator/reset", self._reset_callback, SENSOR)
        self._listen(String, "bumper", policy.observe_bumper, SENSOR)
        subscribe_senses(self, policy.surroundings, self._send_if_changed)
        self._estop = EstopTopic(self, self._estop_callback)
        self.create_subscription(Bool, MISSED_TOPIC, self._missed_estop_callback, LATEST)
        self.subscribe_status(OperatorStatus, self._operator_callback, LATEST)
        self.subscribe_status(KeyControls, self._keys_callback, SENSOR)
        self.subscribe_status(RobotStatus, self._robot_callback, LATEST)
        self._step()
        self.every(_STEP_S, self._step)
        self.every(_REPEAT_S, self._repeat)
        self.every(1.0, self._report)
        if settings.stamped:
            self.get_logger().info("the velocity topics are TwistStamped")

    def close(self) -> None:
        self._send_velocity(0.0, 0.0)
        self._gripper.publish(String(data="hold"))
        self._behavior.publish(String(data="stop"))
        self._latch_file.close()

    def _configure(self, settings: ArbiterSettings) -> None:
        before = flatten(self._settings)
        changes = {
            name: value for name, value in flatten(settings).items() if value != before[name]
        }
        self._changed_parameters = self._changed_parameters | changes
        self._settings = settings
        self._policy.configure(settings)

    def _listen(
        self, kind: Any, topic: str, observe: Callable[[float, Any], None], qos: Any
    ) -> None:
        def receive(message: Any) -> None:
            observe(time.monotonic(), message.data)
            self._send_if_changed()

        self.create_subscription(kind, topic, receive, qos)

    def _velocity_callback(self, linear_mps: float, angular_radps: float) -> None:
        now_s = time.monotonic()
        self._policy.observe_velocity(now_s, linear_mps, angular_radps)
        velocity = self._policy.velocity(now_s)
        if any(velocity) or any(self._sent_velocity):  # the steps repeat a standstill often enough
            self._send(velocity)

    def _acknowledge_callback(self, _: Any) -> None:
        self._policy.acknowledge(time.monotonic())
        self._step()

    def _reset_callback(self, _: Any) -> None:
        if not self._estop.may_be_held_anonymously:
            self._policy.reset(time.monotonic())

    def _estop_callback(self, source: str, is_held: bool) -> None:
        self._policy.observe_estop(source, is_held)
        if not is_held:
            for departed in self._estop.departed(self._policy.latches.estop_sources):
                self._policy.observe_estop(departed, False)
        self._step()

    def _missed_estop_callback(self, is_still_held: Any) -> None:
        for is_held in (True, is_still_held.data):
            self._policy.observe_estop(UNKNOWN_SENDER, is_held)
        self._step()

    def _keys_callback(self, keys: KeyControls) -> None:
        # The console's key must work even where no joystick node reads the keys.
        if keys.estop:
            self._policy.observe_estop("keys", True)
            self._policy.observe_estop("keys", False)
            self._step()

    def _operator_callback(self, status: OperatorStatus) -> None:
        self._policy.observe_operator(time.monotonic(), status)
        if status.is_estop_held:
            self._step()

    def _robot_callback(self, status: RobotStatus) -> None:
        self._policy.observe_robot(time.monotonic(), status.is_connected)

    def _send(self, velocity: tuple[float, float]) -> None:
        self._send_velocity(*velocity)
        self._sent_velocity = velocity

    def _send_if_changed(self) -> None:
        """Bad news acts at once. A robot that stands can wait for the next step."""
        if not any(self._sent_velocity):
            return
        velocity = self._policy.velocity(time.monotonic())
        if velocity != self._sent_velocity:
            self._send(velocity)

    def _step(self) -> None:
        now_s = time.monotonic()
        before, decision = self._decision, self._policy.step(now_s)
        self._decision, status = decision, decision.status
        self._send((decision.linear_mps, decision.angular_radps))
        # Its echo is the idle graph's largest cost, and a robot that stands can spare every other.
        if any(self._sent_velocity) or now_s - self._heartbeat_s > 1.5 * _STEP_S:
            self._heartbeat_s = now_s
            self._heartbeat.publish(Float64(data=now_s))
        if not before or decision.gripper != before.gripper:
            self._gripper.publish(String(data=decision.gripper))
        if decision.sentence:
            self._speech.publish(String(data=decision.sentence))
        if not before or status.behavior != before.status.behavior:
            self._behavior.publish(String(data=status.behavior))
        if not before or decision.shadow_behavior != before.shadow_behavior:
            self._shadow.publish(String(data=decision.shadow_behavior))
        self._latch_file.keep(replace(self._policy.latches, parameters=self._changed_parameters))

    def _repeat(self) -> None:
        assert self._decision
        self._gripper.publish(String(data=self._decision.gripper))
        self._send_status(self._decision.status)
        # A late joiner that does not ask for kept messages is told too.
        listeners, self._listeners = self._listeners, self._behavior.get_subscription_count()
        if self._listeners > listeners:
            self._behavior.publish(String(data=self._decision.status.behavior))

    def _report(self) -> None:
        assert self._decision
        status = self._decision.status
        mistake = (
            bypass(self, "cmd_vel")
            or type_mismatch(self, "cmd_vel", stamped=self._settings.stamped)
            or type_mismatch(self, "operator/cmd_vel", stamped=self._settings.stamped)
        )
        if mistake and mistake != self._mistake:
            self.get_logger().error(mistake)
        self._mistake = mistake
        if any(self._sent_velocity) and not any(self._latch_file.latches.range_sensors):
            self.get_logger().warning(
                "no range or scan is heard: obstacles limit nothing", once=True
            )
        if mistake or status.is_estopped:
            level = DiagnosticStatus.ERROR
        elif status.guard or status.speed_share < 1:
            level = DiagnosticStatus.WARN
        else:
            level = DiagnosticStatus.OK
        self.diagnose(mistake or f"{status.behavior}: {status.reason}", vars(status), level=level)


def main() -> None:
    run_node(ArbiterNode)


if __name__ == "__main__":
    main()
