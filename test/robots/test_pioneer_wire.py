"""The Pioneer driver's bytes, against packets from the manuals and from a real robot."""

import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.robots.driver import Pose
from affect_teleop.robots.pioneer import PioneerDriver
from affect_teleop.robots.pioneer_models import PIONEER_MODELS, find_model
from affect_teleop.robots.pioneer_packets import FrameReader, StatusDecoder, command, frame
from affect_teleop.robots.settings import BridgeSettings

# Consecutive frames from a PeopleBot, captured by the ReRoROS project: status, I/O, status.
CAPTURE = [
    bytes.fromhex(text)
    for text in (
        "FAFB3032F5FF00000300000000007E000000000F00000606D7000E9E0516AC010725020F0A04178813"
        "2201FBC10F7E0000EB8F",
        "FAFB1BF004C1C1C1FD010F08EE03CD01E301C60215000900090206028960",
        "FAFB3032F5FF00000300000000007E000000000F00000600F303085F0310870701610509AD04115602"
        "2201FBC10F7E0000AE07",
    )
]
noise = st.lists(
    st.binary(max_size=12)
    | st.sampled_from([b"\xfa", b"\xfa\xfb", b"\xfa\xfb\xff", CAPTURE[0][:30]])
).map(b"".join)


def status(x=0, y=0, heading=0, wheels=(0, 0), rear=0, front=0, flags=1, sonar=(), tail=b""):
    head = (0x32, x, y, heading, *wheels, 126, rear, front, 0, flags, 0, len(sonar))
    readings = b"".join(struct.pack("<BH", *reading) for reading in sonar)
    return struct.pack("<BHHhhhBBBhHBB", *head) + readings + bytes(5) + tail


def decoder(subclass="p3dx-sh"):
    return StatusDecoder(find_model(subclass), Pose())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0,), "FA FB 03 00 00 00"),
        ((29,), "FA FB 03 1D 00 1D"),
        ((4, 1), "FA FB 06 04 3B 01 00 05 3B"),
        ((11, 250), "FA FB 06 0B 3B FA 00 05 3B"),
        ((5, -300), "FA FB 06 05 1B 2C 01 31 1C"),
        ((6, 500), "FA FB 06 06 3B F4 01 FA 3C"),
    ],
)
def test_commands_match_the_worked_packets(arguments, expected):
    assert command(*arguments) == bytes.fromhex(expected)


def test_speeds_are_whole_units_and_never_more_than_asked():
    motion = PioneerDriver(BridgeSettings()).motion
    assert motion(-0.2, math.radians(30)).hex() == "fafb060b1bc800d31bfafb06153b1e00333b"
    assert motion(0.2009, -math.radians(30.9)).hex() == "fafb060b3bc800d33bfafb06151b1e00331b"
    assert all(motion(mmps / 1000, 0)[:9] == command(11, mmps) for mmps in range(-500, 501))


def test_a_gripper_action_is_repeated_and_halted_before_another():
    upkeep = PioneerDriver(BridgeSettings()).upkeep
    close, halt = bytes.fromhex("FAFB06213B0200233B"), bytes.fromhex("FAFB06213B0F00303B")
    assert upkeep("hold", 0.0) == b""
    assert [upkeep("close", now_s) for now_s in (1.0, 1.1, 1.4)] == [close, b"", close]
    assert upkeep("raise", 1.5) == halt + command(33, 4)
    assert [upkeep("hold", now_s) for now_s in (1.6, 5.0)] == [halt, b""]


def test_the_capture_decodes():
    payloads = FrameReader().feed(b"".join(CAPTURE))
    first, skipped, second = map(decoder("peoplebot-sh").decode, payloads)
    assert skipped is None
    assert {echo.sonar: echo.range_m for echo in first.echoes} == {
        6: 0.215, 14: 1.438, 22: 0.428, 7: 0.549, 15: 1.034, 23: math.inf,
    }  # fmt: skip
    assert [echo.range_m for echo in second.echoes] == [1.011, 0.863, 1.927, 1.377, 1.197, 0.598]
    assert (second.battery_v, second.gripper, second.lift) == (12.6, "closed", "down")
    assert (second.has_load, second.bumper, second.fault) == (False, "", "")
    assert second.pose == pytest.approx((0, 0, 0))


