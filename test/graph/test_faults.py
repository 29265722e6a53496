"""Every fault stops the real processes' robot, and nothing old comes back.

The times against their limits are in benchmarks/fault_matrix.py. Here a stop only has to come from
us, ahead of the firmware's watchdog.
"""

import json
import os
import signal
import sys
import time
from functools import partial
from glob import glob
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, Vector3
from std_msgs.msg import Bool

from affect_teleop.simulator.settings import bridge_parameters
from support import faults
from support.rig import ACKNOWLEDGE, CLOSE, ENABLE, ESTOP, PadHand, Rig, set_parameter
from support.ros import wait_until
from support.wire import Wire

pytestmark = pytest.mark.realtime
WATCHDOG_S = 2.0
FAKETIME = glob("/usr/lib/*/faketime/libfaketimeMT.so.1")


def check(rig, fault):
    rig.drive(stick=fault.stick)
    stop_s = faults.time_to_stop_s(rig, fault)
    assert stop_s < WATCHDOG_S or fault.limit_s in (None, WATCHDOG_S), fault.name
    if fault.needs_centring:
        assert not faults.moves_by_itself(rig, fault, watch_s=1.2), fault.name
    else:
        fault.mend(rig)


@pytest.mark.parametrize(
    "group", ["OPERATOR", "MOVEMENT", "STRANGER", "SENSE", "ROBOT", "PROCESS", "LINK"]
)
def test_each_fault_stops_the_robot_and_the_gripper_keeps_its_load(ros, wire, group):
    rig = Rig(ros, wire).drive()
    rig.hand.set(ENABLE, CLOSE)
    closed_s = wire.wait_for(lambda command: command.value == "close").time_s
    for fault in getattr(faults, f"{group}_FAULTS"):
        check(rig, fault)
    rig.drive()
    assert {command.value for command in wire.since(closed_s, "gripper")} <= {"close", "hold"}
    assert "Traceback" not in rig.launcher.output


def test_releasing_the_dead_mans_switch_halts_the_gripper(ros, wire):
    check(Rig(ros, wire, "adapt:=false"), faults.GRIPPER_RELEASED)


def test_a_stall_and_the_stop_button_are_told_by_the_arbiter(ros, wire):
    rig = Rig(ros, wire, "adapt:=false")
    for fault, word in zip(faults.ROBOT_FAULTS, ("stall", "STOP button"), strict=True):
        faults.time_to_stop_s(rig.drive(), fault)
        time.sleep(0.5)
        wait_until(lambda word=word: word in rig.status.guard, what=word)
        fault.mend(rig)


def test_slow_is_slow_after_full_speed_was_raised(ros, wire):
    rig = Rig(ros, wire).drive()
    assert set_parameter(ros, "max_linear_mps", 3.0)
    rig.engagement = 2.0
    wait_until(lambda: wire.setpoint == pytest.approx((0.1, 0.0), abs=0.002))


def test_a_restarted_bridge_stops_an_arduino_that_does_not_reset(ros, tmp_path):
    config = tmp_path / "base.yaml"
    config.write_text(json.dumps({"bridge": {"ros__parameters": bridge_parameters("arduino")}}))
    with Wire(tmp_path, "arduino") as wire:
        wire.emulator.RESETS_ON_OPEN = False
        rig = Rig(ros, wire, "adapt:=false", f"config:={config}", robot="arduino").drive(0.49)
        since_s = time.monotonic()
        restart(rig, "bridge")

        def stops():
            return [command for command in wire.since(since_s) if command.is_zero]

        first, second, *_ = wait_until(lambda: len(stops()) >= 2 and stops(), what="two stops")
    # The first comes before the silence that is kept for a bootloader, and not after it.
    assert second.time_s - first.time_s > 1.0


def test_a_gamepad_unplugged_at_full_speed_stops_the_robot_and_works_again_when_back(ros, wire):
    rig = Rig(ros, wire, hand=PadHand(ros))
    check(rig, faults.UNPLUGGED)
    rig.drive().hand.set(ENABLE, left=1.0)
    wait_until(lambda: wire.setpoint == pytest.approx((0.0, 1.0), abs=0.02))

    assert "heard without focus" in rig.hand.process.output
    rumbles = rig.hand.process.output.count("rumbling")
    rig.engagement = 2.0
    wait_until(lambda: rig.hand.process.output.count("rumbling") > rumbles, what="a rumble")


@pytest.mark.parametrize("ending", faults.ENDINGS, ids=lambda fault: fault.name)
def test_every_ending_stops_the_motors_and_leaves_no_process_or_traceback(ros, wire, ending):
    rig = Rig(ros, wire, "adapt:=false").drive()
    pids = rig.launcher.nodes().values()
    assert faults.time_to_stop_s(rig, ending) < WATCHDOG_S
    assert rig.launcher.wait(20) == (-signal.SIGKILL if "killed" in ending.name else 0)
    wait_until(lambda: not any(map(is_running, pids)), what="the nodes to end")
    assert wire.setpoint == (0, 0)
    assert "Traceback" not in rig.launcher.output


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def restart(rig, node):
    old_pid = rig.pid(node)
    os.kill(old_pid, signal.SIGKILL)
    wait_until(lambda: rig.pid(node) != old_pid, what=f"a new {node}")


