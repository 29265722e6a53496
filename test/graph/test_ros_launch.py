import os
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist

from support.rig import QUIET, JoyHand, drive_off
from support.ros import wait_until

pytestmark = [
    pytest.mark.realtime,
    pytest.mark.skipif(not find_spec("launch_ros"), reason="needs launch_ros"),
]
LAUNCH = Path(__file__).parents[2] / "launch"


def test_teleop_drives_and_stops_on_an_interrupt(ros, wire):
    words = ("robot:=pioneer", f"port:={wire.port}", "source:=none", "adapt:=false", *QUIET)
    launcher = ros.start(
        "ros2", "launch", "-n", LAUNCH / "teleop.launch.py", JoyHand.argument, *words
    )
    drive_off(JoyHand(ros), wire)
    launcher.send_signal(signal.SIGINT)
    assert launcher.wait(20) == 0
    assert wire.setpoint == (0, 0)
    assert "ERROR" not in launcher.output


def test_the_demo_drives(ros):
    launcher = ros.start("ros2", "launch", "-n", LAUNCH / "demo.launch.py", *QUIET)
    wait_until(lambda: "follow:" in launcher.output, 60)


PARENT = """
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetRemap

def generate_launch_description():
    return LaunchDescription([
        ExecuteProcess(cmd=["sleep", "200"], name="theirs"),
        PushRosNamespace(LaunchConfiguration("namespace")),
        SetRemap("cmd_vel", "base/cmd_vel"),
        IncludeLaunchDescription(%r),
        DeclareLaunchArgument("model", default_value="burger"),
        LogInfo(msg=["their model is ", LaunchConfiguration("model")]),
    ])
"""


def test_an_including_file_keeps_its_namespace_its_remappings_and_its_nodes(ros, tmp_path):
    parent = tmp_path / "parent.launch.py"
    parent.write_text(PARENT % str(LAUNCH / "teleop.launch.py"))
    words = ("namespace:=r1", "mode:=mine", "robot:=none", "source:=none", "speech:=false")
    launcher = ros.start("ros2", "launch", "-n", parent, *words)
    velocities = ros.listen(Twist, "/r1/base/cmd_vel")
    wait_until(lambda: velocities and ("console", "/r1") in node_names(ros), 60)
    assert "their model is burger" in launcher.output

    os.kill(launcher.nodes()["console"], signal.SIGINT)  # it exits as when its window is closed
    wait_until(lambda: not launcher.nodes(), 30)
    second = ros.start_command("run", "namespace:=r1", "robot:=none", "source:=none", *QUIET)
    wait_until(lambda: "stop:" in second.output)
    assert (launcher.poll(), launcher.nodes()) == (None, {})
    assert "[theirs-1]: process has" not in launcher.output


def test_closing_the_console_ends_a_launch_of_our_own_file(ros):
    launcher = ros.start("ros2", "launch", "-n", LAUNCH / "teleop.launch.py", "source:=none")
    wait_until(lambda: ("console", "/sim") in node_names(ros) and "stop:" in launcher.output, 60)
    os.kill(launcher.nodes()["console"], signal.SIGINT)
    assert launcher.wait(30) == 0


def node_names(ros):
    return ros.node.get_node_names_and_namespaces()


def test_a_second_launch_is_refused_and_a_prefix_ends_no_node(ros, wire):
    words = ("robot:=pioneer", f"port:={wire.port}", "source:=none", "adapt:=false", *QUIET)
    words = (LAUNCH / "teleop.launch.py", JoyHand.argument, *words)
    ros.start("ros2", "launch", "-n", "--launch-prefix", "timeout 100", *words)
    drive_off(JoyHand(ros), wire)
    second = ros.start("ros2", "launch", "-n", *words)
    assert second.wait(20) != 0
    assert "another run is already driving" in second.output
    assert wire.setpoint == (0.5, 0.0)


def test_a_mistyped_argument_starts_nothing(ros):
    launcher = ros.start("ros2", "launch", LAUNCH / "teleop.launch.py", "recoding:=a.zip")
    assert launcher.wait(20) != 0
    assert "did you mean recording?" in launcher.output
    assert "process started" not in launcher.output
