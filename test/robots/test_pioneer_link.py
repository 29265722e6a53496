"""What is particular to the Pioneer's session."""

import select
import socket
import threading
import time

import pytest
import serial

from affect_teleop.robots.pioneer_packets import command
from affect_teleop.simulator.pioneer import PioneerEmulator, packet, take_commands
from affect_teleop.simulator.world import World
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
        assert "nearest" not in status.note
        assert not wire.since(0, "open")
        with Bench(wire, settings={"pioneer.subclass": "p3dx-sh"}) as bench:
            bench.wait_for(lambda status: status.is_connected)


def test_a_stated_subclass_that_would_misread_a_known_robot_s_sonar_is_refused(tmp_path):
    with Wire(tmp_path, subclass="p2ce") as wire:
        with Bench(wire, settings={"pioneer.subclass": "p3dx"}) as bench:
            bench.wait_for(lambda status: "remove pioneer.subclass" in status.note)
        assert not wire.since(0, "open")


def test_a_robot_with_a_laser_and_no_sonar_drives_and_promises_no_ranges(tmp_path):
    with Wire(tmp_path, subclass="p3at-sh-lms1xx", has_sonar=False) as wire, Bench(wire) as bench:
        bench.drive()
        assert not bench.link.status().has_sonar


def serve_as_mobilesim(server, emulator):
    """Until the handshake, MobileSim takes any command for a step of it. CLOSE hangs up."""
    with server.accept()[0] as client:
        heard, step = bytearray(), 0
        while True:
            if select.select([client], [], [], 0.02)[0]:
                if not (data := client.recv(1024)):
                    return
                heard += data
            for number, argument in take_commands(heard):
                if step >= 3 and number == 2:
                    return
                is_out_of_turn = step < 3 and number != step
                step = number + 1 if step < 3 else step
                said = emulator.step(command(number, argument), time.monotonic())
                client.sendall(packet(bytes([number])) if is_out_of_turn else said)
            client.sendall(emulator.step(b"", time.monotonic()))


def test_mobilesim_is_driven_on_the_first_connection(tmp_path):
    emulator = PioneerEmulator(World())
    with Wire(tmp_path) as unused, socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve_as_mobilesim, args=(server, emulator), daemon=True)
        thread.start()
        url = f"socket://127.0.0.1:{server.getsockname()[1]}"
        with Bench(unused, settings={"port": url}) as bench:
            bench.arm()
            bench.velocity = (0.3, 0.0)
            wait_until(lambda: emulator.setpoint == (0.3, 0.0))
        thread.join()
    assert emulator.setpoint == (0, 0)


def test_the_bridge_stops_for_its_bumper_whatever_is_commanded(tmp_path):
    with Wire(tmp_path) as wire, Bench(wire) as bench:
        bench.drive(0.4, 0.5)
        zero = wire.wait_for_zero(wire.bump("front"))
        bench.wait_for_reports(2)
        wire.bump("")
        bench.wait_for_reports(2)
        assert not any(each.is_motion for each in wire.since(zero.time_s + 0.01))

        wire.bump("front")
        bench.velocity = (-0.2, 0.0)
        wait_until(lambda: wire.speed == (-0.2, 0.0))
        assert bench.link.status().fault == ""


@pytest.mark.parametrize(("segments", "bumper"), [((0, 0), ""), ((0, 5), "rear"), ((5, 5), "both")])
def test_inputs_that_stick_are_ignored_only_where_the_robot_declares_no_bumper(
    tmp_path, segments, bumper
):
    with Wire(tmp_path) as wire:
        wire.emulator.stuck_bumper, wire.emulator.declared_segments = "both", segments
        with Bench(wire) as bench:
            status = bench.wait_for(lambda status: status.is_connected)
            assert status.bumper == bumper
            assert ("no front bumper" in status.name) == (not segments[0])
            if not bumper:
                bench.drive()


def test_a_bumper_that_was_fitted_and_never_declared_is_obeyed(tmp_path):
    with Wire(tmp_path) as wire:
        wire.emulator.declared_segments, wire.emulator.world.pressed_bumper = (0, 0), "front"
        wire.emulator.stuck_bumper = "rear"
        with Bench(wire) as bench:
            assert bench.wait_for(lambda status: status.is_connected).bumper == "front"
            wire.emulator.stuck_bumper = ""
            bench.wait_for_reports(3)
            wire.emulator.stuck_bumper = "rear"
            bench.wait_for(lambda status: status.bumper == "both")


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
        wire.press_stop()
        assert "STOP button" in bench.wait_for(lambda status: "STOP button" in status.note).fault
        wait_until(lambda: wire.setpoint == (0, 0))
        released_s = time.monotonic()
        wire.emulator.is_stop_button_pressed = False
        bench.wait_for(lambda status: "motors are off" in status.note)
        wire.release_stop()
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


def test_a_driver_that_fails_in_the_last_stop_still_says_farewell(tmp_path, monkeypatch):
    def fail_in_the_caller(pacer, now_s):
        if threading.current_thread() is threading.main_thread():
            raise KeyError("a mistake in the driver")
        return b""

    with Wire(tmp_path) as wire, Bench(wire) as bench:
        bench.drive()
        monkeypatch.setattr("affect_teleop.robots.link.Pacer.take", fail_in_the_caller)
        with pytest.raises(KeyError):
            bench.link.close()
        assert (wire.setpoint, wire.commands[-1].name) == ((0, 0), "close")