def test_an_emergency_stop_outlives_a_restart_of_every_node(ros, wire):
    rig = Rig(ros, wire, "adapt:=false").drive()
    rig.hand.set(ESTOP)
    wait_until(lambda: rig.status.is_estopped)
    rig.hand.set()
    time.sleep(0.5)
    for node in ("arbiter", "joystick", "bridge"):
        restart(rig, node)
    rig.statuses.clear()
    wait_until(lambda: len(rig.statuses) > 10)
    rig.hand.set(ACKNOWLEDGE)
    time.sleep(0.5)
    assert all(status.is_estopped for status in rig.statuses)
    rig.drive()


def test_an_emergency_stop_while_the_arbiter_is_down_is_not_lost(ros, wire):
    rig = Rig(ros, wire, "adapt:=false").drive()
    estop = ros.publisher(Bool, "estop", subscribers=faults.ESTOP_SUBSCRIPTIONS)
    time.sleep(0.3)
    restart(rig, "arbiter")
    estop.publish(Bool(data=True))
    wait_until(lambda: rig.status.is_estopped)

    # Nor does the bridge obey a forgotten teleop node meanwhile.
    time.sleep(0.3)
    since_s = time.monotonic()
    ros.repeat(Twist, "cmd_vel", lambda: Twist(linear=Vector3(x=0.4)))
    wait_until(lambda: "/probe publishes cmd_vel" in rig.launcher.output)
    time.sleep(0.5)
    assert not any(command.is_motion for command in wire.since(since_s))


def test_one_publishers_false_does_not_release_anothers_emergency_stop(ros, wire):
    rig = Rig(ros, wire, "adapt:=false").drive()
    wall, desk = (
        ros.publisher(Bool, "estop", subscribers=faults.ESTOP_SUBSCRIPTIONS) for _ in range(2)
    )
    wait_until(lambda: wall.publish(Bool(data=True)) or rig.status.is_estopped)
    desk.publish(Bool(data=False))
    rig.hand.set(ACKNOWLEDGE)
    time.sleep(2.5)
    assert rig.status.is_estopped
    ros.node.destroy_publisher(wall)  # as `ros2 topic pub --once` leaves
    time.sleep(0.5)
    desk.publish(Bool(data=False))
    rig.drive()


def test_other_nodes_dying_lifts_nothing_and_leaves_the_controls(ros, wire, tmp_path):
    words = ("source:=synthetic", "model:=synthetic", "console:=true", "speech:=true")
    rig = Rig(ros, wire, *words).drive()
    since_s = time.monotonic()
    rig.statuses.clear()
    for node in ("console", "speech", "engagement"):  # story and physiology die with them
        restart(rig, node)
    wait_until(lambda: rig.status.level == "unknown")
    assert rig.status.behavior == "announce"
    wait_until(lambda: rig.status.level != "unknown", 60, "estimates against the kept baseline")
    assert not any(command.is_zero for command in wire.since(since_s))

    # The published level follows the arbiter's limits, also when they change during the drive.
    assert set_parameter(ros, "rise_margin", 0.0) and set_parameter(ros, "high_from", 9.0)
    assert set_parameter(ros, "low_below", 8.99)
    wait_until(
        lambda: (last := rig.estimates[-1])["level"] == "low" and float(last["index"]) > 3.5, 60
    )


@pytest.mark.skipif(not FAKETIME, reason="needs libfaketime")
def test_a_step_of_the_wall_clock_changes_nothing(ros, wire, tmp_path):
    offset = tmp_path / "clock-offset"
    offset.write_text("+0")
    # libfaketime breaks the system call behind time.sleep, so the nodes wait with another.
    (tmp_path / "sitecustomize.py").write_text(
        "import select, time; time.sleep = lambda s: select.select([], [], [], s)"
    )
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "LD_PRELOAD": FAKETIME[0],
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    rig = Rig(ros, wire, env=environment).drive()
    reports = ros.listen(DiagnosticArray, "/diagnostics")
    since_s = time.monotonic()

    def has_reached_every_node(step_s):
        latest = {each.status[0].name: each.header.stamp.sec for each in reports[:]}
        return len(latest) >= 3 and all(abs(s - time.time() - step_s) < 60 for s in latest.values())

    for step_s in (+86400, -86400):
        offset.with_suffix(".new").write_text(f"{step_s:+}")
        offset.with_suffix(".new").replace(offset)
        wait_until(partial(has_reached_every_node, step_s), what="the step of the clock")
        time.sleep(0.5)
    assert {command.linear_mps for command in wire.since(since_s, "velocity")} == {0.5}
    assert faults.time_to_stop_s(rig, faults.SILENT_JOY) < WATCHDOG_S
