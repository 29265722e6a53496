"""Passes on what the policy allows of the operator's commands."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.parameter import Parameter
from std_msgs.msg import Bool, Empty, Float32, Float64, String

from affect_teleop.behavior.estop import UNKNOWN_SENDER
from affect_teleop.behavior.latches import LatchFile
from affect_teleop.behavior.operator_state import StressLimits
from affect_teleop.behavior.policy import Decision, Policy
from affect_teleop.behavior.settings import ArbiterSettings
from affect_teleop.errors import require
from affect_teleop.graph import BRIDGE_PREFIX_VARIABLE, COMMAND_TOPIC_VARIABLE
from affect_teleop.nodes.base import EVENTS, KEPT, LATEST, NEWEST, SENSOR, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.estop import MISSED_TOPIC, EstopTopic
from affect_teleop.nodes.publishers import SolePublisher, strangers_on
from affect_teleop.nodes.senses import subscribe_senses
from affect_teleop.nodes.velocity import subscribe_velocity, type_mismatch, velocity_publisher
from affect_teleop.settings import flatten
from affect_teleop.status import (
    BehaviorStatus,
    JoystickMessage,
    KeyControls,
    OperatorStatus,
    RobotStatus,
)

_STEP_S = 0.04
_REPEAT_S = 0.1
_UNDRIVEN_SHOWN_S = 2.0


class ArbiterNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("arbiter")
        self._settings = settings = self.declare_settings(
            ArbiterSettings(), self._configure, read_only=("stamped", "state_dir", "phrases")
        )
        require(bool(settings.state_dir), "the arbiter needs a state_dir to keep its latches in")
        self._latch_file = LatchFile(Path(settings.state_dir))
        self._command_topic = os.environ.get(COMMAND_TOPIC_VARIABLE, "")
        self._bridge_prefix = os.environ.get(BRIDGE_PREFIX_VARIABLE, "")
        self._policy = policy = Policy(
            settings,
            time.monotonic(),
            self._latch_file.latches,
            has_bridge=bool(self._bridge_prefix),
        )
        self._changed_parameters = self._latch_file.latches.parameters
        self.set_parameters_atomically(
            [Parameter(name, value=value) for name, value in self._changed_parameters.items()]
        )
        self._decision: Decision | None = None
        self._sent_velocity = (0.0, 0.0)
        self._heartbeat_s = -math.inf
        self._mistake = ""
        self._undriven, self._undriven_at_s = "", -math.inf
        self._listeners = 0

        # Our own bridge is served first. The public topics are for another base, and to watch.
        prefixes = dict.fromkeys([self._bridge_prefix, ""])
        self._velocity_senders = [
            velocity_publisher(self, f"{each}cmd_vel", stamped=settings.stamped)
            for each in prefixes
        ]
        self._grippers = [
            self.create_publisher(String, f"{each}gripper", NEWEST) for each in prefixes
        ]
        self._send_status = self.status_publisher(BehaviorStatus)
        self._behavior = self.create_publisher(String, "behavior", KEPT)
        self._shadow = self.create_publisher(String, "behavior/shadow", KEPT)
        self._speech = self.create_publisher(String, "speech", EVENTS)
        self._heartbeat = self.create_publisher(Float64, "heartbeat", NEWEST)

        self._subscribe_operator()
        self._estimates = [
            self._listen_to_one("engagement", policy.observe_engagement),
            self._listen_to_one("stress", policy.observe_stress),
        ]
        self.subscribe_status(
            StressLimits, lambda it: policy.observe_stress_limits(time.monotonic(), it), LATEST
        )
        self._listen(Bool, "engagement/ended", policy.observe_ended, KEPT)
        self._listen(Bool, "hold", policy.observe_hold, LATEST)
        self._listen(Bool, "adapt", policy.observe_adapt, KEPT)
        self._listen(String, "bumper", policy.observe_bumper, SENSOR)
        subscribe_senses(self, policy.surroundings, self._send_if_changed)
        self._estop = EstopTopic(self, self._estop_callback)
        self.create_subscription(Bool, MISSED_TOPIC, self._missed_estop_callback, LATEST)
        self.subscribe_status(KeyControls, self._keys_callback, SENSOR)
        self.subscribe_status(RobotStatus, self._robot_callback, LATEST)
        self._step()
        self.every(_STEP_S, self._step)
        self.every(_REPEAT_S, self._repeat)
        self.every(1.0, self._report)
        if settings.stamped:
            self.get_logger().info("the velocity topics are TwistStamped")

    def close(self) -> None:
        self._send((0.0, 0.0))
        self._send_gripper("hold")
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

    def _subscribe_operator(self) -> None:
        """All best effort: a press that the network lost must not be delivered later."""
        if self._command_topic:
            self.subscribe_status(
                JoystickMessage, self._command_callback, SENSOR, self._command_topic
            )
            return
        subscribe_velocity(
            self,
            "operator/cmd_vel",
            self._velocity_callback,
            self._undriven_callback,
            stamped=self._settings.stamped,
        )
        self._listen(String, "operator/gripper", self._policy.observe_gripper, SENSOR)
        self.create_subscription(Empty, "operator/acknowledge", self._acknowledge_callback, SENSOR)
        self.create_subscription(Empty, "operator/reset", self._reset_callback, SENSOR)
        self.subscribe_status(OperatorStatus, self._operator_callback, LATEST)

    def _listen_to_one(self, topic: str, observe: Callable[[float, float], None]) -> SolePublisher:
        """While two publishers take turns, the estimate is unknown."""
        sole = SolePublisher(self, topic)

        def receive(message: Any) -> None:
            observe(time.monotonic(), math.nan if sole.conflict else message.data)
            self._send_if_changed()

        self.create_subscription(Float32, topic, sole.watching(receive), SENSOR)
        return sole

    def _listen(
        self, kind: Any, topic: str, observe: Callable[[float, Any], None], qos: Any
    ) -> None:
        def receive(message: Any) -> None:
            observe(time.monotonic(), message.data)
            self._send_if_changed()

        self.create_subscription(kind, topic, receive, qos)

    def _velocity_callback(self, linear_mps: float, angular_radps: float) -> None:
        self._policy.observe_velocity(time.monotonic(), linear_mps, angular_radps)
        self._send_unless_standing()

    def _undriven_callback(self, mistake: str) -> None:
        self._undriven, self._undriven_at_s = mistake, time.monotonic()

    def _command_callback(self, command: JoystickMessage) -> None:
        self._policy.observe_command(time.monotonic(), command)
        if command.is_estop_held:
            self._step()
        else:
            self._send_unless_standing()
        if command.acknowledges:
            self._acknowledge_callback(command)
        if command.resets:
            self._reset_callback(command)

    def _send_unless_standing(self) -> None:
        velocity = self._policy.velocity(time.monotonic())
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
        self._policy.observe_robot(time.monotonic(), status)
        self._send_if_changed()

    def _send(self, velocity: tuple[float, float]) -> None:
        for send in self._velocity_senders:
            send(*velocity)
        self._sent_velocity = velocity

    def _send_gripper(self, action: str) -> None:
        for publisher in self._grippers:
            publisher.publish(String(data=action))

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
            self._send_gripper(decision.gripper)
        if decision.sentence:
            self._speech.publish(String(data=decision.sentence))
        if not before or status.behavior != before.status.behavior:
            self._behavior.publish(String(data=status.behavior))
        if not before or decision.shadow_behavior != before.shadow_behavior:
            self._shadow.publish(String(data=decision.shadow_behavior))
        self._latch_file.keep(replace(self._policy.latches, parameters=self._changed_parameters))

    def _repeat(self) -> None:
        assert self._decision
        self._send_gripper(self._decision.gripper)
        status = self._decision.status
        self._send_status(replace(status, guard=status.guard or self._input_mistake()))
        # A late joiner that does not ask for kept messages is told too.
        listeners, self._listeners = self._listeners, self._behavior.get_subscription_count()
        if self._listeners > listeners:
            self._behavior.publish(String(data=self._decision.status.behavior))

    def _input_mistake(self) -> str:
        """What is wrong with the messages that arrive, or empty."""
        if time.monotonic() - self._undriven_at_s < _UNDRIVEN_SHOWN_S:
            return self._undriven
        return next((each.conflict for each in self._estimates if each.conflict), "")

    def _graph_mistake(self) -> str:
        """What is wrong with the other nodes on our topics, or empty."""
        if names := strangers_on(self, "cmd_vel", ("arbiter", "witness")):
            effect = "our bridge ignores it" if self._bridge_prefix else "it bypasses the policy"
            return (
                f"{names} publishes cmd_vel, and {effect}: "
                "publish operator/cmd_vel, and launch with joystick:=none"
            )
        if self._command_topic and (names := strangers_on(self, "operator/cmd_vel", ("joystick",))):
            return f"{names} publishes operator/cmd_vel, which is obeyed only with joystick:=none"
        stamped = self._settings.stamped
        return type_mismatch(self, "cmd_vel", stamped=stamped) or type_mismatch(
            self, "operator/cmd_vel", stamped=stamped
        )

    def _sensor_mistake(self) -> str:
        """What holds the robot until the user mends it. At the start, sensors are still coming."""
        assert self._decision
        unheard = self._policy.surroundings.unheard_topics
        if unheard and not self._decision.status.needs_acknowledgement:
            return f"nothing moves until a range sensor is heard on {min(unheard)}"
        return self._policy.surroundings.unknown_mount

    def _report(self) -> None:
        assert self._decision
        status = self._decision.status
        mistake = self._input_mistake() or self._graph_mistake() or self._sensor_mistake()
        if mistake and mistake != self._mistake:
            self.get_logger().error(mistake)
        self._mistake = mistake
        if any(self._sent_velocity) and not self._policy.surroundings.has_heard_any:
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
