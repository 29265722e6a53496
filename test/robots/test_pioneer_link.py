"""What is particular to the Pioneer's session."""

import time

import pytest
import serial

from affect_teleop.robots.pioneer_frames import command
from support.link_bench import Bench
from support.ros import wait_until
from support.wire import Wire

pytestmark = pytest.mark.realtime


def test_a_robot_left_running_at_another_baud_rate_is_stopped_first_and_then_found(tmp_path):
    with Wire(tmp_path, baud=38400, subclass="P2DX") as wire:
        with serial.Serial(str(wire.port), 38400) as old_client:
            old_client.write(
                b"".join(map(command, (0, 1, 2, 1))) + command(4, 1) + command(11, 300)
            )
            left_s = wire.wait_for_motion().time_s
        with Bench(wire) as bench:
            assert bench.wait_for(lambda status: status.is_connected).name == "simulated (P2DX)"
        assert wire.since(left_s)[1].name == "stop"
        assert not any(each.is_motion for each in wire.since(left_s)[1:])


def test_an_unknown_subclass_is_never_driven_in_guessed_units(tmp_path):
    with Wire(tmp_path, subclass="seekur") as wire:
        with Bench(wire) as bench:
            status = bench.wait_for(lambda status: "pioneer.subclass" in status.note)
        assert not status.is_connected
        assert not wire.since(0, "open")
        with Bench(wire, settings={"pioneer.subclass": "p3dx-sh"}) as bench:
            bench.wait_for(lambda status: status.is_connected)


def test_the_status_gives_the_speeds_in_reach_and_the_senses(tmp_path):
    caps = {"max_linear_mps": 2.0, "max_angular_radps": 1.5}
    with Wire(tmp_path, subclass="amigo-sh") as wire, Bench(wire, settings=caps) as bench:
        bench.arm()
        wire.bump("rear")
        status = bench.wait_for(lambda status: status.bumper == "rear")
    assert (status.max_linear_mps, status.max_angular_radps) == (1.0, 1.5)
    assert (status.has_sonar, status.fault) == (True, "")


def test_lift_sonar_and_the_stop_button(tmp_path):
    with Wire(tmp_path) as wire, Bench(wire) as bench:
        bench.arm()
        wire.place_obstacle(0.5)
        status = bench.wait_for(lambda s: len(s.sonar) == 16 and s.sonar[3][3])
        assert status.sonar[3] == pytest.approx([0.166, 0.027, 0.1745, 0.613], abs=0.002)
        assert (status.sonar[11][3], status.lift, status.battery_v) == (None, "down", 12.6)

        with wire.world() as world:
            world.gripper.height_m = world.gripper.goal_height_m = 0.064
        bench.action = "raise"
        bench.wait_for(lambda status: status.lift == "up")

        bench.drive()
        wire.emulator.is_stop_button_pressed = True
        assert "STOP button" in bench.wait_for(lambda status: "STOP button" in status.note).fault
        wait_until(lambda: wire.setpoint == (0, 0))
        released_s = time.monotonic()
        wire.emulator.is_stop_button_pressed = False
        bench.wait_for(lambda status: "motors are off" in status.note)
        wire.emulator.are_motors_on = True
        bench.wait_for(lambda status: "centre the stick" in status.note)
        assert not any(each.is_motion for each in wire.since(released_s))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_second_bridge_is_kept_out_and_a_crash_of_the_first_stops_the_robot(tmp_path):
    def crash_once_moving(report):
        assert not report.linear_mps

    with Wire(tmp_path) as wire, Bench(wire) as bench:
        bench.arm()
        with Bench(wire) as second:
            second.wait_for(lambda status: "another program" in status.note)
        bench.on_report = crash_once_moving
        bench.velocity = (0.3, 0.0)
        wait_until(lambda: not bench.link.is_alive)
        assert wire.wait_for_motion().linear_mps == 0.3
        wait_until(lambda: wire.commands[-1].name == "close")
        assert wire.setpoint == (0, 0)
