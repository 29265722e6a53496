import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.robots.arduino import ArduinoDriver
from affect_teleop.robots.driver import LinkError
from affect_teleop.robots.settings import BridgeSettings
from support.link_bench import Bench
from support.wire import Wire


@pytest.fixture
def driver():
    return ArduinoDriver(BridgeSettings(robot="arduino"))


def test_speeds_are_ticks_per_frame(driver):
    assert driver.motion(0.3, 0.0) == bytes.fromhex("6D 20 32 30 20 32 30 0D")
    assert driver.motion(0.0, 1.0) == b"m -12 12\r"
    assert driver.motion(-0.059, 0.0) == b"m -3 -3\r"


@pytest.mark.parametrize(
    ("before", "after", "metres"),
    [(2**31 - 50, -(2**31) + 50, 0.05), (-(2**31), 2**31 - 100, -0.05)],
)
def test_counts_wrap_both_ways(driver, before, after, metres):
    driver.feed(b"%d %d\r\n" % (before, before), 0.0)
    (report,) = driver.feed(b"OK\r\n%d %d\r\n" % (after, after), 0.1)
    assert (report.pose.x_m, report.linear_mps) == pytest.approx((metres, metres * 10))


@pytest.mark.parametrize("reply", [b"Invalid Command\r\n", b"O\x8b\r\n", b"9100 100\r\n"])
def test_a_reply_that_makes_no_sense_drops_the_link(driver, reply):
    driver.feed(b"100 100\r\n", 0.0)
    with pytest.raises(LinkError):
        driver.feed(reply, 0.1)


@given(st.lists(st.binary(max_size=60) | st.sampled_from([b"\r", b"\r\n", b"9" * 5000, b"x "])))
def test_the_parser_is_bounded_and_back_in_step_within_two_replies(garbage):
    driver = ArduinoDriver(BridgeSettings(robot="arduino"))
    for data in (*garbage, b"OK\r\n"):
        with contextlib.suppress(LinkError):
            driver.feed(data, 0.0)
        assert len(driver.pending) <= 32
    assert len(driver.feed(b"0 0\r\n", 1e6)) == 1


@pytest.mark.realtime
def test_firmware_without_servos_drives_without_a_gripper(tmp_path):
    with Wire(tmp_path, "arduino", has_servos=False) as wire, Bench(wire, "arduino") as bench:
        bench.drive()
        bench.action = "close"
        bench.wait_for_reports(3)
        status = bench.link.status()
        assert (status.name, status.note) == ("ros_arduino_bridge (no gripper)", "")
