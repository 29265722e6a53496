import os
import select
import socket
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
from serial.rfc2217 import PortManager

from affect_teleop.errors import UserError
from affect_teleop.robots.pioneer_packets import command
from affect_teleop.robots.port import check_port, device_of, stable_name
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import updated
from support.link_bench import Bench
from support.wire import Wire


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


def serve(server, wire, scheme):
    """A serial-to-Ethernet adapter in front of the emulator."""
    with server.accept()[0] as client, ModemlessLine(str(wire.port), timeout=0) as line:
        is_telnet = scheme == "rfc2217"
        telnet = is_telnet and PortManager(line, SimpleNamespace(write=client.sendall))
        while ready := select.select([client, line], [], [])[0]:
            if line in ready:
                data = line.read(1024)
                client.sendall(b"".join(telnet.escape(data)) if telnet else data)
            elif data := client.recv(1024):
                line.write(b"".join(telnet.filter(data)) if telnet else data)
            else:
                return


class ModemlessLine(serial.Serial):
    """A pseudo-terminal has no modem lines."""

    cts = dsr = ri = cd = dtr = rts = False


@pytest.mark.realtime
@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
@pytest.mark.parametrize("scheme", ["socket", "rfc2217"])
def test_a_robot_left_running_behind_a_url_hears_stop_first_and_drives(scheme, tmp_path):
    with Wire(tmp_path) as wire, socket.create_server(("127.0.0.1", 0)) as server:
        url = f"{scheme}://127.0.0.1:{server.getsockname()[1]}"
        check_port(BridgeSettings(port=url))
        with wire.world():
            old_session = b"".join(map(command, (0, 1, 2, 1))) + command(4, 1) + command(11, 300)
            wire.emulator.step(old_session, time.monotonic())
        adapter = threading.Thread(target=serve, args=(server, wire, scheme), daemon=True)
        adapter.start()
        with Bench(wire, settings={"port": url}) as bench:
            bench.drive()
        adapter.join()
    assert wire.raw.startswith(command(29))
    assert wire.setpoint == (0, 0)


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
        ("arduino.ticks_per_m", 2.0),
        ("arduino.track_m", 36.0),
        ("arduino.open_deg", 150),
        ("arduino.servo", 2),
    ],
)
def test_unsafe_settings_are_refused_by_name(name, value):
    with pytest.raises(UserError, match=name):
        updated(BridgeSettings(), {name: value})


@pytest.fixture
def terminal():
    """A pseudo-terminal of the test's own: its master's descriptor, and its device."""
    master, device = os.openpty()
    yield master, os.ttyname(device)
    os.close(master)
    os.close(device)


@pytest.mark.parametrize("is_stamped", [True, False])
def test_without_a_port_a_link_to_another_device_is_never_opened(terminal, is_stamped):
    master, device = terminal
    link = Path(device_of("", state_dir=""))
    link.parent.mkdir(parents=True)
    link.symlink_to(device)
    if is_stamped:  # by a simulator that was killed, and whose device had this name before
        os.utime(link, (time.time() - 60, time.time() - 60), follow_symlinks=False)
    with Bench(SimpleNamespace(port="")) as bench:
        bench.wait_for(lambda status: "name the robot's port" in status.note)
    assert select.select([master], [], [], 0)[0] == []
