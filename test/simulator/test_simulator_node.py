import pytest
from geometry_msgs.msg import Twist, Vector3
from std_msgs.msg import Empty
from visualization_msgs.msg import MarkerArray

from affect_teleop.errors import UserError
from affect_teleop.simulator.pioneer import PioneerEmulator
from affect_teleop.simulator.settings import bridge_parameters
from affect_teleop.simulator.terminal import PseudoTerminal
from affect_teleop.simulator.world import START, World
from affect_teleop.status import RobotStatus, ScriptedControls, WorldStatus
from support.ros import wait_until


@pytest.mark.realtime
def test_the_bridge_drives_it_and_a_reset_puts_it_back(ros, tmp_path):
    port, twist = tmp_path / "robot", Twist()
    simulator = ros.start_node("simulator", port=port, protocol="arduino", scripted_driver=True)
    ros.start_node("bridge", port=port, **bridge_parameters("arduino"))
    robot, worlds = ros.listen_status(RobotStatus), ros.listen_status(WorldStatus)
    controls = ros.listen_status(ScriptedControls)
    ros.repeat(Twist, "cmd_vel", lambda: twist)
    wait_until(lambda: worlds and controls and robot and not robot[-1].note)

    twist.linear = Vector3(x=0.5)
    wait_until(lambda: worlds[-1].pose[0] > START.x_m + 0.2)
    twist.linear = Vector3()
    wait_until(lambda: worlds[-1].pose == worlds[-3].pose)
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
