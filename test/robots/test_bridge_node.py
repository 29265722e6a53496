import math
import os
import signal
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState, Range
from std_msgs.msg import Bool, String

from affect_teleop.errors import UserError
from affect_teleop.nodes.base import KEPT
from affect_teleop.nodes.bridge import _record_start
from affect_teleop.status import RobotStatus
from support.ros import wait_until
from support.wire import Wire

pytestmark = pytest.mark.realtime


@pytest.fixture
def wire(tmp_path):
    with Wire(tmp_path) as wire:
        yield wire


class Publisher:
    def __init__(self, ros, wire):
        self._wire = wire
        self.linear_mps = 0.0
        self.statuses = ros.listen_status(RobotStatus)
        ros.repeat(Twist, "cmd_vel", lambda: Twist(linear=Vector3(x=self.linear_mps)))

    def wait_for(self, matches):
        first = len(self.statuses)
        wait_until(lambda: any(map(matches, self.statuses[first + 1 :])), what="robot/status")

    def drive(self):
        self.linear_mps = 0.0
        self.wait_for(lambda status: status.is_connected and not status.note)
        self.linear_mps = 3.0
        return self._wire.wait_for_motion(time.monotonic())


def test_every_stop_reaches_the_wire_and_a_restart_stops_the_robot_first(ros, wire):
    bridge, publisher = ros.start_node("bridge", port=wire.port), Publisher(ros, wire)
    assert publisher.drive().linear_mps == 0.5

    publisher.linear_mps = math.nan
    wire.wait_for_zero(time.monotonic())
    publisher.drive()
    ros.publisher(Bool, "estop").publish(Bool(data=True))
    wire.wait_for(lambda command: command.value == "e_stop")

    publisher.drive()
    bridge.kill()
    bridge.wait()
    killed_s = time.monotonic() + 0.1
    bridge = ros.start_node("bridge", port=wire.port)
    publisher.wait_for(lambda status: "centre the stick" in status.note)
    assert wire.since(killed_s)[0].name == "stop"
    assert not any(command.is_motion for command in wire.since(killed_s))

    publisher.drive()
    bridge.send_signal(signal.SIGHUP)
    bridge.wait(10)
    assert [each[1:3] for each in wire.commands[-4:]] == [
        ("stop", "stop"), ("gripper", "hold"), ("enable", 0), ("close", 0),
    ]  # fmt: skip
    assert "Traceback" not in bridge.output


def test_ctrl_z_does_not_freeze_it_and_its_status_outlasts_the_robot(ros, wire):
    words = (sys.executable, "-m", "affect_teleop.nodes.bridge", "--ros-args", "-p")
    # It is started as a shell's job, because the kernel drops the signal for a session's leader.
    bridge = ros.start(*words, f"port:={wire.port}", start_new_session=False, preexec_fn=os.setpgrp)
    publisher = Publisher(ros, wire)
    publisher.drive()
    bridge.send_signal(signal.SIGTSTP)
    publisher.linear_mps = 0.0
    wire.wait_for_zero(time.monotonic() + 0.1)

    wire.pull_cable()
    wait_until(lambda: [each.is_connected for each in publisher.statuses[-3:]] == [False] * 3)


@pytest.mark.parametrize("damage", [None, b"", b"{"])
def test_a_restarted_bridge_knows_that_the_robot_may_be_moving(tmp_path, damage):
    assert not _record_start(str(tmp_path))
    (record,) = tmp_path.iterdir()
    if damage is not None:
        record.write_bytes(damage)
    assert _record_start(str(tmp_path))


def test_a_bridge_that_could_not_know_of_its_restart_does_not_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot write"):
        _record_start(str(tmp_path / "file"))


def test_senses_are_published_in_frames_of_its_namespace_and_a_type_mismatch_is_named(ros, wire):
    options = ["--ros-args", "-r", "__ns:=/left", "-p", f"port:={wire.port}"]
    ros.start(sys.executable, "-m", "affect_teleop.nodes.bridge", *options)
    ros.repeat(TwistStamped, "left/cmd_vel", TwistStamped)
    ranges, bumps = ros.listen(Range, "left/range"), ros.listen(String, "left/bumper")
    odometry, battery = ros.listen(Odometry, "left/odom"), ros.listen(BatteryState, "left/battery")
    diagnostics = ros.listen(DiagnosticArray, "/diagnostics")
    wire.place_obstacle(0.5)
    wire.bump("rear")

    def seen():
        return {each.header.frame_id: each.range for each in ranges[:]}

    wait_until(lambda: len(seen()) == 16 and odometry and battery)
    assert seen()["left/sonar_4_at_350"] == pytest.approx(0.613, abs=0.002)
    assert seen()["left/sonar_12_at_170"] == math.inf
    assert (odometry[0].header.frame_id, odometry[0].child_frame_id) == (
        "left/odom",
        "left/base_link",
    )
    assert battery[0].voltage == pytest.approx(12.6)
    wait_until(lambda: bumps and bumps[-1].data == "rear")
    wait_until(lambda: any("stamped:=true" in each.status[0].message for each in diagnostics))


def test_tf_joins_odom_to_every_sonar(request, wire):
    messages = pytest.importorskip("tf2_msgs.msg")
    ros = request.getfixturevalue("ros")
    ros.start_node("bridge", port=wire.port)
    moving = ros.listen(messages.TFMessage, "/tf")
    fixed = ros.listen(messages.TFMessage, "/tf_static", KEPT)
    wait_until(lambda: moving and fixed and len(fixed[-1].transforms) == 16)
    base = moving[0].transforms[0]
    assert (base.header.frame_id, base.child_frame_id) == ("odom", "base_link")
    mounts = {each.child_frame_id: each.transform for each in fixed[-1].transforms}
    assert mounts["sonar_3_at_10"].translation.x == pytest.approx(0.166)
