import os
import socket
import subprocess
import sys

import pytest

from affect_teleop.errors import UserError
from affect_teleop.robots.link import Link
from affect_teleop.robots.pioneer_frames import command
from affect_teleop.robots.port import check_port, stable_name
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import updated


@pytest.mark.parametrize(
    ("port", "cause"),
    [
        ("", "needs a port"),
        ("{folder}/ttyUSB0", "does not exist"),
        ("{folder}", "no serial device"),
        ("sockets://localhost:1", "no pyserial URL"),
        ("socket://localhost", "no pyserial URL"),
    ],
)
def test_a_port_that_cannot_work_gets_one_line(port, cause, tmp_path):
    with pytest.raises(UserError, match=cause) as refusal:
        check_port(BridgeSettings(port=port.format(folder=tmp_path)))
    assert "\n" not in str(refusal.value)


def test_a_device_passes_and_is_followed_by_its_lasting_name(tmp_path):
    ends = os.openpty()
    device = os.ttyname(ends[1])
    check_port(BridgeSettings(port=device))
    assert stable_name(device, tmp_path) == device
    (tmp_path / "usb-FTDI-port0").symlink_to(device)
    assert stable_name(device, tmp_path) == str(tmp_path / "usb-FTDI-port0")
    for end in ends:
        os.close(end)


@pytest.mark.realtime
def test_a_url_is_a_port_too_and_hears_stop_first():
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings = BridgeSettings(port=f"socket://127.0.0.1:{server.getsockname()[1]}")
        check_port(settings)
        link = Link(settings, print)
        with server.accept()[0] as connection:
            assert connection.recv(6) == command(29)
        link.close()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("robot", "create2"),
        ("baud", 300),
        ("command_timeout_s", 5.0),
        ("max_linear_mps", 0.0),
        ("max_angular_radps", 60.0),
        ("pioneer.subclass", "p3"),
        ("pioneer.deceleration_mps2", 0.01),
        ("arduino.ticks_per_m", 0.0),
        ("arduino.open_deg", 150),
        ("arduino.servo", 2),
    ],
)
def test_unsafe_settings_are_refused_by_name(name, value):
    with pytest.raises(UserError, match=name):
        updated(BridgeSettings(), {name: value})


def test_the_bridge_imports_nothing_heavy():
    program = (
        "import sys, affect_teleop.nodes.bridge, affect_teleop.robots.pioneer\n"
        "print({'scipy', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