@pytest.mark.parametrize(
    ("subclass", "metres", "mps", "range_m", "radps", "sonars"),
    [
        ("p3dx-sh", 1.0, 0.2, 1.0, 0.56, 16),
        ("p3dx", 0.485, 0.2, 1.0, 0.56, 16),
        ("p2d8", 0.485, 0.2, 1.0, 0.56, 16),
        ("p3at-sh", 1.0, 0.2, 1.0, 0.34, 16),
        ("p3at", 0.465, 0.2, 1.0, 0.34, 16),
        ("p2dx", 0.84, 0.2, 0.268, 0.56, 16),
        ("p2de", 0.969, 0.2, 0.268, 0.56, 16),
        ("p2at", 1.32, 0.2, 0.268, 0.34, 16),
        ("peoplebot-sh", 1.0, 0.2, 1.0, 0.6, 32),
        ("amigo-sh", 1.0, 0.2, 1.0, 1.1, 8),
        ("amigo", 0.5083, 0.12308, 1.0, 0.67694, 8),
        ("p2ce", 0.826, 0.2, 0.268, 0.57, 16),
        ("p2df", 0.485, 0.2, 0.268, 0.6, 16),
        ("p2d8+", 0.485, 0.2, 1.0, 0.56, 16),
        ("p2it", 1.136, 0.2, 0.268, 0.32, 16),
        ("p2at8", 1.32, 0.2, 1.0, 0.34, 16),
        ("p2at8+", 0.465, 0.2, 1.0, 0.34, 16),
        ("p3atiw-sh", 1.0, 0.2, 1.0, 0.34, 16),
        ("p2pb", 0.424, 0.2, 0.268, 0.56, 24),
        ("p2pp", 0.485, 0.2, 0.268, 0.6, 24),
        ("perfpb", 0.485, 0.2, 1.0, 0.6, 32),
        ("perfpb+", 0.485, 0.2, 1.0, 0.6, 32),
        ("patrolbot-sh", 1.0, 0.2, 1.0, 0.56, 16),
        ("mt400", 1.0, 0.2, 1.0, 0.56, 16),
        ("powerbot", 0.5813, 0.2, 1.0, 0.373, 28),
        ("powerbot-sh-uarcs", 1.0, 0.2, 1.0, 0.373, 14),
        ("powerbot-sh-lms500", 1.0, 0.2, 1.0, 0.373, 28),
        ("researchPB-lms500", 1.0, 0.2, 1.0, 0.56, 16),
        ("P3DX-SH-lms1xx", 1.0, 0.2, 1.0, 0.56, 16),
        ("amigo-sh-tim3xx", 1.0, 0.2, 1.0, 1.1, 8),
    ],
)
def test_each_subclass_has_its_units(subclass, metres, mps, range_m, radps, sonars):
    decode = decoder(subclass).decode
    decode(status())
    report = decode(status(x=1000, wheels=(100, 300), sonar=[(n, 1000) for n in range(40)]))
    measured = (report.pose.x_m, report.linear_mps, report.echoes[0].range_m, report.angular_radps)
    assert measured == pytest.approx((metres, mps, range_m, radps))
    assert len(report.echoes) == sonars


@pytest.mark.parametrize(("subclass", "bearing_deg"), [("perfpb", 10), ("peoplebot-sh", -170)])
def test_the_second_array_of_an_older_peoplebot_looks_ahead(subclass, bearing_deg):
    (echo,) = decoder(subclass).decode(status(sonar=[(11, 300)])).echoes
    assert math.degrees(echo.mount.heading_rad) == pytest.approx(bearing_deg)


@pytest.mark.parametrize("step", [300, -300])
def test_odometry_wraps_both_ways(step):
    decode = decoder().decode
    for count in range(251):
        report = decode(status(x=count * step % 65536, y=-count * step % 32768))
    assert report.pose == pytest.approx((step / 4, -step / 4, 0))


def test_the_pose_carries_on_after_a_reboot():
    decode = StatusDecoder(PIONEER_MODELS["p3dx-sh"], Pose(2.0, 1.0, math.pi / 2)).decode
    decode(status())
    assert decode(status(x=500, heading=-1024)).pose == pytest.approx((2.0, 1.5, 0.0))


def test_bumpers_stalls_and_a_battery_above_one_byte():
    decode = decoder().decode
    sides = [decode(status(rear=r, front=f)).bumper for r, f in ((0, 8), (2, 0), (1, 1))]
    assert sides == ["front", "rear", ""]
    assert decode(status(rear=1)).stall == "the left motor has stalled"
    assert decode(status(front=9)).stall == "the right motor has stalled"
    assert decode(status(front=8, rear=2)).stall == ""
    assert decode(status(tail=struct.pack("<H", 262))).battery_v == 26.2


def test_a_pose_that_looks_like_a_frame_does_not_hide_its_packet():
    payload = status(x=0xFBFA, y=3)
    assert command(0) in payload
    reader = FrameReader()
    assert [found for byte in frame(payload) for found in reader.feed(bytes([byte]))] == [payload]


@given(noise, st.integers(1, 80))
def test_the_reader_is_bounded_and_back_in_step_within_two_frames(garbage, chunk):
    stream, reader, payloads = garbage + CAPTURE[0] + CAPTURE[2], FrameReader(), []
    for start in range(0, len(stream), chunk):
        payloads += reader.feed(stream[start : start + chunk])
        assert len(reader.pending) <= 258
    assert payloads[-1] == CAPTURE[2][3:-2]


@given(st.integers(0, 255), st.binary(max_size=120), st.integers(1, 50))
def test_no_valid_frame_crashes_the_driver(kind, body, cut):
    driver = PioneerDriver(BridgeSettings())
    for payload in (bytes([kind]) + body, b"\x33" + body, CAPTURE[0][3:-2][:cut]):
        for report in driver.feed(frame(payload), 0.0):
            assert all(map(math.isfinite, (*report.pose, report.linear_mps, report.angular_radps)))
