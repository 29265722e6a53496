"""Turns the gamepad or `joy`, the console's keys and the scripted driver into `operator/*`."""

import math
import os
import time
from dataclasses import replace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Joy
from std_msgs.msg import Empty, Float64, String

from affect_teleop.graph import COMMAND_TOPIC_VARIABLE
from affect_teleop.joystick.gamepad import Gamepad
from affect_teleop.joystick.mapping import JoyMapping, JoystickSettings
from affect_teleop.joystick.stick import SCRIPT, Stick
from affect_teleop.nodes.base import EVENTS, LATEST, SENSOR, BaseNode
from affect_teleop.nodes.container import run_node
from affect_teleop.nodes.publishers import SolePublisher
from affect_teleop.nodes.velocity import velocity_publisher
from affect_teleop.status import (
    BehaviorStatus,
    Controls,
    JoystickMessage,
    KeyControls,
    OperatorStatus,
    ScriptedControls,
)

_REPEAT_S = 0.04
_STALE_S = 0.2
_POLL_S = 0.002


class JoystickNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("joystick")
        self._settings = settings = self.declare_settings(JoystickSettings())
        self._stick = Stick(settings)
        self._mapping = JoyMapping(settings)
        self._intent = self._stick.intent(time.monotonic())
        self._warnings = 0
        self._is_driving, self._published_at_s = False, -math.inf  # zeros are repeated less often
        self._pad_state: tuple[list[float], list[int]] | None = None
        # A launched arbiter obeys only this topic. The public ones are then for those who watch.
        topic = os.environ.get(COMMAND_TOPIC_VARIABLE)
        self._send_command = topic and self.status_publisher(JoystickMessage, EVENTS, topic)
        self._send_velocity = velocity_publisher(self, "operator/cmd_vel", stamped=settings.stamped)
        self._send_status = self.status_publisher(OperatorStatus)
        self._gripper = self.create_publisher(String, "operator/gripper", EVENTS)
        self._acknowledge = self.create_publisher(Empty, "operator/acknowledge", EVENTS)
        self._reset = self.create_publisher(Empty, "operator/reset", EVENTS)

        has_pad = settings.joystick == "gamepad"
        self._pad = Gamepad(settings, is_exclusive=True) if has_pad else None
        self._refusal = ""
        if self._pad:
            self._fast_poll = self.every(_POLL_S, self._poll_pad)
            self._fast_poll.cancel()  # until there is a pad
            self.subscribe_status(KeyControls, partial(self._controls_callback, "keys"), SENSOR)
            if settings.scripted_driver:
                on_script = partial(self._controls_callback, SCRIPT)
                self.subscribe_status(ScriptedControls, on_script, SENSOR)
        else:
            self._joy = SolePublisher(self, "joy", on_change=self._stick.start_afresh)
            self.create_subscription(Joy, "joy", self._joy.watching(self._joy_callback), SENSOR)
        self.create_subscription(Float64, "heartbeat", self._heartbeat_callback, LATEST)
        self.subscribe_status(BehaviorStatus, self._behavior_callback, LATEST)
        self.every(_REPEAT_S, self._repeat)
        self.every(1.0, self._report)

    def close(self) -> None:
        if self._send_command:
            self._send_command(JoystickMessage(**vars(self._intent.status), gripper="hold"))
        self._send_velocity(0.0, 0.0)
        self._gripper.publish(String(data="hold"))

    def _joy_callback(self, joy: Any) -> None:
        now_s = time.monotonic()
        controls, fault = self._mapping.read(now_s, joy.axes, joy.buttons, joy.header.frame_id)
        if conflict := self._joy.conflict:
            controls, fault = Controls(estop=controls.estop), conflict
        self._stick.observe(now_s, "joy", controls, fault)
        self._publish()

    def _controls_callback(self, device: str, controls: Controls) -> None:
        if self._stick.observe(time.monotonic(), device, controls):
            self._publish()

    def _heartbeat_callback(self, message: Any) -> None:
        self._stick.heartbeat_s = message.data
        if time.monotonic() - self._published_at_s > _STALE_S:
            self._publish()  # after a freeze, the last intent must not be repeated
        status = replace(self._intent.status, heartbeat_s=message.data)
        # The stick is repeated with the echo, but no press is.
        self._intent = replace(self._intent, status=status, acknowledges=False, resets=False)
        if self._send_command:
            self._send_command(self._intent.command)
        self._send_status(status)

    def _behavior_callback(self, status: BehaviorStatus) -> None:
        self._stick.observe_behavior(status)
        if self._pad and status.warnings > self._warnings:
            self._pad.rumble()
        self._warnings = status.warnings

    def _poll_pad(self, *, is_repeat: bool = False) -> None:
        assert self._pad
        previous, state = self._pad_state, self._pad.poll()
        self._pad_state = state
        if self._pad.refusal not in ("", self._refusal):
            self.get_logger().warning(self._pad.refusal)
        self._refusal = self._pad.refusal
        if state is None and previous is not None:
            self._fast_poll.cancel()
            self._mapping = JoyMapping(self._settings)
            self._stick.unplug("gamepad", "the gamepad was unplugged")
            self.get_logger().warning("the gamepad was unplugged")
            self._publish()
        elif state is not None and (is_repeat or state != previous):
            if previous is None:
                self._fast_poll.reset()
                self.get_logger().info(f"using the gamepad {self._pad.name}")
            now_s = time.monotonic()
            self._stick.observe(now_s, "gamepad", *self._mapping.read(now_s, *state))
            self._publish()

    def _repeat(self) -> None:
        if self._pad:
            self._poll_pad(is_repeat=True)
        is_due = self._is_driving or time.monotonic() - self._published_at_s > 1.5 * _REPEAT_S
        if self._pad_state is None and is_due:
            self._publish()

    def _publish(self) -> None:
        self._published_at_s = time.monotonic()
        before, intent = self._intent, self._stick.intent(self._published_at_s)
        if self._refusal and not intent.status.device:
            intent = replace(intent, status=replace(intent.status, note=self._refusal))
        self._intent = intent
        if self._send_command:
            self._send_command(intent.command)
        self._is_driving = bool(intent.linear_mps or intent.angular_radps)
        # The arbiter judges a press by the command and status that it has, so those go first.
        self._send_velocity(intent.linear_mps, intent.angular_radps)
        if intent.status != before.status:
            self._send_status(intent.status)
        if intent.gripper and not intent.gripper == before.gripper == "hold":
            self._gripper.publish(String(data=intent.gripper))
        if intent.acknowledges:
            self._acknowledge.publish(Empty())
        if intent.resets:
            self._reset.publish(Empty())

    def _report(self) -> None:
        note = self._intent.status.note
        level = DiagnosticStatus.WARN if note else DiagnosticStatus.OK
        self.diagnose(note or "armed", {"device": self._intent.status.device}, level=level)


def main() -> None:
    run_node(JoystickNode)


if __name__ == "__main__":
    main()
