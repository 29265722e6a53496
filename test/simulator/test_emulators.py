"""The emulators against literal bytes, with no driver involved."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.simulator.arduino import ArduinoEmulator
from affect_teleop.simulator.pioneer import PioneerEmulator, packet
from affect_teleop.simulator.world import World

PULSE, OPEN, CLOSE = (bytes.fromhex(f"FA FB 03 0{n} 00 0{n}") for n in range(3))
ENABLE = bytes.fromhex("FA FB 06 04 3B 01 00 05 3B")
VEL_200 = bytes.fromhex("FA FB 06 0B 3B C8 00 D3 3B")
STOP, E_STOP = bytes.fromhex("FA FB 03 1D 00 1D"), bytes.fromhex("FA FB 03 37 00 37")


def run(emulator, data, from_s, to_s):
    """All that it says, hearing `data` first."""
    said = emulator.step(data, from_s)
    for step in range(1, round((to_s - from_s) * 20) + 1):
        said += emulator.step(b"", from_s + step / 20)
    return said


@pytest.fixture
def pioneer():
    emulator = PioneerEmulator(World())
    assert emulator.step(PULSE + OPEN, 0.0) == PULSE + OPEN
    assert emulator.step(CLOSE, 0.0)[3:-2] == b"\x02simulated\0Pioneer\0p3dx-sh\0"
    emulator.step(OPEN, 0.0)
    return emulator


def test_the_motors_are_off_until_enabled(pioneer):
    run(pioneer, VEL_200, 0, 1)
    assert pioneer.world.ahead.speed == 0
    run(pioneer, ENABLE, 1, 2)
    assert pioneer.world.ahead.speed == 0.2


@pytest.mark.parametrize(("data", "speed_mps"), [(PULSE, 0.2), (STOP, 0), (PULSE[:-1] + b"\1", 0)])
def test_the_watchdog_halts_and_any_valid_packet_revives_the_old_speed(pioneer, data, speed_mps):
    run(pioneer, ENABLE + VEL_200, 0, 3)
    assert pioneer.world.ahead.speed == 0
    run(pioneer, data, 3, 4)
    assert pioneer.world.ahead.speed == speed_mps


@pytest.mark.parametrize(("data", "is_rolling"), [(STOP, True), (E_STOP, False)])
def test_only_an_emergency_stop_ignores_the_ramp(pioneer, data, is_rolling):
    run(pioneer, ENABLE + VEL_200, 0, 1)
    run(pioneer, data, 1, 1.1)
    assert bool(pioneer.world.ahead.speed) == is_rolling


@pytest.mark.parametrize(
    ("text", "setpoint"),
    [
        ("FA FB 06 0B 1B C8 00 D3 1B", (-0.2, 0)),
        ("FA FB 06 15 1B 1E 00 33 1B", (0, math.radians(-30))),
        ("FA FB 06 20 3B FB 05 1B 40", (0, -0.56)),
        ("FA FB 06 20 1B FB 04 1B 1F", (0, 0.56)),
    ],
)
def test_signed_speeds(pioneer, text, setpoint):
    pioneer.step(bytes.fromhex(text), 0.0)
    assert pioneer.setpoint == pytest.approx(setpoint)


def test_gripper_packets_come_when_asked_for(pioneer):
    said = run(pioneer, bytes.fromhex("FA FB 06 25 3B 02 00 27 3B"), 0, 1.05)
    assert said.count(bytes.fromhex("FA FB 06 E0 01 21 0A 01 0B")) == 10


@given(st.lists(st.binary(max_size=20) | st.binary(min_size=1, max_size=4).map(packet)))
def test_no_bytes_crash_an_emulator(pieces):
    for emulator in (PioneerEmulator(World()), ArduinoEmulator(World())):
        for step, piece in enumerate([PULSE + OPEN + CLOSE + OPEN, *pieces]):
            emulator.step(piece + b"\r", step / 10)
        assert all(map(math.isfinite, emulator.world.pose))


def test_the_arduino_stops_2_s_after_its_last_speed_whatever_else_it_hears():
    arduino = ArduinoEmulator(World())
    assert run(arduino, b"b\rm 20 20\rz\r", 0, 1.5) == b"57600\r\nOK\r\nInvalid Command\r\n"
    assert arduino.world.ahead.speed == pytest.approx(0.3)
    left, right = map(int, run(arduino, b"e\r", 1.5, 2.5).split())
    assert left == right == pytest.approx(2000 * (0.3 * 1.5 - 0.0225), abs=10)
    run(arduino, b"e\r", 2.5, 3)
    assert arduino.world.ahead.speed == 0


def test_a_cut_off_request_turns_the_arduino_and_a_reset_centres_its_servo():
    arduino = ArduinoEmulator(World())
    arduino.step(b"s 0 150\rm 20", 0.0)
    arduino.step(b"\r", 0.1)
    assert arduino.setpoint[1] < 0
    arduino.reboot(0.2)
    assert arduino.step(b"b\r", 0.3) == b""
    assert arduino.step(b"t 0\re\r", 2.0) == b"90\r\n0 0\r\n"


def test_each_byte_keeps_a_mega_in_its_bootloader_for_7_s_more():
    mega = ArduinoEmulator(World(), is_mega=True)
    mega.reboot(0.0)
    assert [mega.step(b"b\r", now_s) for now_s in (0.3, 7.0, 13.9)] == [b""] * 3
    assert mega.step(b"b\r", 21.0) == b"57600\r\n"


def test_a_blocked_pioneer_reports_a_stall_until_it_moves_again(pioneer):
    def stall_bits(data, from_s):
        said = run(pioneer, data, from_s, from_s + 1)
        last = said[said.rindex(b"\xfa\xfb") :]
        return last[15], last[16]

    pioneer.world.blocked_side = "front"
    assert stall_bits(ENABLE, 0) == (0, 0)
    assert stall_bits(VEL_200, 1) == stall_bits(STOP, 2) == (1, 1)
    assert stall_bits(bytes.fromhex("FA FB 06 0B 1B C8 00 D3 1B"), 3) == (0, 0)
