"""What every installed driver must do, against its emulator on a real pseudo-terminal."""

import math
import time

import pytest

from affect_teleop import plugins
from support.link_bench import Bench
from support.ros import wait_until
from support.wire import Wire

pytestmark = pytest.mark.realtime

DRIVERS, _ = plugins.load_all(plugins.ROBOTS)
EMULATED_ROBOTS = [name for name, driver in DRIVERS.items() if getattr(driver, "EMULATOR", "")]


@pytest.fixture(params=EMULATED_ROBOTS)
def bench(request, tmp_path, quick_boot):
    with Wire(tmp_path, request.param) as wire, Bench(wire, request.param) as bench:
        yield bench


def test_it_drives_as_asked_reports_where_it_went_and_stops_on_closing(bench):
    wire = bench.wire
    bench.drive(-0.3, 0.5)
    wait_until(lambda: wire.speed == wire.setpoint and all(wire.speed))
    assert wire.speed == pytest.approx((-0.3, 0.5), abs=0.015)
    if wire.emulator.HAS_ODOMETRY:
        wait_until(lambda: bench.reports[-1].linear_mps == pytest.approx(-0.3, abs=0.03))
        wait_until(lambda: bench.reports[-1].angular_radps == pytest.approx(0.5, abs=0.05))

    bench.link.brake()
    wait_until(lambda: wire.speed == (0, 0))
    bench.wait_for_reports(2)
    with wire.world() as world:
        assert world.odometry.x_m < -0.02
        if wire.emulator.HAS_ODOMETRY:
            assert bench.reports[-1].pose == pytest.approx(world.odometry, abs=0.005)

    bench.drive()
    bench.link.close()
    assert wire.setpoint == (0, 0)


def test_silence_stops_the_wheels_and_the_gripper_long_before_the_firmware_would(bench):
    wire = bench.wire
    bench.drive()
    with wire.world() as world:
        before = world.gripper.opening
    if wire.emulator.HAS_GRIPPER:
        bench.action = "close"
        wire.wait_for(lambda command: command.value == "close")
    bench.velocity = bench.action = None
    silent_s = time.monotonic()

    zero = wire.wait_for_zero(silent_s)
    bench.wait_for_reports(3)
    assert zero.time_s - silent_s < 1.0
    keep_alives = wire.since(zero.time_s, "velocity")
    assert keep_alives
    assert all(command.is_zero for command in keep_alives)
    assert not wire.since(0, "pulse")
    # A servo still travels to the last step that it was given.
    wait_until(lambda: not wire.emulator.world.gripper.are_paddles_moving)
    if wire.emulator.HAS_GRIPPER:
        assert 0 < wire.emulator.world.gripper.opening < before


def test_it_comes_back_stopped_after_each_kind_of_fault(bench):
    wire = bench.wire
    faults = {
        "lead": (wire.pull_cable, wire.replug),
        "adapter": (lambda: wire.pull_cable(usb=True), wire.replug),
        "reboot": (lambda: wire.reboot(0.7), lambda: None),
        "noise": (wire.add_noise, lambda: wire.add_noise(0)),
    }
    for name, (cause, mend) in faults.items():
        bench.drive(0.3, 0.3)
        cause()
        assert "no link" in bench.wait_for(lambda status: not status.is_connected).note
        mend()
        mended_s = time.monotonic()
        bench.wait_for(lambda status: status.is_connected)
        bench.wait_for_reports(1)

        assert wire.setpoint == (0, 0), name
        # What was on the line as the noise ended may still arrive.
        assert not any(command.is_motion for command in wire.since(mended_s + 0.1)), name
        assert "centre the stick" in bench.link.status().note, name


def test_a_stall_is_shown_and_ends_the_push_and_the_robot_can_back_away(bench):
    wire = bench.wire
    if not wire.emulator.REPORTS_STALLS:
        pytest.skip("this robot cannot tell a stall")
    bench.drive(0.5)
    wire.stall("front")
    assert "stalled" in bench.wait_for(lambda status: status.fault).fault
    wait_until(lambda: wire.setpoint == (0, 0))
    bench.wait_for_reports(3)
    assert wire.setpoint == (0, 0)

    bench.drive(-0.05)
    bench.wait_for_reports(20)
    assert wire.speed[0] < 0
    assert bench.link.status().fault == ""


def test_the_gripper_keeps_its_load_through_a_pulled_lead(bench):
    wire = bench.wire
    if not wire.emulator.HAS_GRIPPER:
        pytest.skip("this robot has no gripper")
    bench.arm()
    wire.give_can()
    bench.action = "close"
    bench.wait_for(lambda status: status.gripper == "closed")

    wire.pull_cable()
    bench.wait_for(lambda status: not status.is_connected)
    bench.action = "open"
    wire.replug()
    bench.wait_for(lambda status: status.is_connected)
    bench.wait_for_reports(2)
    with wire.world() as world:
        assert world.held_can == 0

    bench.arm()
    bench.action = "open"
    wait_until(lambda: world.held_can is None)


def test_a_flood_of_commands_leaves_no_queue_before_the_stop(bench):
    wire = bench.wire
    bench.drive()
    bench.velocity = None
    for step in range(400):
        bench.link.drive(0.3 + 0.15 * math.sin(step), 0.0)
        time.sleep(0.001)
    bench.link.drive(0.0, 0.0)
    stopped_s = time.monotonic()

    wire.wait_for_zero(stopped_s)
    # Queued, there would be hundreds. One is due, and a busy machine may hold back a few.
    assert sum(command.is_motion for command in wire.since(stopped_s)) < 20
