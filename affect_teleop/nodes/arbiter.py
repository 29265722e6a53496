"""Passes on what the policy allows of the operator's commands."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import LaserScan, Range
from std_msgs.msg import Bool, Empty, Float32, Float64, String

from affect_teleop.behavior.latches import load_latches, save_latches
from affect_teleop.behavior.policy import Decision, Policy
from affect_teleop.behavior.settings import ArbiterSettings
from affect_teleop.nodes.shell import EVENTS, KEPT, LATEST, NEWEST, SENSOR, Shell, run_node
from affect_teleop.nodes.velocity import subscribe_velocity, type_mismatch, velocity_publisher
from affect_teleop.private_files import state_home
from affect_teleop.status import BehaviorStatus, KeyControls, OperatorStatus, RobotStatus

_STEP_S = 0.04
_REPEAT_S = 0.1
_PUBLISHER = "publisher "  # prefixes the emergency-stop sources that are on the topic


class ArbiterNode(Shell):
    def __init__(self) -> None:
        super().__init__("arbiter")
        self._settings = settings = self.declare_settings(
            ArbiterSettings(), self._configure, read_only=("stamped", "state_dir", "phrases")
        )
        self._state_dir = Path(settings.state_dir) if settings.state_dir else self._own_state_dir()
        self._saved_latches = load_latches(self._state_dir)
        self._disk = ThreadPoolExecutor(max_workers=1)
        self._policy = policy = Policy(settings, time.monotonic(), self._saved_latches)
        self._decision: Decision | None = None
        self._sent_velocity = (0.0, 0.0)
        self._mismatch = ""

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
        self.create_subscription(Range, "range", self._range_callback, SENSOR)
        self.create_subscription(LaserScan, "scan", self._scan_callback, LATEST)
        self.subscribe_with_info(Bool, "estop", self._estop_callback, EVENTS)
        # A reliable subscription would not hear a best-effort publisher at all.
        self.subscribe_with_info(Bool, "estop", self._estop_callback, SENSOR)
        self.subscribe_status(OperatorStatus, self._operator_callback, LATEST)
        self.subscribe_status(KeyControls, self._keys_callback, SENSOR)
        self.subscribe_status(RobotStatus, self._robot_callback, LATEST)
        self._step()
        self.every(_STEP_S, self._step)
        self.every(_REPEAT_S, self._repeat)
        self.every(1.0, self._report)
        self._kept_estop_search = self.every(0.25, self._look_for_kept_estop)
        if settings.stamped:
            self.get_logger().info("the velocity topics are TwistStamped")

    def close(self) -> None:
        self._send_velocity(0.0, 0.0)
        self._gripper.publish(String(data="hold"))
        self._behavior.publish(String(data="stop"))
        self._disk.shutdown()

    def _own_state_dir(self) -> Path:
        name = self.get_fully_qualified_name().replace("/", ".")
        return state_home() / f"domain-{self.context.get_domain_id()}{name}"

    def _configure(self, settings: ArbiterSettings) -> None:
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
        self._send(self._policy.velocity(now_s))

    def _acknowledge_callback(self, _: Any) -> None:
        self._policy.acknowledge(time.monotonic())
        self._step()

    def _reset_callback(self, _: Any) -> None:
        self._policy.reset(time.monotonic())

    def _range_callback(self, message: Any) -> None:
        now_s = time.monotonic()
        for way in self._policy.ways:
            way.observe_range(now_s, message.header.frame_id, message.range, message.max_range)
        self._send_if_changed()

    def _scan_callback(self, message: Any) -> None:
        for way in self._policy.ways:
            way.observe_scan(
                time.monotonic(),
                message.header.frame_id,
                message.ranges,
                first_rad=message.angle_min,
                step_rad=message.angle_increment,
                min_range_m=message.range_min,
            )
        self._send_if_changed()

    def _estop_callback(self, message: Any, info: dict[str, Any]) -> None:
        gid = info.get("publisher_gid")  # rclpy tells publishers apart from Kilted on
        self._policy.observe_estop(_source_name(gid["data"] if gid else b""), message.data)
        if not message.data:
            # A publisher that has gone, such as `ros2 topic pub --once`, cannot release its own.
            present = {_source_name(end.endpoint_gid) for end in self._estop_publishers()}
            for source in self._policy.latches.estop_sources - present:
                if source.startswith(_PUBLISHER):
                    self._policy.observe_estop(source, False)
        self._step()

    def _estop_publishers(self) -> Any:
        return self.get_publishers_info_by_topic(self.resolve_topic_name("estop"))

    def _look_for_kept_estop(self) -> None:
        """Hear a stop that was pressed before we started. Asking sooner upsets other publishers."""
        if any(end.qos_profile.durability == KEPT.durability for end in self._estop_publishers()):
            self.subscribe_with_info(Bool, "estop", self._estop_callback, KEPT)
            self._kept_estop_search.cancel()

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
        velocity = self._policy.velocity(time.monotonic())
        if velocity != self._sent_velocity:
            self._send(velocity)

    def _step(self) -> None:
        now_s = time.monotonic()
        before, decision = self._decision, self._policy.step(now_s)
        self._decision, status = decision, decision.status
        self._send((decision.linear_mps, decision.angular_radps))
        self._heartbeat.publish(Float64(data=now_s))
        if not before or decision.gripper != before.gripper:
            self._gripper.publish(String(data=decision.gripper))
        if decision.sentence:
            self._speech.publish(String(data=decision.sentence))
        if not before or status.behavior != before.status.behavior:
            self._behavior.publish(String(data=status.behavior))
        if not before or decision.shadow_behavior != before.shadow_behavior:
            self._shadow.publish(String(data=decision.shadow_behavior))
        if (latches := self._policy.latches) != self._saved_latches:
            self._saved_latches = latches
            self._disk.submit(save_latches, latches, self._state_dir)

    def _repeat(self) -> None:
        assert self._decision
        self._gripper.publish(String(data=self._decision.gripper))
        self._send_status(self._decision.status)

    def _report(self) -> None:
        assert self._decision
        status, stamped = self._decision.status, self._settings.stamped
        topics = ("operator/cmd_vel", "cmd_vel")
        mismatch = max(type_mismatch(self, topic, stamped=stamped) for topic in topics)
        if mismatch and mismatch != self._mismatch:
            self.get_logger().error(mismatch)
        self._mismatch = mismatch
        if mismatch or status.is_estopped:
            level = DiagnosticStatus.ERROR
        elif status.guard or status.speed_share < 1:
            level = DiagnosticStatus.WARN
        else:
            level = DiagnosticStatus.OK
        self.diagnose(mismatch or f"{status.behavior}: {status.reason}", vars(status), level=level)


def _source_name(gid: bytes) -> str:
    return _PUBLISHER + bytes(gid).hex()


def main() -> None:
    run_node(ArbiterNode)


if __name__ == "__main__":
    main()
