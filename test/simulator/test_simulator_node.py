import os
from contextlib import closing
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist, Vector3
from std_msgs.msg import Empty
from visualization_msgs.msg import MarkerArray

from affect_teleop.errors import UserError
from affect_teleop.robots.port import device_of, leads_to_simulator
from affect_teleop.simulator.emulator import PseudoTerminal
from affect_teleop.simulator.pioneer import PioneerEmulator
from affect_teleop.simulator.world import START, World
from affect_teleop.status import RobotStatus, ScriptedControls, WorldStatus
from support.ros import wait_until


@pytest.mark.realtime
def test_a_bridge_without_a_port_waits_for_it_drives_it_and_a_reset_puts_it_back(ros):
    twist = Twist()
    robot, worlds = ros.listen_status(RobotStatus), ros.listen_status(WorldStatus)
    controls = ros.listen_status(ScriptedControls)
    ros.start_node("bridge")
    wait_until(lambda: robot and "port:=DEVICE" in robot[-1].note)
    simulator = ros.start_node("simulator", scripted_driver=True)
    ros.repeat(Twist, "cmd_vel", lambda: twist)
    wait_until(lambda: worlds and controls and robot and not robot[-1].note)
    port = Path(device_of("", state_dir=""))
    assert port.parent.stat().st_mode & 0o777 == 0o700

    twist.linear = Vector3(x=0.5)
    wait_until(lambda: worlds[-1].pose[0] > START.x_m + 0.05)
    twist.linear = Vector3()
    wait_until(lambda: worlds[-1].pose == worlds[-4].pose)
    ros.publisher(Empty, "simulator/reset").publish(Empty())
    wait_until(lambda: worlds[-1].pose == list(START))

    arrays = ros.listen(MarkerArray, "simulator/markers")
    markers = wait_until(lambda: arrays)[0].markers
    cans = [[each.pose.position.x, each.pose.position.y] for each in markers if each.ns == "cans"]
    assert cans == worlds[-1].cans
    assert any(each.text.startswith("0 delivered") for each in markers)

    simulator.terminate()
    simulator.wait(10)
    assert not port.is_symlink()


def test_it_never_puts_its_port_over_somebody_s_file_or_link(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "link").symlink_to(tmp_path / "notes")
    for name in ("notes", "link"):
        with pytest.raises(UserError, match="cannot put its port"):
            PseudoTerminal(PioneerEmulator(World()), tmp_path / name)
        assert (tmp_path / name).read_text() == "mine"


def test_it_takes_over_the_link_of_a_killed_simulator_but_not_of_a_running_one(tmp_path):
    link = tmp_path / "robot"
    with closing(PseudoTerminal(PioneerEmulator(World()), link)):
        device, stamp = link.readlink(), link.lstat()
        with pytest.raises(UserError, match="another simulator"):
            PseudoTerminal(PioneerEmulator(World()), link)
    link.symlink_to(device)
    os.utime(link, ns=(stamp.st_atime_ns, stamp.st_mtime_ns), follow_symlinks=False)
    next_terminal = os.openpty()  # which the system usually gives the same name
    assert not leads_to_simulator(link)
    with closing(PseudoTerminal(PioneerEmulator(World()), link)):
        assert leads_to_simulator(link)
    for descriptor in next_terminal:
        os.close(descriptor)
